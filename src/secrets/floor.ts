// Which places the floor lets a run read. Landlock can only allow, so each sibling on the way to a hidden place is named.
import { type Dirent, readdirSync } from 'node:fs';
import { AT_FDCWD, identityOf, statusAt } from '../linux/files.ts';
import type { Readable } from '../linux/landlock.ts';
import { decodeName, fsPath } from '../linux/names.ts';
import { PathMap } from '../policy/path-map.ts';
import { isBelow } from '../policy/paths.ts';

const MAX_SIBLINGS = 2000;

/** Undefined when they can't all be named. */
function entriesOf(folder: string): Dirent<Buffer>[] | undefined {
  try {
    const entries = readdirSync(fsPath(folder || '/'), { withFileTypes: true, encoding: 'buffer' });
    return entries.length > MAX_SIBLINGS ? undefined : entries;
  } catch {
    return undefined;
  }
}

export function readableAt(path: string): Readable[] {
  const status = statusAt(AT_FDCWD, path);
  return status ? [{ path, identity: identityOf(status) }] : [];
}

/**
 * `whole` are folders that are never split, as a program in a new folder there could not start. Where the floor lets a
 * hidden file through, the broker performs every read instead.
 */
export function findReadable(hidden: string[], whole: string[]): Readable[] {
  const map = new PathMap<true>();
  // Through /proc one process could read another's memory.
  for (const glob of [...hidden, '/proc/**']) if (!glob.includes('/**/')) map.add(glob, true);
  const holdsHidden = (path: string) => !map.findBelow(path)[Symbol.iterator]().next().done;

  function visit(path: string, isFolder: boolean): string[] {
    if (whole.includes(path || '/')) return [path || '/'];
    if (map.find(path).length > 0) return whole.filter((folder) => isBelow(folder, path));
    const entries = isFolder && holdsHidden(path) ? entriesOf(path) : undefined;
    if (!entries) return [path || '/'];
    return entries.flatMap((entry) =>
      entry.isSymbolicLink() || entry.isSocket() ? [] : visit(`${path}/${decodeName(entry.name)}`, entry.isDirectory()),
    );
  }
  return visit('', true).flatMap(readableAt);
}
