// Has a live run's endangered objects pinned, off the broker's thread: before a call drops them, and again soon after
// its refs change, for what no single call shows.
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../runtime/failure.ts';
import type { Run } from '../../runtime/run.ts';
import type { Store } from '../store.ts';
import type { LastDeletion } from './pinning.ts';

/** One git command changes several files. */
const DELAY_MS = 20;
/** However busy git is, pinning takes at most a tenth of the time. */
const REST_PER_WORK = 9;

/** Returns a way to have it done at once, and to wait for that. */
export function startPinner(run: Run, store: Store): () => Promise<void> {
  let since: number | undefined;
  let [working, restsUntil] = [Promise.resolve(), 0];
  const warn = (error: unknown) =>
    run.ui.notify(`Commits that the run dropped may not outlive a git gc outside it: ${messageOf(error)}`);
  const pin = async () => {
    const [from, started] = [since, performance.now()];
    if (from === undefined) return;
    since = undefined;
    try {
      await (await import('./pinning.ts')).pinObjects(store, from);
    } catch (error) {
      warn(error);
    }
    restsUntil = performance.now() + (performance.now() - started) * REST_PER_WORK;
  };
  const flush = () => (working = working.then(pin));
  run.onBroker('checkpoints.gitChanged', (time) => {
    if (since !== undefined) return;
    since = time;
    void sleep(Math.max(DELAY_MS, restsUntil - performance.now()), undefined, { ref: false }).then(flush);
  });
  const last: LastDeletion = {};
  run.onBroker('checkpoints.pin', async (drop) =>
    (await import('./pinning.ts')).pinAhead(store, drop, last).catch(warn),
  );
  return flush;
}
