// Stops a thread so that no signal can wake it. One thread of ours must make all the calls about one tracee.
import { Block, ERRNO, NR, SIGNAL, sleep, syscall } from './system.ts';

const DETACH = 17;
const GETSIGINFO = 0x4202;
const SEIZE = 0x4206;
const INTERRUPT = 0x4207;
const TRACE_EXEC = 0x10;
/** A paused thread must die with planguard, not carry on. */
const EXIT_KILL = 0x100000;
const EXEC_STOP = SIGNAL.SIGTRAP | (4 << 8);
const EXEC_WAIT_MS = 5000;

const info = new Block(128);
// The kernel ties a tracee to the thread that traces it, so these are that thread's own.
const traced = new Set<number>();
/** Threads to let go, which can be done only once they have stopped. */
const leaving = new Set<number>();

/** Makes the thread stop before it runs its own code again. False if it has gone or can't be traced. */
export function seize(tid: number): boolean {
  const isOurs = traced.has(tid) && syscall(NR.ptrace, INTERRUPT, tid) === 0;
  if (!isOurs) {
    if (syscall(NR.ptrace, SEIZE, tid, 0, TRACE_EXEC | EXIT_KILL) < 0) return false;
    syscall(NR.ptrace, INTERRUPT, tid);
  }
  traced.add(tid);
  leaving.delete(tid);
  return true;
}

export function hasStopped(tid: number): boolean {
  return syscall(NR.ptrace, GETSIGINFO, tid, 0, info.address) === 0;
}

/**
 * After `seize` on a thread whose exec was then continued: waits for its stop, and says whether that is the first
 * instruction of a new program. An exec by another thread than the first takes over the process's id.
 */
function stopAtExec(pid: number, tid: number = pid): boolean {
  for (const deadline = Date.now() + EXEC_WAIT_MS; Date.now() < deadline; sleep(0.05)) {
    if (hasStopped(pid) || hasStopped(tid)) return info.int(8) === EXEC_STOP;
    if (syscall(NR.kill, pid, 0) === -ERRNO.ESRCH) break;
  }
  return false;
}

/** Has a waiting exec go on, and does work before the new program runs. `isStopped` is false if it can't be held. */
export function atFirstInstruction(
  pid: number,
  tid: number,
  { letContinue, work }: { letContinue(): void; work(isStopped: boolean): void },
): void {
  const isTraced = seize(tid);
  try {
    letContinue();
    work(isTraced && stopAtExec(pid, tid));
  } finally {
    if (isTraced) for (const thread of new Set([pid, tid])) detach(thread);
  }
}

/** Lets the thread go on, now or at a later `detachLate`. */
export function detach(tid: number): void {
  if (hasStopped(tid)) {
    // A stop that is no ptrace event holds a signal, which must still arrive.
    syscall(NR.ptrace, DETACH, tid, 0, info.int(8) >> 8 > 0 ? 0 : info.int(0));
  } else if (syscall(NR.ptrace, INTERRUPT, tid) === 0) {
    leaving.add(tid);
    return;
  }
  traced.delete(tid);
  leaving.delete(tid);
}

/** Returns whether any thread is still waiting to be let go. */
export function detachLate(): boolean {
  if (leaving.size > 0) for (const tid of [...leaving]) detach(tid);
  return leaving.size > 0;
}
