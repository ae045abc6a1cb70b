// Two threads that wake each other are quickest on one CPU: waking an idle one costs several times more than their work.
import { Block, NR, syscall } from './system.ts';

const MASK_BYTES = 128;
const [ours, theirs, current] = [new Block(MASK_BYTES), new Block(MASK_BYTES), new Block(MASK_BYTES)];
const size = syscall(NR.sched_getaffinity, 0, MASK_BYTES, ours.address);
const BURST_MS = 1;

// The state of this thread itself, as its affinity is.
let heldCpu: number | undefined;
let lastHandOver = 0;
let lastTaker = 0;

function holdCpu(): number | undefined {
  if (size < 0 || syscall(NR.getcpu, current.address) < 0) return undefined;
  const cpu = current.int(0);
  current.ints.fill(0)[cpu >> 5] = 1 << (cpu & 31);
  return syscall(NR.sched_setaffinity, 0, size, current.address) < 0 ? undefined : cpu;
}

/** Notes that a thread is handed a descriptor. True if the last one went out a moment ago. */
export function continuesBurst(tid: number, now: number): boolean {
  const isBurst = now - lastHandOver <= BURST_MS;
  lastHandOver = now;
  lastTaker = tid;
  return isBurst;
}

/** In one thread's burst of opens this thread stays on one CPU. Anything else may find that CPU busy. */
export function endBurstUnless(tid: number | undefined, now: number): void {
  if (tid === lastTaker && now - lastHandOver <= BURST_MS) return;
  if (heldCpu !== undefined) syscall(NR.sched_setaffinity, 0, size, ours.address);
  heldCpu = undefined;
}

/**
 * Keeps a blocked thread on our CPU during the work. It must stay blocked, so that it never sees this. This thread
 * stays there until `endBurstUnless`.
 */
export function onOneCpu(tid: number, work: () => number): number {
  heldCpu ??= holdCpu();
  if (heldCpu === undefined || syscall(NR.sched_getaffinity, tid, size, theirs.address) < 0) return work();
  const isAllowed = ((theirs.ints[heldCpu >> 5] as number) & (current.ints[heldCpu >> 5] as number)) !== 0;
  if (!isAllowed || syscall(NR.sched_setaffinity, tid, size, current.address) < 0) return work();
  try {
    return work();
  } finally {
    syscall(NR.sched_setaffinity, tid, size, theirs.address);
  }
}
