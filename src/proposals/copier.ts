// Copies folders, one level at a time, with as few system calls as a file allows. Several threads run it side by side.
import { symlinkSync } from 'node:fs';
import { childOf, namesIn } from '../checkpoints/tree.ts';
import {
  AT_EMPTY_PATH,
  AT_FDCWD,
  AT_SYMLINK_NOFOLLOW,
  close,
  firstName,
  O,
  openAt,
  openFolderWithoutLinks,
  pathThrough,
  readLinkAt,
} from '../linux/files.ts';
import { fsPath } from '../linux/names.ts';
import { Block, ERRNO, must, NR, syscall } from '../linux/system.ts';
import { codeOf } from '../runtime/failure.ts';
import { type Entry, toLine } from './manifest.ts';
import { mayHoldOwnPath, targetInCopy } from './relocate.ts';

const FICLONE = 0x40049409;
const [SEEK_DATA, SEEK_HOLE] = [3, 4];
const STATX_BASIC = 0x7ff;
/** Offsets in a `struct statx`. */
const [LINKS, UID, GID, MODE, INODE, SIZE, BLOCKS, ATIME, CTIME, MTIME] = [16, 20, 24, 28, 32, 40, 48, 64, 96, 112];

export interface CopyJob {
  workspace: string;
  copy: string;
  /** Relative paths to leave out. */
  excluded: string[];
  /** For the folders that it names, the only paths in them to copy. */
  only?: Map<string, Set<string>>;
  /** Where the files will lie, if they are to be moved. */
  movesTo?: string;
  umask: number;
}

export interface CopyResult {
  /** Made, and still to fill. */
  folders: string[];
  manifest: string;
  entries: number;
  /** For the last pass: files with hard links or that may hold the workspace's path, and folders to lock. */
  shared: Entry[];
  relocatable: Entry[];
  locked: Entry[];
  unreadable: string[];
}

const [source, made, times, offsets] = [new Block(256), new Block(256), new Block(32), new Block(16)];
const isRoot = process.geteuid?.() === 0;
let canClone = true;

function statx(folder: number, name: string, into: Block): number {
  return syscall(
    NR.statx,
    folder,
    firstName.setName(name),
    AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH,
    STATX_BASIC,
    into.address,
  );
}

function inodeOf(status: Block): string {
  return `${status.int(INODE + 4) === 0 ? status.int(INODE) >>> 0 : status.bytes.readBigUInt64LE(INODE)}`;
}

function timeOf(status: Block, offset: number): string {
  const seconds = status.int(offset);
  if (seconds > 0 && status.int(offset + 4) === 0) return `${seconds}${`${status.int(offset + 8)}`.padStart(9, '0')}`;
  return `${status.bytes.readBigInt64LE(offset) * 1_000_000_000n + BigInt(status.int(offset + 8))}`;
}

function copyTimesAndOwner(fd: number): void {
  source.bytes.copy(times.bytes, 0, ATIME, ATIME + 16);
  source.bytes.copy(times.bytes, 16, MTIME, MTIME + 16);
  syscall(NR.utimensat, fd, 0, times.address, 0);
  if (isRoot && source.int(UID) + source.int(GID) !== 0) syscall(NR.fchown, fd, source.int(UID), source.int(GID));
}

function copyRange(from: number, to: number, start: number, end: number): void {
  offsets.setLong(0, start).setLong(8, start);
  for (let at = start, copied = 1; at < end && copied > 0; at += copied) {
    copied = syscall(NR.copy_file_range, from, offsets.address, to, offsets.address + 8, end - at, 0);
    if (copied >= 0 || copied === -ERRNO.ENOSPC) must(copied, 'copying');
    else {
      // Between two filesystems.
      syscall(NR.lseek, to, at, 0);
      copied = must(syscall(NR.sendfile, to, from, offsets.setLong(0, at).address, end - at), 'copying');
      offsets.setLong(8, at + copied);
    }
  }
}

function copyWithHoles(from: number, to: number, size: number): void {
  for (let at = syscall(NR.lseek, from, 0, SEEK_DATA); at !== -ERRNO.ENXIO; ) {
    const end = must(syscall(NR.lseek, from, must(at, 'seeking'), SEEK_HOLE), 'seeking');
    copyRange(from, to, at, end);
    at = syscall(NR.lseek, from, end, SEEK_DATA);
  }
  must(syscall(NR.ftruncate, to, size), 'copying');
}

function copyContent(from: number, to: number, size: number): void {
  canClone &&= syscall(NR.ioctl, to, FICLONE, from) === 0;
  if (canClone) return;
  if (size < 1 << 16 || source.long(BLOCKS) * 512 >= size) copyRange(from, to, 0, size);
  else copyWithHoles(from, to, size);
}

