// Works out which paths one call changes: more than it names, for a folder that moves or a file with hard links.
import { RENAME_EXCHANGE } from '../broker/ledger.ts';
import type { Caller, Change } from '../broker/plugin.ts';
import { isFolder, O, typeOf } from '../linux/files.ts';
import type { PolicyInput } from '../policy/input.ts';
import { isWithin, nameOf } from '../policy/paths.ts';
import { type Aliases, trackAliases } from './aliases.ts';
import { findRebuiltFolders, isPlan, ownFilesMatcher } from './coverage.ts';
import { walk } from './tree.ts';

const CREATES = new Set(['mkdir', 'mknod', 'symlink', 'link']);
const IN_PLACE = new Set(['open', 'truncate', 'chmod', 'chown', 'xattr']);

export interface Reach {
  /** Paths that may hold something now. */
  present: string[];
  absent: string[];
  moves: [from: string, to: string][];
}

export interface Surveyor {
  aliases: Aliases;
  /** The path within the workspace; undefined for one outside. */
  relative(path: string): string | undefined;
  /** Whether a file at this path is saved, whoever changes it and how. */
  isPlainFile(path: string): boolean;
  reachOf(caller: Caller, changes: Change[]): Reach;
  /** Forgets what may have changed since the last checkpoint. */
  refresh(): void;
}

/** Whether the call is bound to fail, or leaves what is saved as it is. */
function isIdle({ operation, status }: Change): boolean {
  if (operation === 'open') return status !== undefined && typeOf(status) !== O.S_IFREG;
  if (operation === 'rename-to') return false;
  return operation === 'times' || CREATES.has(operation) === (status !== undefined);
}

export function createSurveyor(input: PolicyInput, onRebuilt: (folder: string) => void): Surveyor {
  const root = input.places.workspace;
  const prefix = root === '/' ? root : `${root}/`;
  const rebuilt = findRebuiltFolders(input.places);
  const isOwnFile = ownFilesMatcher(input);
  const relative = (path: string) =>
    path.startsWith(prefix) ? path.slice(prefix.length) : path === root ? '' : undefined;
  const isWork = (path: string) => !isPlan(path) && !isOwnFile?.(path);
  const isOrdinary = (path: string, folder: boolean) =>
    !isWithin(path, '.git') && isWork(path) && !rebuilt.of(path, folder);
  const aliases = trackAliases(root, isOrdinary);

  /** In the git folder only destruction is saved, such as `rm -rf .git`: what git itself does there stays. */
  function covers(path: string, folder: boolean, destroyer?: Caller): boolean {
    if (path.startsWith('.git/')) return destroyer !== undefined && !/^git(-|$)/.test(nameOf(destroyer.program));
    const leftOut = rebuilt.of(path, folder);
    if (leftOut) onRebuilt(leftOut);
    return !leftOut && isWork(path);
  }

  function addMovedTree(reach: Reach, caller: Caller, source: string, destination: string): void {
    const [from, to] = [relative(source), relative(destination)];
    const visit = (below: string, folder: boolean) => {
      const hasOld = from !== undefined && covers(from + below, folder, caller);
      const hasNew = to !== undefined && covers(to + below, folder);
      if (hasOld) reach.present.push(from + below);
      if (hasNew) reach.present.push(to + below);
      if (hasOld && hasNew) reach.moves.push([from + below, to + below]);
      return hasOld || hasNew;
    };
    const isCovered = (path: string | undefined) => path !== undefined && covers(`${path}/any entry`, false, caller);
    if (!isCovered(from) && !isCovered(to)) return;
    walk('/', source.slice(1), (path, stats) => visit(path.slice(source.length - 1), stats.isDirectory()));
  }

  function add(reach: Reach, caller: Caller, change: Change, movesFolder: boolean): void {
    const { operation, status, other } = change;
    const moves = operation === 'rename-from' || (operation === 'rename-to' && (change.flags ?? 0) & RENAME_EXCHANGE);
    if (moves && other && isFolder(status)) addMovedTree(reach, caller, change.path, other);
    const path = relative(change.path);
    if (path === undefined || isIdle(change)) return;
    const folder = isFolder(status) || operation === 'mkdir' || movesFolder;
    const destroys = operation === 'unlink' || operation === 'rmdir' || (operation === 'rename-from' && folder);
    const isCovered = covers(path, folder, destroys ? caller : undefined);
    if (isCovered) (status ? reach.present : reach.absent).push(path);
    const partner = other === undefined ? undefined : relative(other);
    if (isCovered && partner !== undefined && moves) reach.moves.push([path, partner]);
    if (operation === 'link' && partner !== undefined && isOrdinary(partner, false)) reach.present.push(partner);
    const isShared = status !== undefined && status.links > 1 && typeOf(status) === O.S_IFREG;
    if (isShared && (IN_PLACE.has(operation) || (isCovered && !/(^|\/)\.git\//.test(path)))) {
      for (const alias of aliases.of(path, status)) reach.present.push(alias);
    }
  }

  return {
    aliases,
    relative,
    isPlainFile: (path) => isOrdinary(path, false),
    reachOf(caller, changes) {
      const reach: Reach = { present: [], absent: [], moves: [] };
      const movesFolder = changes.some(({ operation, status }) => operation === 'rename-from' && isFolder(status));
      for (const change of changes) add(reach, caller, change, movesFolder);
      return reach;
    },
    refresh() {
      rebuilt.refresh();
      aliases.refresh();
    },
  };
}
