// For the watchdog, once it has ended the processes of a run whose supervisor was killed.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { CHECKPOINTS, LAST_SIGN_OF_LIFE } from './history.ts';
import { appendRecords, logOf } from './store.ts';

/** From now on, a change to a file that the run was writing is someone else's. Throws if the run has no store. */
export function endKilledRun(runFolder: string): void {
  const store = { folder: join(runFolder, CHECKPOINTS), root: '' };
  const { mtimeMs } = statSync(logOf(store));
  appendRecords(store, [{ t: 'end', time: Math.min(Date.now(), mtimeMs + LAST_SIGN_OF_LIFE) }]);
}
