// Copies of a caller's descriptors. Container profiles deny this, so nothing that is guaranteed depends on it.
import { close, procFolder } from '../linux/files.ts';
import { NR, syscall } from '../linux/system.ts';

/** Our own copy, or a negative errno. */
export function copyDescriptor(pid: number, fd: number): number {
  const process = syscall(NR.pidfd_open, pid, 0);
  if (process < 0) return process;
  const copy = syscall(NR.pidfd_getfd, process, fd, 0);
  close(process);
  return copy;
}

function probe(): boolean {
  const copy = copyDescriptor(process.pid, procFolder);
  if (copy >= 0) close(copy);
  return copy >= 0;
}

export const canCopyDescriptors: boolean = probe();
