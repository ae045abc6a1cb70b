// Turns a caller's path into descriptors and the one real path that they stand for. The broker judges that path and
// acts on those descriptors, so nothing that changes in between can redirect the action.
import { posix } from 'node:path';
import {
  AT_FDCWD,
  type FileStatus,
  filesystemOf,
  identityOf,
  isFolder,
  O,
  openAt,
  openFolderWithoutLinks,
  openWithoutProcLinks,
  ownDescriptors,
  PROC_FILESYSTEM,
  procFolder,
  readLinkAt,
  statusAt,
  typeOf,
} from '../linux/files.ts';
import { isInRun } from '../linux/processes.ts';
import { ERRNO, NR, syscall } from '../linux/system.ts';
import { normalized } from '../policy/paths.ts';
import { type Call, check, Stop } from './call.ts';
import { isMoreTrusted, Thread } from './caller.ts';

export interface Target {
  /** Empty for a file with no name: a pipe, a memfd, a deleted file. */
  path: string;
  /** The folder and the entry's name in it; -1 and empty when the file was reached through a descriptor. */
  folder: number;
  name: string;
  /** The file itself, opened with O_PATH; -1 and undefined when there is none. */
  file: number;
  status: FileStatus | undefined;
  endsWithSlash: boolean;
  nameTooLong: boolean;
  /** The entry below /proc that describes the descriptor through which it was reached. */
  fdinfo: string | undefined;
}

/**
 * What to do with a link at the end. `entry` leaves it even when a slash follows, as mkdir and rename do.
 * `create` follows it, but not to a name that ends with a slash.
 */
export type Last = 'follow' | 'no-follow' | 'entry' | 'create';

const MAX_LINKS = 40;
const STICKY_AND_OPEN = 0o1002;
const DELETED = ' (deleted)';

/**
 * The path that a link in /proc shows for a file. If that name was removed and the file lives on under another, it is
 * judged by the old one, as a file with one name more: `status` is changed to say so.
 */
export function nameFromLink(link: string, status: FileStatus): string {
  if (link[0] !== '/' || status.links === 0) return '';
  if (!link.endsWith(DELETED)) return link;
  const named = statusAt(AT_FDCWD, link);
  if (named && identityOf(named) === identityOf(status)) return link;
  status.links++;
  return link.slice(0, -DELETED.length);
}

function statusOf(fd: number): FileStatus {
  const status = statusAt(fd);
  if (!status) throw new Stop(ERRNO.EIO);
  return status;
}

function pathOf(fd: number, status: FileStatus): string {
  return nameFromLink(check<string>(readLinkAt(ownDescriptors, `${fd}`)), status);
}

function itself(file: number, endsWithSlash: boolean, fdinfo?: string): Target {
  const status = statusOf(file);
  return { path: pathOf(file, status), folder: -1, name: '', file, status, endsWithSlash, nameTooLong: false, fdinfo };
}

function entry(call: Call, folder: number, name: string, endsWithSlash: boolean, path = ''): Target {
  const file = call.asCaller(() => openAt(folder, name, O.O_PATH | O.O_NOFOLLOW));
  const nameTooLong = file === -ERRNO.ENAMETOOLONG;
  const status = file === -ERRNO.ENOENT || nameTooLong ? undefined : statusOf(call.keep(file));
  return { path, folder, name, file: status ? file : -1, status, endsWithSlash, nameTooLong, fdinfo: undefined };
}

function baseLink(call: Call, dirfd: number): string {
  return dirfd === AT_FDCWD ? `${call.args.tid}/cwd` : `${call.args.tid}/fd/${dirfd}`;
}

function openBase(call: Call, dirfd: number): number {
  const fd = openAt(procFolder, baseLink(call, dirfd), O.O_PATH);
  return call.keep(fd === -ERRNO.ENOENT ? -ERRNO.EBADF : fd);
}

/** The file behind one of the caller's descriptors. */
export function resolveDescriptor(call: Call, fd: number): Target {
  return itself(openBase(call, fd), false, `${call.args.tid}/fdinfo/${fd}`);
}

/** Most paths have no link in them, and so spell their own real path. */
function resolveDirectly(call: Call, dirfd: number, text: string, last: Last): Target | undefined {
  if (call.mayHaveOtherIds || text.endsWith('/')) return undefined;
  const base = text[0] === '/' ? '' : readLinkAt(procFolder, baseLink(call, dirfd));
  if (typeof base === 'number' || (base !== '' && (base[0] !== '/' || base.endsWith(DELETED)))) return undefined;
  const spelled = base === '' ? text : `${base}/${text}`;
  const cut = spelled.lastIndexOf('/');
  const name = spelled.slice(cut + 1);
  if (name === '.' || name === '..') return undefined;
  const folder = openFolderWithoutLinks(spelled.slice(0, cut) || '/');
  if (folder === -ERRNO.ENOENT) throw new Stop(ERRNO.ENOENT);
  if (folder < 0) return undefined;
  const target = entry(call, call.keep(folder), name, false, normalized(spelled));
  return (last === 'follow' || last === 'create') && typeOf(target.status) === O.S_IFLNK ? undefined : target;
}

