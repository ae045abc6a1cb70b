// When the broker looks at what the run changed: at once after an edit, seldom at a file that stays open, and at the
// new files of a burst only when it is over. Its thread has no timers, so the main thread calls `look`.
import type { Recorder } from './recorder.ts';

/** More calls than this with no pause is a burst. */
const BURST = 64;
const PAUSE = 100;
const BURST_DELAY = 25;
const BATCH = 256;
const LONGEST_DELAY = 250;

export interface Looks {
  /** The run has made a call that leaves a path unsettled. */
  noteCall(): void;
  inBurst(): boolean;
  /** Returns the milliseconds until the next look, if one is needed. */
  look(): number | undefined;
  /** The last look. For the rest of a burst's new files, the time of the end tells the run's writes from later ones. */
  finish(): void;
}

export function createLooks(recorder: Recorder, settle: (paths: string[]) => void, wake: () => void): Looks {
  /** `calls` are those since the last look, and `streak` those since the last pause. */
  let [calls, streak, lastActive, delay, isDue] = [0, 0, 0, 1, false];
  const first = (paths: Iterable<string>, most: number) => {
    const taken: string[] = [];
    for (const path of paths) if (taken.push(path) === most) break;
    return taken;
  };
  return {
    noteCall() {
      calls++;
      if (!isDue) wake();
      isDue = true;
    },
    inBurst: () => calls + streak > BURST,
    look() {
      const now = performance.now();
      streak = calls + (now - lastActive > PAUSE ? 0 : streak);
      delay = calls > 0 ? 1 : Math.min(delay * 2, LONGEST_DELAY);
      if (calls > 0) lastActive = now;
      calls = 0;
      isDue = streak > BURST;
      const before = recorder.unsettled.size;
      const paths = first(isDue ? recorder.edited : recorder.unsettled.keys(), BATCH);
      settle(paths);
      recorder.postpone(paths);
      if (recorder.unsettled.size < before) delay = 1;
      if (isDue) return BURST_DELAY;
      return recorder.unsettled.size > 0 ? delay : undefined;
    },
    finish() {
      const paths = new Set([...recorder.edited, ...first(recorder.unsettled.keys(), BURST)]);
      if (paths.size > 0) settle([...paths]);
    },
  };
}
