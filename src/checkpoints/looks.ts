// When the broker takes the state of the files that the run wrote, and so stops watching them: at once after an edit,
// in batches during a burst, and seldom for a file that stays open.
// Its thread has no timers, so the main thread calls `look`.
import { uptime } from '../linux/system.ts';
import type { Recorder } from './recorder.ts';

/** More calls than this with no pause is a burst. */
const BURST = 64;
const PAUSE = 100;
const BURST_DELAY = 25;
const MAX_BATCH = 1024;
const MAX_DELAY = 100;

export interface Looks {
  /** The run has made a call that leaves a path unsettled. */
  noteCall(): void;
  inBurst(): boolean;
  /** Returns the milliseconds until the next look, if one is needed. */
  look(): number | undefined;
}

export function createLooks(recorder: Recorder, settle: (paths: string[]) => void, wake: () => void): Looks {
  /** `calls` are those since the last look, and `streak` those before it since the last pause. */
  let [calls, streak, lastActive, delay] = [0, 0, 0, 1];
  return {
    noteCall() {
      if (calls++ === 0 && streak <= BURST) wake();
    },
    inBurst: () => calls + streak > BURST,
    look() {
      const hadCalls = calls > 0;
      const now = uptime();
      streak = calls + (now - lastActive > PAUSE ? 0 : streak);
      if (hadCalls) lastActive = now;
      calls = 0;
      const before = recorder.unsettled.size;
      const paths: string[] = [];
      for (const path of recorder.unsettled.keys()) if (paths.push(path) === MAX_BATCH) break;
      settle(paths);
      recorder.postpone(paths);
      delay = hadCalls || recorder.unsettled.size < before ? 1 : Math.min(delay * 2, MAX_DELAY);
      if (streak > BURST) return before > MAX_BATCH ? 1 : BURST_DELAY;
      return recorder.unsettled.size > 0 ? delay : undefined;
    },
  };
}
