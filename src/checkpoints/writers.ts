// Who has a file open for writing.
import { identityOf, listProc, O, procFolder, readLinkAt, readProcText, statusAt, typeOf } from '../linux/files.ts';
import { fieldOf, statOf } from '../linux/processes.ts';
import { isBelow } from '../policy/paths.ts';
import { withEntry } from './tree.ts';

export interface Writer {
  pid: number;
  /** One that only appends, or only writes, holds no view of the content that a rewind could make wrong. */
  how: 'append' | 'write' | 'update' | 'map' | 'read';
  descriptor?: number;
}

/** Another process may hold a file of a network filesystem that does not answer. */
const AT_STATX_DONT_SYNC = 0x4000;
/** A shared mapping's device and inode. */
const MAPPING = /^\S+ ...s \S+ (\w+):(\w+) (\d+) /gm;

/** Whether a process has a descriptor of the file. */
export function isHeldBy(handle: number, opener: number): boolean {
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

interface FileId {
  inode: string;
  device: number;
}

/** Those of the processes that can write each of the files, and on request those that only read it. */
export function holdersOf<File extends FileId>(
  files: File[],
  pids: Iterable<number>,
  withReaders = false,
): Map<File, Writer[]> {
  const byInode = new Map<string, File[]>();
  for (const file of files) byInode.set(file.inode, [...(byInode.get(file.inode) ?? []), file]);
  const found = new Map<File, Writer[]>();
  const add = (file: File, writer: Writer) => found.set(file, [...(found.get(file) ?? []), writer]);
  for (const pid of byInode.size > 0 ? pids : []) {
    for (const descriptor of listProc(`${pid}/fd`) ?? []) {
      const open = statusAt(procFolder, `${pid}/fd/${descriptor}`, AT_STATX_DONT_SYNC);
      for (const file of (open && byInode.get(`${open.inode}`)) ?? []) {
        const flags = file.device === open?.device ? flagsOf(pid, descriptor) : Number.NaN;
        const writes = flags & O.O_APPEND ? 'append' : flags & O.O_RDWR ? 'update' : 'write';
        if (flags & O.O_ACCMODE) add(file, { pid, descriptor, how: writes });
        else if (withReaders && flags >= 0) add(file, { pid, descriptor, how: 'read' });
      }
    }
    for (const [, major = '', minor = '', inode = ''] of (readProcText(`${pid}/maps`) ?? '').matchAll(MAPPING)) {
      const mapped = Number.parseInt(major, 16) * 2 ** 20 + Number.parseInt(minor, 16);
      // Btrfs and overlays show another device here than in a file's status, but none of a disk's.
      for (const file of byInode.get(inode) ?? [])
        if (file.device === mapped || file.device < 2 ** 20) add(file, { pid, how: 'map' });
    }
  }
  return found;
}

/** Those of the processes that can write each of the paths. */
export function writersOf(root: string, paths: Iterable<string>, pids: Iterable<number>): Map<string, Writer[]> {
  const files = [...paths].flatMap((path) => {
    const status = withEntry(root, path, (_, stats, fd) => stats.isFile() && statusAt(fd));
    return status ? { path, inode: `${status.inode}`, device: status.device } : [];
  });
  return new Map([...holdersOf(files, pids)].map(([{ path }, writers]) => [path, writers]));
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
