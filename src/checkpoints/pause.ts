// Holds still the processes that can write some files, so that those are saved or restored at one instant.
import { listProc, readProcText } from '../linux/files.ts';
import { statOf } from '../linux/processes.ts';
import { detach, hasStopped, seize } from '../linux/ptrace.ts';
import { NR, sleep, uptime } from '../linux/system.ts';
import { processesBelow, type Writer, writersOf } from './writers.ts';

const MAX_WAIT_MS = 2000;
const WRITES = [NR.write, NR.writev, NR.pwrite64, NR.pwritev, NR.pwritev2];

export interface Pause {
  writers: Map<string, Writer[]>;
  resume(): void;
}

/** A thread that waits for the broker or for its vfork child stops before it runs its own code again. */
function isStill(tid: number): boolean {
  if (hasStopped(tid)) return true;
  const call = Number.parseInt(readProcText(`${tid}/syscall`) ?? '', 10);
  return statOf(tid)?.state !== 'R' && !WRITES.includes(call);
}

export function pauseWriters(root: string, paths: string[]): Pause {
  const [seen, seized] = [new Set<number>(), [] as number[]];
  const resume = () => {
    for (const tid of seized.splice(0)) detach(tid);
  };
  try {
    // A writer may have started a thread or a child before it stopped.
    for (const deadline = uptime() + MAX_WAIT_MS; ; ) {
      const writers = writersOf(root, paths, paths.length > 0 ? processesBelow(process.pid) : []);
      const pids = new Set([...writers.values()].flat().map(({ pid }) => pid));
      const threads = [...pids].flatMap((pid) => listProc(`${pid}/task`) ?? []).filter((tid) => !seen.has(tid));
      if (threads.length === 0 || uptime() > deadline) return { writers, resume };
      for (const tid of threads) {
        seen.add(tid);
        // One that a mode has paused stays so.
        if (!hasStopped(tid) && seize(tid)) seized.push(tid);
      }
      while (!seized.every(isStill) && uptime() < deadline) sleep(0.1);
    }
  } catch (error) {
    resume();
    throw error;
  }
}
