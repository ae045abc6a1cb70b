// File calls by descriptor, which node:fs lacks.
import { constants } from 'node:fs';
import { Block, ERRNO, must, NR, SIGNAL, syscall } from './system.ts';

export const O = { ...constants, O_ACCMODE: 3, O_CLOEXEC: 0o2000000, O_PATH: 0o10000000, O_TMPFILE_BIT: 0o20000000 };
export const AT_FDCWD = -100;
export const AT_SYMLINK_NOFOLLOW = 0x100;
export const AT_REMOVEDIR = 0x200;
export const AT_SYMLINK_FOLLOW = 0x400;
export const AT_EMPTY_PATH = 0x1000;
export const F_DUPFD_CLOEXEC = 1030;
export const F_SETFD = 2;
export const F_GETFL = 3;
export const F_SETFL = 4;
export const PATH_MAX = 4096;

export interface FileStatus {
  mode: number;
  device: number;
  inode: bigint;
  links: number;
  size: number;
  uid: number;
  /** For a device file, the device that it stands for. */
  rdev: number;
  /** The nanoseconds of its creation time, which tell it from a later file with the same inode. */
  born: number;
}

/** Room for the names of one call. Each use overwrites the last. */
export const firstName: Block = new Block(PATH_MAX + 8);
export const secondName: Block = new Block(PATH_MAX + 8);
export const emptyName: Block = new Block(8);

const output = new Block(PATH_MAX);
const RESOLVE_NO_MAGICLINKS = 2;
const RESOLVE_NO_SYMLINKS = 4;
const withoutProcLinks = new Block(24).setLong(0, O.O_PATH | O.O_CLOEXEC).setLong(16, RESOLVE_NO_MAGICLINKS);
const withoutLinks = new Block(24).setLong(0, O.O_PATH | O.O_CLOEXEC).setLong(16, RESOLVE_NO_SYMLINKS);
const folderWithoutLinks = new Block(24)
  .setLong(0, O.O_PATH | O.O_DIRECTORY | O.O_CLOEXEC)
  .setLong(16, RESOLVE_NO_SYMLINKS);

export function openAt(folder: number, name: string, flags: number, mode = 0): number {
  return syscall(NR.openat, folder, firstName.setName(name), flags | O.O_CLOEXEC, mode);
}

/** Fails with ELOOP if any part of the path is a link, so what it opens is exactly what the path says. */
export function openFolderWithoutLinks(path: string): number {
  return syscall(NR.openat2, AT_FDCWD, firstName.setName(path), folderWithoutLinks.address, 24);
}

/** The same for any kind of file. */
export function openWithoutLinks(path: string): number {
  return syscall(NR.openat2, AT_FDCWD, firstName.setName(path), withoutLinks.address, 24);
}

/** For the path at an address. Asked for as a folder, a file fails to open and leaves nothing to close. */
export function hasLinkInIt(address: number): boolean {
  const fd = syscall(NR.openat2, AT_FDCWD, address, folderWithoutLinks.address, 24);
  if (fd >= 0) close(fd);
  return fd === -ERRNO.ELOOP;
}

/** Follows links, but none of those in /proc that lead to a process's own files. */
export function openWithoutProcLinks(path: string): number {
  return syscall(NR.openat2, AT_FDCWD, firstName.setName(path), withoutProcLinks.address, 24);
}

export function close(fd: number): void {
  syscall(NR.close, fd);
}

/** The target, or a negative errno. */
export function readLinkAt(folder: number, name: string): string | number {
  const address = name === '' ? emptyName.address : firstName.setName(name);
  const length = syscall(NR.readlinkat, folder, address, output.address, PATH_MAX);
  if (length < 0) return length;
  return length === PATH_MAX ? -ERRNO.ENAMETOOLONG : output.name(length);
}

export const procFolder: number = must(openAt(AT_FDCWD, '/proc', O.O_PATH | O.O_DIRECTORY), 'opening /proc');
export const ownDescriptors: number = must(
  openAt(procFolder, 'self/fd', O.O_PATH | O.O_DIRECTORY),
  'opening /proc/self/fd',
);

/** Opens the very file that a descriptor of ours refers to. */
export function reopen(fd: number, flags: number): number {
  return openAt(ownDescriptors, `${fd}`, flags);
}

/** Opens for reading, and leaves the access time as it is. Only a file's owner can ask for that. */
export function openUnnoticed(open: (flags: number) => number): number {
  const fd = open(O.O_RDONLY | O.O_NONBLOCK | O.O_NOATIME);
  return fd === -ERRNO.EPERM ? open(O.O_RDONLY | O.O_NONBLOCK) : fd;
}

