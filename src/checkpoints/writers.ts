import { close, listProc, O, procFolder, reopen, statusAt } from '../linux/files.ts';
import { ERRNO, NR, SIGNAL, syscall } from '../linux/system.ts';

const [F_SETSIG, F_SETLEASE, F_RDLCK] = [10, 1024, 0];

/**
 * Whether a file may still change through a descriptor or a mapping. The kernel grants a read lease only if not.
 * Where there are no leases, the descriptors of the process that opened the file have to tell.
 */
export function isOpenForWriting(handle: number, opener: number): boolean {
  const fd = reopen(handle, O.O_RDONLY | O.O_NONBLOCK);
  if (fd >= 0) {
    // Breaking the lease signals us, and the default SIGIO would be fatal.
    syscall(NR.fcntl, fd, F_SETSIG, SIGNAL.SIGURG);
    const result = syscall(NR.fcntl, fd, F_SETLEASE, F_RDLCK);
    close(fd);
    if (result === 0 || result === -ERRNO.EAGAIN) return result !== 0;
  }
  const file = statusAt(handle);
  return (listProc(`${opener}/fd`) ?? []).some((number) => {
    const open = statusAt(procFolder, `${opener}/fd/${number}`, 0);
    return open?.inode === file?.inode && open?.device === file?.device;
  });
}
