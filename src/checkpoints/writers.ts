// Who has a file open for writing.
import { identityOf, listProc, O, procFolder, readLinkAt, readProcText, statusAt, typeOf } from '../linux/files.ts';
import { fieldOf, statOf } from '../linux/processes.ts';
import { NR, syscall } from '../linux/system.ts';
import { isBelow } from '../policy/paths.ts';
import { withEntry } from './tree.ts';

export interface Writer {
  pid: number;
  /** One that only appends, or only writes, holds no view of the content that a rewind could make wrong. */
  how: 'append' | 'write' | 'update' | 'map';
  descriptor?: number;
}

/** Another process may hold a file of a network filesystem that does not answer. */
const AT_STATX_DONT_SYNC = 0x4000;
const [KCMP_FILE, COMPARISONS, MAX_COMPARED] = [0, 8, 16];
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

/** False for a process that has gone, and for one whose parent goes while we look. */
export function isOutside(pid: number): boolean {
  let above: number | undefined = pid;
  while (above !== undefined && above > 0 && above !== process.pid) above = above === 1 ? 0 : statOf(above)?.parent;
  return above === 0;
}

function flagsOf(pid: number, descriptor: number): number {
  return Number.parseInt(fieldOf(readProcText(`${pid}/fdinfo/${descriptor}`) ?? '', 'flags'), 8);
}

interface FileId {
  inode: string;
  device: number;
}

/** Those of the processes that can write each of the files. */
export function holdersOf<File extends FileId>(files: File[], pids: Iterable<number>): Map<File, Writer[]> {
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

/** How many opens of a file its writers' descriptors come from, at the least. Containers may not let us compare them. */
export function opensAmong(file: FileId, writers: Writer[]): number {
  const holds = ({ pid, descriptor }: Writer) =>
    `${statusAt(procFolder, `${pid}/fd/${descriptor}`, 0)?.inode}` === file.inode;
  const differOnce = (a: Writer, b: Writer) =>
    syscall(NR.kcmp, a.pid, b.pid, KCMP_FILE, a.descriptor, b.descriptor) > 0 && holds(a) && holds(b);
  // A shell points a descriptor elsewhere and back all the time.
  const differ = (a: Writer, b: Writer) => Array.from({ length: COMPARISONS }).every(() => differOnce(a, b));
  const distinct: Writer[] = [];
  for (const writer of writers.filter(({ descriptor }) => descriptor !== undefined).slice(0, MAX_COMPARED))
    if (distinct.every((other) => differ(writer, other))) distinct.push(writer);
  return Math.max(distinct.length, Math.min(1, writers.length));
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