/** A path to the very file that a descriptor of ours refers to. */
export function pathThrough(fd: number): string {
  return `/proc/self/fd/${fd}`;
}

export function deviceNumber(major: number, minor: number): number {
  return major * 2 ** 20 + minor;
}

const STATX_FIELDS = 0xb1f;

/** With no name, the status of the descriptor itself. */
export function statusAt(folder: number, name = '', flags: number = AT_SYMLINK_NOFOLLOW): FileStatus | undefined {
  const address = name === '' ? emptyName.address : firstName.setName(name);
  if (syscall(NR.statx, folder, address, flags | AT_EMPTY_PATH, STATX_FIELDS, output.address) < 0) return undefined;
  return {
    mode: output.int(28) & 0xffff,
    device: deviceNumber(output.int(136), output.int(140)),
    inode: output.bytes.readBigUInt64LE(32),
    links: output.int(16),
    size: output.long(40),
    uid: output.int(20) >>> 0,
    rdev: deviceNumber(output.int(128), output.int(132)),
    born: output.int(88),
  };
}

/** Equal for two statuses of one file. */
export function identityOf(status: FileStatus): string {
  return `${status.device}:${status.inode}:${status.born}`;
}

export function typeOf(status: FileStatus | undefined): number {
  return status ? status.mode & O.S_IFMT : 0;
}

export function isFolder(status: FileStatus | undefined): boolean {
  return typeOf(status) === O.S_IFDIR;
}

const [F_SETSIG, F_SETLEASE, F_RDLCK] = [10, 1024, 0];

/** The kernel grants a read lease only on a file that nobody has open or mapped for writing: else -EAGAIN. */
export function tryLease(path: string): number {
  const fd = openAt(AT_FDCWD, path, O.O_RDONLY | O.O_NONBLOCK);
  if (fd < 0) return fd;
  // A broken lease would send SIGIO, which kills.
  const result = syscall(NR.fcntl, fd, F_SETSIG, SIGNAL.SIGURG) || syscall(NR.fcntl, fd, F_SETLEASE, F_RDLCK);
  close(fd);
  return result;
}

export function hasNoWriter(path: string): boolean {
  return tryLease(path) === 0;
}

const TCGETS = 0x5401;

/** node:tty would load all of node:net for this. */
export function isTerminal(fd: number): boolean {
  return syscall(NR.ioctl, fd, TCGETS, output.address) === 0;
}

export const PROC_FILESYSTEM = 0x9fa0;

export function filesystemOf(fd: number): number {
  must(syscall(NR.fstatfs, fd, output.address), 'fstatfs');
  return output.int(0) >>> 0;
}

const chunk = new Block(65536);

/** A file below /proc, whole; undefined when its process has gone. */
export function readProc(name: string): Buffer | undefined {
  const fd = openAt(procFolder, name, O.O_RDONLY);
  if (fd < 0) return undefined;
  const parts: Buffer[] = [];
  let length: number;
  do {
    length = syscall(NR.read, fd, chunk.address, chunk.bytes.length);
    if (length > 0) parts.push(Buffer.from(chunk.bytes.subarray(0, length)));
  } while (length > 0);
  close(fd);
  if (length < 0) return undefined;
  return parts.length === 1 ? parts[0] : Buffer.concat(parts);
}

/** The start of a small file below /proc that we hold open, as it is now. */
export function rereadProc(fd: number, length: number): string {
  return chunk.bytes.toString('latin1', 0, Math.max(0, syscall(NR.pread64, fd, chunk.address, length, 0)));
}

/** The start of a small file below /proc; empty when its process has gone. */
export function readProcStart(name: string, length: number): string {
  const fd = openAt(procFolder, name, O.O_RDONLY);
  if (fd < 0) return '';
  const read = syscall(NR.read, fd, chunk.address, length);
  close(fd);
  return chunk.bytes.toString('utf8', 0, Math.max(0, read));
}

export function readProcText(name: string): string | undefined {
  return readProc(name)?.toString('latin1');
}

/** The numbered entries of a folder below /proc; undefined when it can't be read. */
export function listProc(name: string): number[] | undefined {
  const fd = openAt(procFolder, name, O.O_RDONLY | O.O_DIRECTORY);
  if (fd < 0) return undefined;
  const numbers: number[] = [];
  let length: number;
  do {
    length = syscall(NR.getdents64, fd, chunk.address, chunk.bytes.length);
    for (let at = 0; at < length; at += chunk.bytes.readUInt16LE(at + 16)) {
      const number = Number(chunk.bytes.toString('latin1', at + 19, chunk.bytes.indexOf(0, at + 19)));
      if (Number.isInteger(number)) numbers.push(number);
    }
  } while (length > 0);
  close(fd);
  return length < 0 ? undefined : numbers;
}
