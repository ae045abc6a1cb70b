// The main thread's answers to the broker: look-ups, and connections to a name.
import type { Run } from '../runtime/run.ts';
import type { Resolver } from './resolver.ts';
import type { Upstream } from './upstream.ts';

/** `open` holds the relay's connections. */
export function serveHosts(run: Run, open: Set<Upstream>): void {
  let loading: Promise<Resolver> | undefined;
  const resolver = (): Promise<Resolver> => {
    loading ??= import('./resolver.ts').then(({ Resolver }) => new Resolver(run));
    return loading;
  };
  run.onBroker('hosts.answer', async ({ query, role }) => (await resolver()).answer(query, role));
  run.onBroker('hosts.route', async (wish, withdrawn) => {
    const { Relay, serveLookups } = await import('./relay.ts');
    if (wish.isLookup) return serveLookups(await resolver(), wish.request.role);
    return new Relay(run, wish).open(await resolver(), open, withdrawn);
  });
}
