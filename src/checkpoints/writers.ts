import { identityOf, listProc, pathThrough, procFolder, statusAt, tryLease } from '../linux/files.ts';
import { ERRNO } from '../linux/system.ts';

/**
 * Whether a file may still change through a descriptor or a mapping. Where there are no leases, the descriptors of
 * the process that opened the file have to tell.
 */
export function isOpenForWriting(handle: number, opener: number): boolean {
  const lease = tryLease(pathThrough(handle));
  if (lease === 0 || lease === -ERRNO.EAGAIN) return lease !== 0;
  const file = statusAt(handle);
  return (listProc(`${opener}/fd`) ?? []).some((number) => {
    const open = statusAt(procFolder, `${opener}/fd/${number}`, 0);
    return open && file && identityOf(open) === identityOf(file);
  });
}