function copyFile(folders: [number, number], name: string, entry: Entry, umask: number): boolean {
  const [, mode, size] = entry;
  const from = openAt(folders[0], name, O.O_RDONLY | O.O_NOFOLLOW | O.O_NONBLOCK);
  if (from < 0) return false;
  const to = openAt(folders[1], name, O.O_WRONLY | O.O_CREAT | O.O_EXCL, mode & 0o777);
  try {
    must(to, 'creating a file');
    if (size > 0) copyContent(from, to, size);
    copyTimesAndOwner(to);
    if (mode & (0o7000 | umask)) syscall(NR.fchmod, to, mode & 0o7777);
    must(statx(to, '', made), 'statx');
    [entry[6], entry[7]] = [inodeOf(made), timeOf(made, CTIME)];
    return true;
  } finally {
    close(from);
    if (to >= 0) close(to);
  }
}

function entryOf(path: string): Entry {
  const mode = source.int(MODE) & 0xffff;
  return [path, mode, source.long(SIZE), inodeOf(source), timeOf(source, MTIME), timeOf(source, CTIME), '', ''];
}

/** Returns what goes in the manifest. Sockets and devices are not copied. */
function copyEntry(job: CopyJob, folders: [number, number], name: string, path: string, result: CopyResult): Entry[] {
  if (statx(folders[0], name, source) < 0) return [];
  const entry = entryOf(path);
  const type = entry[1] & O.S_IFMT;
  if (type === O.S_IFDIR) {
    must(syscall(NR.mkdirat, folders[1], firstName.setName(name), 0o700), 'creating a folder');
    result.folders.push(path);
  } else if (type === O.S_IFLNK) {
    entry[6] = String(readLinkAt(folders[0], name));
    entry[7] = targetInCopy(entry[6], path, job.workspace, job.movesTo ?? job.copy);
    symlinkSync(fsPath(entry[7]), fsPath(`${pathThrough(folders[1])}/${name}`));
    return [entry];
  } else if (type === O.S_IFIFO) {
    must(syscall(NR.mknodat, folders[1], firstName.setName(name), entry[1], 0), 'creating a FIFO');
    syscall(NR.fchmodat, folders[1], firstName.setName(name), entry[1] & 0o7777);
    return [entry];
  } else if (type === O.S_IFREG) {
    if (copyFile(folders, name, entry, job.umask)) {
      if (source.int(LINKS) > 1) result.shared.push(entry);
      if (mayHoldOwnPath(path)) result.relocatable.push(entry);
      return [entry];
    }
    result.unreadable.push(path);
  }
  return [];
}

function fillFolder(job: CopyJob, path: string, result: CopyResult): void {
  const to = must(openAt(AT_FDCWD, childOf(job.copy, path), O.O_RDONLY | O.O_DIRECTORY), 'opening a folder');
  const from = openFolderWithoutLinks(childOf(job.workspace, path));
  try {
    let names: string[] = [];
    try {
      if (statx(must(from, 'opening a folder'), '.', source) < 0) result.unreadable.push(path);
      else names = namesIn(pathThrough(from));
    } catch (error) {
      if (!['EACCES', 'ENOENT', 'ENOTDIR', 'ELOOP'].includes(codeOf(error) ?? '')) throw error;
      result.unreadable.push(path);
    }
    const entries = names.flatMap((name) => {
      const child = childOf(path, name);
      const isLeftOut = job.excluded.includes(child) || job.only?.get(path)?.has(child) === false;
      return isLeftOut ? [] : copyEntry(job, [from, to], name, child, result);
    });
    // One that has gone meanwhile stays in the copy as an empty folder, and counts as having been there.
    const own = from >= 0 && statx(from, '', source) === 0 ? entryOf(path) : undefined;
    if (own) copyTimesAndOwner(to);
    if (own && (own[1] & 0o700) === 0o700) syscall(NR.fchmod, to, own[1] & 0o7777);
    else if (own) result.locked.push(own);
    entries.push(own ?? [path, O.S_IFDIR | 0o700, 0, '', '', '', '', '']);
    result.entries += entries.length;
    result.manifest += toLine(entries);
  } finally {
    close(to);
    if (from >= 0) close(from);
  }
}

export function fillFolders(job: CopyJob, paths: string[]): CopyResult {
  const result: CopyResult = {
    folders: [],
    manifest: '',
    entries: 0,
    shared: [],
    relocatable: [],
    locked: [],
    unreadable: [],
  };
  for (const path of paths) fillFolder(job, path, result);
  return result;
}
