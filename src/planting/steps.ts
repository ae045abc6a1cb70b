// A call as what it does to each path. Moving a folder removes all that is in it, and brings it to another place.
import { entriesBelow } from '../broker/calls/rename.ts';
import { RENAME_EXCHANGE } from '../broker/ledger.ts';
import type { Change } from '../broker/plugin.ts';
import { AT_FDCWD, isFolder, O, statusAt, typeOf } from '../linux/files.ts';
import { folderOf, isWithin, nameOf } from '../policy/paths.ts';
import { GIT_MARKS } from './git.ts';
import { exists, type Place, type WatchMap } from './map.ts';

export interface Step {
  path: string;
  /** `follow`: a `.git` or a config of git's that comes along, unchanged, with a folder above it. */
  action: 'follow' | 'open' | 'truncate' | 'chmod' | 'make' | 'remove' | 'arrive';
  /** The type of file that it is, or will be. */
  type: number;
  places: Place[];
  /** For `arrive`: where the content lies now. */
  from?: string;
  /** It comes with its folder or by a swap, so planguard's copy can't take its place. */
  isCarried?: boolean;
}

const typeAt = (path: string): number => typeOf(statusAt(AT_FDCWD, path));
const MADE: Record<string, number> = { mkdir: O.S_IFDIR, symlink: O.S_IFLNK, mknod: O.S_IFIFO };

function contentOf(map: WatchMap, from: string, to: string): { below: string }[] {
  try {
    return typeAt(from) === O.S_IFDIR ? [...entriesBelow(from)] : [];
  } catch (tooLargeOrClosed) {
    const isWatched = (path: string) => map.isScratch(path) || map.find(path).length > 0 || map.leadsThrough(path);
    if (isWatched(from) || isWatched(to) || to.endsWith('.git')) throw tooLargeOrClosed;
    return [];
  }
}

function* moved(map: WatchMap, from: string, to: string, isCarried: boolean, mark?: string): Generator<Step> {
  const willExist = (path: string) => path === mark || exists(isWithin(path, to) ? from + path.slice(to.length) : path);
  for (const { below } of [{ below: '' }, ...contentOf(map, from, to)]) {
    const [before, after] = [map.find(from + below), map.find(to + below, willExist)];
    // A repository that only moves stays as it was.
    const isSame = (below || mark) && before[0]?.root === '/' && before[0].watch === after[0]?.watch;
    if (isSame && !below.endsWith('/.git') && (mark || after[0]?.watch.format !== 'git')) continue;
    const type = typeAt(from + below);
    if (isSame) {
      yield { path: to + below, action: 'follow', type, places: after, from: from + below };
      continue;
    }
    if (!mark) yield { path: from + below, action: 'remove', type, places: before };
    yield {
      path: to + below,
      action: 'arrive',
      type,
      places: after,
      from: from + below,
      isCarried: isCarried || below !== '',
    };
  }
}

export function* stepsOf(map: WatchMap, changes: Change[]): Generator<Step> {
  const { operation, path, status, other = '', flags = 0 } = changes.at(-1) as Change;
  const step = (action: Step['action'], type: number) => ({ path, action, type, places: map.find(path) });
  if (operation === 'rename-to') {
    const isSwap = (flags & RENAME_EXCHANGE) !== 0;
    yield* moved(map, other, path, isSwap);
    if (isSwap) yield* moved(map, path, other, true);
  } else if (operation === 'link') yield { ...step('arrive', other ? typeAt(other) : O.S_IFIFO), from: other };
  else if (operation === 'unlink' || operation === 'rmdir') yield step('remove', typeOf(status));
  else if (operation === 'open' || operation === 'truncate') yield step(operation, typeOf(status) || O.S_IFREG);
  else if (operation in MADE) yield step('make', MADE[operation] as number);
  // An ACL sets the mode too.
  else if ((operation === 'chmod' || operation === 'xattr') && status && !isFolder(status) && !(status.mode & 0o100))
    yield step('chmod', O.S_IFREG);

  // With this name, its folder may become a repository's.
  if (status || !GIT_MARKS.includes(nameOf(path))) return;
  for (const part of ['config', 'hooks'].map((name) => `${folderOf(path)}/${name}`).filter(exists))
    yield* moved(map, part, part, true, path);
}
