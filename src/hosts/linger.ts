// A run's end waits for what the run has sent and the relay still holds.
import { say } from '../runtime/say.ts';
import { plainLine } from '../text/plain.ts';
import type { Upstream } from './upstream.ts';

const QUIET_MS = 2000;
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];

const namesOf = (servers: Upstream[]): string => plainLine([...new Set(servers.map(({ name }) => name))].join(', '));

/** Returns lines for the exit summary. */
export async function linger(open: Set<Upstream>): Promise<string[]> {
  const servers = [...open];
  const interrupted = new AbortController();
  const interrupt = (): void => interrupted.abort();
  for (const signal of SIGNALS) process.on(signal, interrupt);
  const notice = setTimeout(() => {
    const waiting = servers.filter((server) => !server.writableFinished && !server.destroyed);
    say(`planguard: still passing on what the run sent to ${namesOf(waiting)}. Ctrl+C gives up.`);
  }, QUIET_MS);
  const wereSent = await Promise.all(servers.map((server) => server.sendRest(interrupted.signal)));
  clearTimeout(notice);
  for (const signal of SIGNALS) process.off(signal, interrupt);
  const cut = servers.filter((_, at) => !wereSent[at]);
  return cut.length > 0 ? [`not all that the run sent to ${namesOf(cut)} has arrived.`] : [];
}
