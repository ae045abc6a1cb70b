// The short way to a regular file, for what the broker does to each of thousands. node:fs takes longer over its
// arguments and results than the kernel does over the work.
import { AT_EMPTY_PATH, AT_FDCWD, close, emptyName, firstName, O } from '../linux/files.ts';
import { Block, ERRNO, NR, SIGNAL, syscall } from '../linux/system.ts';
import { hashOf, NONE, OWNER, SMALL_FILE, type State } from './state.ts';
import { readXattrs } from './xattrs.ts';

const [RESOLVE_NO_SYMLINKS, STATX_ALL] = [4, 0xfff];
const [F_SETSIG, F_SETLEASE, F_RDLCK] = [10, 1024, 0];
const READING = O.O_RDONLY | O.O_NONBLOCK | O.O_NOCTTY | O.O_CLOEXEC;

const how = new Block(24).setLong(16, RESOLVE_NO_SYMLINKS);
const status = new Block(256);
let content: Block | undefined;

/** For reading, through no link, and with the access time left as it is if the file is ours. */
export function openPlain(absolute: string): number {
  const name = firstName.setName(absolute);
  const fd = syscall(NR.openat2, AT_FDCWD, name, how.setInt(0, READING | O.O_NOATIME).address, 24);
  return fd === -ERRNO.EPERM ? syscall(NR.openat2, AT_FDCWD, name, how.setInt(0, READING).address, 24) : fd;
}

/** As `tryLease`, but it lasts until the descriptor is closed. */
export function lease(fd: number): number {
  return syscall(NR.fcntl, fd, F_SETSIG, SIGNAL.SIGURG) || syscall(NR.fcntl, fd, F_SETLEASE, F_RDLCK);
}

function timeAt(offset: number): string {
  const seconds = status.long(offset);
  const rest = status.int(offset + 8);
  if (seconds > 0 && seconds < 2 ** 53) return `${seconds}${`${rest}`.padStart(9, '0')}`;
  return `${status.bytes.readBigInt64LE(offset) * 1_000_000_000n + BigInt(rest)}`;
}

/** As `describe`. Undefined for any other kind of entry. */
export function describeFile(fd: number): State | undefined {
  if (syscall(NR.statx, fd, emptyName.address, AT_EMPTY_PATH, STATX_ALL, status.address) < 0) return undefined;
  const mode = status.int(28);
  const uid = status.int(20) >>> 0;
  const gid = status.int(24) >>> 0;
  if ((mode & O.S_IFMT) !== O.S_IFREG) return undefined;
  const state: State = {
    kind: 'file',
    mode: mode & 0o7777,
    size: status.long(40),
    inode: `${status.int(36) === 0 ? status.long(32) : status.bytes.readBigUInt64LE(32)}`,
    mtime: timeAt(112),
    ctime: timeAt(96),
  };
  if (uid !== OWNER.uid || gid !== OWNER.gid) state.owner = [uid, gid];
  if (status.int(16) > 1) [state.shared, state.born] = [true, timeAt(80)];
  const xattrs = readXattrs(fd, uid === OWNER.uid);
  if (xattrs) state.xattrs = xattrs;
  return state;
}

/** Undefined if the file is larger, or its size has changed. The next read overwrites the result. */
export function readWhole(fd: number, { size = 0 }: State, limit: number): Buffer | undefined {
  if (size > limit) return undefined;
  content ??= new Block(SMALL_FILE + 8);
  return syscall(NR.read, fd, content.address, size + 1) === size ? content.bytes.subarray(0, size) : undefined;
}

/** As `inspect`, for a path that should hold a regular file or nothing. Undefined if the long way is needed. */
export function inspectPlain(absolute: string, hashed: boolean): State | undefined {
  const fd = openPlain(absolute);
  if (fd < 0) return fd === -ERRNO.ENOENT ? NONE : undefined;
  try {
    const state = describeFile(fd);
    const content = state && hashed ? readWhole(fd, state, SMALL_FILE) : undefined;
    if (state && content) state.hash = hashOf(content);
    return state;
  } finally {
    close(fd);
  }
}
