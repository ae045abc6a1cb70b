// Who has a file open for writing.
import {
  identityOf,
  listProc,
  O,
  pathThrough,
  procFolder,
  readLinkAt,
  readProcText,
  statusAt,
  tryLease,
  typeOf,
} from '../linux/files.ts';
import { fieldOf, statOf } from '../linux/processes.ts';
import { ERRNO } from '../linux/system.ts';
import { isBelow } from '../policy/paths.ts';
import { withEntry } from './tree.ts';

export interface Writer {
  pid: number;
  /** One that only appends, or only writes, holds no view of the content that a rewind could make wrong. */
  how: 'append' | 'write' | 'update' | 'map';
}

/** A shared mapping's device and inode. */
const MAPPING = /^\S+ ...s \S+ (\w+):(\w+) (\d+) /gm;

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

/** A supervisor adopts the orphans of its run, so these are the run's processes. */
export function processesBelow(supervisor: number): number[] {
  const children = new Map<number | undefined, number[]>();
  for (const pid of listProc('.') ?? []) {
    const parent = statOf(pid)?.parent;
    if (!children.get(parent)?.push(pid)) children.set(parent, [pid]);
  }
  const found = new Set(children.get(supervisor));
  for (const pid of found) for (const child of children.get(pid) ?? []) found.add(child);
  return [...found];
}

function flagsOf(pid: number, descriptor: number): number {
  return Number.parseInt(fieldOf(readProcText(`${pid}/fdinfo/${descriptor}`) ?? '', 'flags'), 8);
}

/** Those of the processes that can write each of the files. */
export function writersOf(root: string, paths: Iterable<string>, pids: Iterable<number>): Map<string, Writer[]> {
  const byInode = new Map<bigint, { path: string; device: number }[]>();
  for (const path of paths) {
    const status = withEntry(root, path, (_, stats, fd) => stats.isFile() && statusAt(fd));
    if (status) byInode.set(status.inode, [...(byInode.get(status.inode) ?? []), { path, device: status.device }]);
  }
  const found = new Map<string, Writer[]>();
  const add = (path: string, writer: Writer) => found.set(path, [...(found.get(path) ?? []), writer]);
  for (const pid of byInode.size > 0 ? pids : []) {
    for (const number of listProc(`${pid}/fd`) ?? []) {
      const open = statusAt(procFolder, `${pid}/fd/${number}`, 0);
      for (const { path, device } of (open && byInode.get(open.inode)) ?? []) {
        const flags = flagsOf(pid, number);
        if (device !== open?.device || !(flags & O.O_ACCMODE)) continue;
        add(path, { pid, how: flags & O.O_APPEND ? 'append' : flags & O.O_RDWR ? 'update' : 'write' });
      }
    }
    for (const [, major = '', minor = '', inode = ''] of (readProcText(`${pid}/maps`) ?? '').matchAll(MAPPING)) {
      const mapped = Number.parseInt(major, 16) * 2 ** 20 + Number.parseInt(minor, 16);
      // Btrfs and overlays show another device here than in a file's status, but none of a disk's.
      for (const { path, device } of byInode.get(BigInt(inode)) ?? [])
        if (device === mapped || device < 2 ** 20) add(path, { pid, how: 'map' });
    }
  }
  return found;
}

function* filesWrittenBy(pid: number, root: string): Generator<string> {
  for (const number of listProc(`${pid}/fd`) ?? []) {
    const path = String(readLinkAt(procFolder, `${pid}/fd/${number}`));
    const open = isBelow(path, root) ? statusAt(procFolder, `${pid}/fd/${number}`, 0) : undefined;
    if (open && open.links > 0 && typeOf(open) === O.S_IFREG && flagsOf(pid, number) & O.O_ACCMODE)
      yield path.slice(root.length).replace(/^\//, '');
  }
}

/** The files of a tree that the run can write through a descriptor, by their present names. Not our own output. */
export function heldByRun(root: string): Map<string, number> {
  const held = new Map<string, number>();
  for (const pid of processesBelow(process.pid)) for (const path of filesWrittenBy(pid, root)) held.set(path, pid);
  for (const path of filesWrittenBy(process.pid, root)) held.delete(path);
  return held;
}
