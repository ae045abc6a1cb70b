// Two threads that wake each other are quickest on one CPU: waking an idle one costs several times more than their work.
import { Block, NR, syscall } from './system.ts';

const MASK_BYTES = 128;
const [ours, theirs, current] = [new Block(MASK_BYTES), new Block(MASK_BYTES), new Block(MASK_BYTES)];
const size = syscall(NR.sched_getaffinity, 0, MASK_BYTES, ours.address);
let heldCpu: number | undefined;

function holdCpu(): number | undefined {
  if (size < 0 || syscall(NR.getcpu, current.address) < 0) return undefined;
  const cpu = current.int(0);
  current.ints.fill(0)[cpu >> 5] = 1 << (cpu & 31);
  return syscall(NR.sched_setaffinity, 0, size, current.address) < 0 ? undefined : cpu;
}

/** Lets this thread run on any CPU again. */
export function releaseCpu(): void {
  if (heldCpu !== undefined) syscall(NR.sched_setaffinity, 0, size, ours.address);
  heldCpu = undefined;
}

/**
 * Keeps a blocked thread on our CPU during the work. It must stay blocked, so that it never sees this. This thread
 * stays there until `releaseCpu`.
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