/** The broker could follow any process's links in /proc. The caller gets only what the floor would give it. */
function followProcLink(call: Call, folder: number, name: string): { file: number; fdinfo: string } {
  const { markBase } = call.caller;
  const owner = Number(/^\/proc\/(\d+)(\/|$)/.exec(pathOf(folder, statusOf(folder)))?.[1]);
  if (!owner || !isInRun(owner, markBase)) throw new Stop(ERRNO.EACCES);
  // Else a command could write into the pipes between the agent and its servers.
  if (isMoreTrusted(new Thread(owner, markBase).role, call.caller.role) && name !== 'cwd' && name !== 'exe') {
    throw new Stop(ERRNO.EACCES);
  }
  return { file: call.keep(openAt(folder, name, O.O_PATH)), fdinfo: `${owner}/fdinfo/${name}` };
}

function linkText(call: Call, link: Target, inProc: boolean): string {
  if (inProc && link.name === 'self') return `${call.caller.pid}`;
  if (inProc && link.name === 'thread-self') return `${call.caller.pid}/task/${call.caller.tid}`;
  return check<string>(readLinkAt(link.file, ''));
}

/** As with fs.protected_symlinks: another user's link in a folder like /tmp is not followed. */
function isPlanted(call: Call, folder: number, { status }: Target): boolean {
  if (status?.uid === call.asCaller(() => syscall(NR.geteuid))) return false;
  const { mode, uid } = statusOf(folder);
  return (mode & STICKY_AND_OPEN) === STICKY_AND_OPEN && uid !== status?.uid;
}

/** One name at a time, as the kernel would for the caller. */
function walk(call: Call, dirfd: number, text: string, last: Last): Target {
  const root = (): number => call.keep(openAt(AT_FDCWD, '/', O.O_PATH));
  const namesOf = (path: string): string[] => path.split('/').filter(Boolean).reverse();
  let folder = text[0] === '/' ? root() : openBase(call, dirfd);
  let endsWithSlash = text.endsWith('/');
  const names = namesOf(text);
  for (let links = 0; ; ) {
    const name = names.pop();
    if (name === undefined) return itself(folder, endsWithSlash);
    const isLast = names.length === 0;
    const step = entry(call, folder, name, endsWithSlash);
    if (last === 'create' && isLast && endsWithSlash) throw new Stop(ERRNO.EISDIR);
    const follows = !isLast || last === 'follow' || last === 'create' || (last === 'no-follow' && endsWithSlash);
    if (typeOf(step.status) === O.S_IFLNK && follows) {
      if (++links > MAX_LINKS) throw new Stop(ERRNO.ELOOP);
      if (isLast && isPlanted(call, folder, step)) throw new Stop(ERRNO.EACCES);
      const inProc = filesystemOf(folder) === PROC_FILESYSTEM;
      if (inProc && statusOf(folder).inode !== 1n) {
        const { file, fdinfo } = followProcLink(call, folder, name);
        if (isLast) return itself(file, endsWithSlash, fdinfo);
        folder = file;
        continue;
      }
      const link = linkText(call, step, inProc);
      if (link[0] === '/') folder = root();
      endsWithSlash ||= isLast && link.endsWith('/');
      names.push(...namesOf(link));
    } else if (isLast) {
      const folderPath = pathOf(folder, statusOf(folder));
      if (folderPath === '') throw new Stop(ERRNO.ENOENT);
      step.path = posix.join(folderPath, name);
      return step;
    } else if (step.status) {
      folder = step.file;
    } else {
      throw new Stop(step.nameTooLong ? ERRNO.ENAMETOOLONG : ERRNO.ENOENT);
    }
  }
}

/** As `resolvePath`, but leaves a last name that is too long to the caller: rename reports other faults first. */
export function resolveLeniently(call: Call, dirfd: number, text: string, last: Last): Target {
  if (text === '') throw new Stop(ERRNO.ENOENT);
  call.named ??= { dirfd, text };
  return resolveDirectly(call, dirfd, text, last) ?? walk(call, dirfd, text, last);
}

export function resolvePath(call: Call, dirfd: number, text: string, last: Last): Target {
  const target = resolveLeniently(call, dirfd, text, last);
  if (target.nameTooLong) throw new Stop(ERRNO.ENAMETOOLONG);
  return target;
}

/** A full path that does not go through /proc or /dev, as far as its spelling shows. */
export function isAlikeForAll(call: Call, text: string): boolean {
  return text[0] === '/' && !call.mayHaveOtherIds && !/\/(proc|dev)\/|\/$/.test(text);
}

/** For a program, which is only looked at. Most lie behind a link, such as /bin, that means the same to us. */
export function resolveProgram(call: Call, dirfd: number, text: string): Target {
  const file = isAlikeForAll(call, text) ? openWithoutProcLinks(text) : -ERRNO.ELOOP;
  return file === -ERRNO.ELOOP ? resolvePath(call, dirfd, text, 'follow') : itself(call.keep(file), false);
}

/** `.`, `..` and `/` name a folder, but no entry that could be made or removed. */
export function isDots({ name }: Target): boolean {
  return name === '' || name === '.' || name === '..';
}

export type Existing = Target & { status: FileStatus };

export function mustExist(target: Target): Existing {
  if (!target.status) throw new Stop(ERRNO.ENOENT);
  if (target.endsWithSlash && !isFolder(target.status)) throw new Stop(ERRNO.ENOTDIR);
  return target as Existing;
}

/** A path as the caller means it, with no link followed. */
export function absolute(base: string, text: string): string {
  return text[0] === '/' && normalized(text) === text ? text : posix.resolve(base, text);
}

/** The caller's current folder, or the folder of one of its descriptors. */
export function basePath(call: Call, dirfd: number): string {
  const link = readLinkAt(procFolder, baseLink(call, dirfd));
  return typeof link === 'string' ? link : '/';
}
