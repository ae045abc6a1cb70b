import type { Run } from '../runtime/run.ts';

/** Tells the broker whether a proxy that no config names may have a server's role. */
export function serveOffers(run: Run): void {
  run.onBroker('trust.offer', async ({ argv, cwd }) => {
    const isWhatTheUserTyped = argv.join('\0') === run.options.command.join('\0');
    return isWhatTheUserTyped ? 'route' : (await import('./offers.ts')).offerProgram(run, argv, cwd);
  });
}
