// Reaches entries of a tree that a run could write. No link is followed on the way, and no FIFO is opened.
// Paths are relative to the root, which is itself ''. One that starts with a slash is whole.
import { type BigIntStats, chmodSync, fstatSync, lstatSync, readdirSync, readFileSync } from 'node:fs';
import { AT_FDCWD, close, O, openAt, openFolderWithoutLinks, openUnnoticed, pathThrough } from '../linux/files.ts';
import { decodeName, fsPath } from '../linux/names.ts';
import { ERRNO, errnoName } from '../linux/system.ts';
import { nameOf } from '../policy/paths.ts';
import { codeOf } from '../runtime/failure.ts';

export type Location = string | Buffer;

export function parentOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf('/')));
}

export function childOf(folder: string, name: string): string {
  return folder === '' || name === '' ? folder + name : `${folder}/${name}`;
}

/** Nearest first, ending with the root. */
export function ancestorsOf(path: string): string[] {
  return path === '' ? [] : [parentOf(path), ...ancestorsOf(parentOf(path))];
}

function checked(result: number, path: string): number {
  if (result >= 0) return result;
  const code = errnoName(-result);
  throw Object.assign(new Error(`${code}: can't reach ${path}`), { code });
}

/** Lends the owner the permissions that the work needs, for as long as it takes. */
function unlocked<Result>(fd: number, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (codeOf(error) !== 'EACCES') throw error;
    const stats = fstatSync(fd);
    const needed = stats.isDirectory() ? 0o700 : 0o400;
    if (stats.uid !== process.geteuid?.() || (stats.mode & needed) === needed) throw error;
    chmodSync(pathThrough(fd), stats.mode | needed);
    try {
      return work();
    } finally {
      chmodSync(pathThrough(fd), stats.mode);
    }
  }
}

/** An O_PATH descriptor of the entry, or undefined when there is none. */
export function openEntry(root: string, path: string): number | undefined {
  if (path.startsWith('/')) return openEntry('/', path.slice(1));
  let folder: number | undefined = openFolderWithoutLinks(childOf(root, parentOf(path)));
  if (folder === -ERRNO.ENOENT || folder === -ERRNO.ENOTDIR || folder === -ERRNO.ELOOP) return undefined;
  if (path === '') return checked(folder, root);
  // Step by step gets past a locked folder, and past the kernel's limit on a path's length.
  if (folder < 0) folder = openEntry(root, parentOf(path));
  if (folder === undefined) return undefined;
  const parent = folder;
  try {
    return unlocked(parent, () => {
      const fd = openAt(parent, nameOf(path), O.O_PATH | O.O_NOFOLLOW);
      return fd === -ERRNO.ENOENT || fd === -ERRNO.ENOTDIR ? undefined : checked(fd, path);
    });
  } finally {
    close(parent);
  }
}

export function contentOf(through: string): Buffer {
  const fd = openUnnoticed((flags) => openAt(AT_FDCWD, through, flags));
  // Again by name, for the error as Node words it.
  if (fd < 0) return readFileSync(through);
  try {
    return readFileSync(fd);
  } finally {
    close(fd);
  }
}

/** `through` names the very entry that `stats` describes. Undefined when nothing is there. */
export function withEntry<Result>(
  root: string,
  path: string,
  work: (through: string, stats: BigIntStats, fd: number) => Result,
): Result | undefined {
  const fd = openEntry(root, path);
  if (fd === undefined) return undefined;
  try {
    const stats = fstatSync(fd, { bigint: true });
    return unlocked(fd, () => work(pathThrough(fd), stats, fd));
  } finally {
    close(fd);
  }
}

/** For work on a name, such as making or removing it. Use only calls that don't follow a link at the location. */
export function atName(root: string, path: string, work: (location: Location) => void): void {
  const done = withEntry(root, parentOf(path), (through, stats) => {
    if (stats.isDirectory()) work(fsPath(`${through}/${nameOf(path)}`));
    return stats.isDirectory();
  });
  if (!done) checked(-ERRNO.ENOENT, path);
}

export function namesIn(location: Location): string[] {
  const names = readdirSync(location);
  return names.some((name) => name.includes('\ufffd'))
    ? readdirSync(location, 'buffer').map((name) => decodeName(name))
    : names;
}

/** The paths in a folder; none for anything else. */
export function childrenOf(root: string, folder: string): string[] {
  const names = withEntry(root, folder, (through, stats) => (stats.isDirectory() ? namesIn(through) : []));
  return (names ?? []).map((name) => childOf(folder, name));
}

/**
 * Visits all below a folder, parents first, but for what lies in another user's closed folders. The visitor says
 * whether to enter a folder.
 */
export function walk(root: string, folder: string, visit: (path: string, stats: BigIntStats) => boolean): void {
  let entries: [string, BigIntStats | undefined][] | undefined;
  try {
    entries = withEntry(root, folder, (through, stats) =>
      (stats.isDirectory() ? namesIn(through) : []).map((name) => [
        childOf(folder, name),
        lstatSync(fsPath(`${through}/${name}`), { bigint: true, throwIfNoEntry: false }),
      ]),
    );
  } catch (error) {
    if (codeOf(error) !== 'EACCES') throw error;
  }
  for (const [path, stats] of entries ?? []) {
    if (stats && visit(path, stats) && stats.isDirectory()) walk(root, path, visit);
  }
}

/** Undefined unless the entry is a regular file of at most `limit` bytes. */
export function readEntry(root: string, path: string, limit: number): Buffer | undefined {
  return withEntry(root, path, (through, stats) =>
    stats.isFile() && stats.size <= limit ? contentOf(through) : undefined,
  );
}
