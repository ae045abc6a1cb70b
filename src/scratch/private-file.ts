import { firstName } from '../linux/files.ts';
import { must, NR, syscall } from '../linux/system.ts';

const MFD_CLOEXEC = 1;

/** An empty file that is in no folder, and is gone with its last descriptor. */
export function privateFile(): number {
  return must(syscall(NR.memfd_create, firstName.setName('planguard-scratch'), MFD_CLOEXEC), 'memfd_create');
}
