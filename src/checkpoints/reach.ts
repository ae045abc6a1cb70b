// Works out which paths one call changes: more than it names, for a folder that moves or a file with hard links.
import { RENAME_EXCHANGE } from '../broker/ledger.ts';
import type { Change } from '../broker/plugin.ts';
import { isFolder, O, typeOf } from '../linux/files.ts';
import type { PolicyInput } from '../policy/input.ts';
import { isWithin } from '../policy/paths.ts';
import { trackAliases } from './aliases.ts';
import { isGits, ownFilesMatcher } from './coverage.ts';
import { SMALL_FILE } from './state.ts';
import { walk } from './tree.ts';

const CREATES = new Set(['mkdir', 'mknod', 'symlink', 'link']);
const IN_PLACE = new Set(['open', 'truncate', 'chmod', 'chown', 'xattr', 'times']);

/** A side that lies outside is undefined. */
export interface Move {
  from?: string;
  to?: string;
  /** It only lies in a folder that moves. */
  isCarried: boolean;
}

export interface Reach {
  /** Paths that may hold something now. */
  present: string[];
  absent: string[];
  moves: Move[];
}

export interface Surveyor {
  /** The path as the store has it: from the workspace, or whole in a git folder outside. Undefined if not saved. */
  relative(path: string): string | undefined;
  reachOf(changes: Change[]): Reach;
  /** Forgets what may have changed since the last checkpoint. */
  refresh(): void;
}

/** Whether the call is bound to fail, or leaves what is saved as it is. */
export function isIdle({ operation, status }: Change): boolean {
  if (operation === 'open') return status !== undefined && typeOf(status) !== O.S_IFREG;
  if (operation === 'rename-to') return false;
  return operation === 'times' || CREATES.has(operation) === (status !== undefined);
}

export function createSurveyor(input: PolicyInput): Surveyor {
  const { workspace: root, gitFolders } = input.places;
  const prefix = root === '/' ? root : `${root}/`;
  const isOwnFile = ownFilesMatcher(input);
  const outside = gitFolders.filter((git) => !isWithin(git, root));
  const aliases = trackAliases(root, (path) => !isGits(path) && !isOwnFile?.(path));

  function relative(path: string): string | undefined {
    if (!path.startsWith(prefix))
      return path === root ? '' : outside.some((git) => isWithin(path, git)) ? path : undefined;
    const inside = path.slice(prefix.length);
    return isOwnFile?.(inside) ? undefined : inside;
  }

  function addMove(reach: Reach, from: string | undefined, to: string | undefined, isCarried: boolean): void {
    for (const path of [from, to]) if (path !== undefined) reach.present.push(path);
    reach.moves.push({ from, to, isCarried });
    if (from !== undefined && to !== undefined) aliases.moved(from, to);
  }

  function add(reach: Reach, change: Change): void {
    const { operation, status, other } = change;
    const [path, partner] = [relative(change.path), other === undefined ? undefined : relative(other)];
    const moves = operation === 'rename-from' || (operation === 'rename-to' && (change.flags ?? 0) & RENAME_EXCHANGE);
    if (moves && (path ?? partner) !== undefined && status) {
      addMove(reach, path, partner, false);
      walk('/', change.path, (below) => {
        addMove(reach, relative(below), relative(other + below.slice(change.path.length)), true);
        return true;
      });
    }
    // A large file is known by its time, under each of its names.
    const isRetimed = operation === 'times' && status && status.links > 1 && status.size > SMALL_FILE;
    if (path === undefined || (isIdle(change) && !isRetimed)) return;
    (status ? reach.present : reach.absent).push(path);
    if (operation === 'link' && partner !== undefined) {
      reach.present.push(partner);
      aliases.linked(partner, path);
    }
    if (status && status.links > 1 && !isFolder(status) && IN_PLACE.has(operation) && !isGits(path))
      for (const alias of aliases.of(path)) reach.present.push(alias);
  }

  return {
    relative,
    reachOf(changes) {
      const reach: Reach = { present: [], absent: [], moves: [] };
      for (const change of changes) add(reach, change);
      return { ...reach, present: [...new Set(reach.present)] };
    },
    refresh: aliases.refresh,
  };
}
