// Holds a process at the first instruction of its new program, for everyone who has work to do there.
import { detach, seize, stopAtExec } from './ptrace.ts';

/** Told whether the process stands at that instruction. If not, its exec failed or it can't be traced. */
type Work = (isStopped: boolean) => void;

let waiting: { tid: number; isTraced: boolean; works: Work[] } | undefined;

/** Call it before the thread's exec is continued, and what it returns right after. */
export function atExecStop(pid: number, tid: number, work: Work): () => void {
  if (waiting?.tid !== tid) waiting = { tid, isTraced: seize(tid), works: [] };
  const stop = waiting;
  stop.works.push(work);
  return () => {
    if (waiting !== stop) return;
    waiting = undefined;
    try {
      const isStopped = stop.isTraced && stopAtExec(pid, tid);
      for (const each of stop.works) each(isStopped);
    } finally {
      if (stop.isTraced) for (const thread of new Set([pid, tid])) detach(thread);
    }
  };
}
