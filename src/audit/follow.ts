import { setTimeout as sleep } from 'node:timers/promises';
import { processBirth, readRunInfo } from '../runtime/runs.ts';

const POLL_MS = 100;

/** Yields at once, then whenever the run's log may have grown, and a last time after the run has ended. */
export async function* whileLive(runId: string): AsyncGenerator<void> {
  for (;;) {
    const run = readRunInfo(runId);
    // Asked before the read, so that the last read comes after the last write.
    const live = run !== undefined && processBirth(run.pid) === run.birth;
    yield;
    if (!live) return;
    await sleep(POLL_MS);
  }
}
