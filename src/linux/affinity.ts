import { Block, NR, syscall } from './system.ts';

const MASK_BYTES = 128;
const [ours, theirs, current] = [new Block(MASK_BYTES), new Block(MASK_BYTES), new Block(MASK_BYTES)];
const ownSize = syscall(NR.sched_getaffinity, 0, MASK_BYTES, ours.address);

/**
 * Keeps this thread and a blocked one on the CPU that we are on, for work in which they wake each other: waking an
 * idle CPU costs several times more than the work. The other thread must stay blocked, so that it never sees this.
 */
export function onOneCpu(tid: number, work: () => number): number {
  if (ownSize < 0 || syscall(NR.getcpu, current.address) < 0) return work();
  const cpu = current.int(0);
  const size = syscall(NR.sched_getaffinity, tid, MASK_BYTES, theirs.address);
  const bit = 1 << (cpu & 31);
  if (size < 0 || !((theirs.ints[cpu >> 5] ?? 0) & bit)) return work();
  current.ints.fill(0, 0, size >> 2)[cpu >> 5] = bit;
  if (syscall(NR.sched_setaffinity, tid, size, current.address) < 0) return work();
  syscall(NR.sched_setaffinity, 0, size, current.address);
  try {
    return work();
  } finally {
    syscall(NR.sched_setaffinity, tid, size, theirs.address);
    syscall(NR.sched_setaffinity, 0, ownSize, ours.address);
  }
}
