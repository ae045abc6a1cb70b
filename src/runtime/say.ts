import { writeSync } from 'node:fs';

/**
 * Writes a line to stderr. During a run, use this and never `process.stderr` or `console`: those make a pipe
 * non-blocking, also for the agent that shares it.
 */
export function say(line: string): void {
  let bytes = Buffer.from(`${line}\n`);
  for (let tries = 0; bytes.length > 0 && tries < 1000; tries++) {
    try {
      bytes = bytes.subarray(writeSync(2, bytes));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') return;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
    }
  }
}
