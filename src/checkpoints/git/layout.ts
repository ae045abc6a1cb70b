// Finds the git folders among a run's changes: those of nested repositories, submodules and linked worktrees too.
import { relative, resolve } from 'node:path';
import { isWithin, nameOf } from '../../policy/paths.ts';
import { gitFolderOf } from '../coverage.ts';
import type { Difference } from '../differences.ts';
import type { Checkpoint, PathHistory } from '../history.ts';
import { ancestorsOf, parentOf } from '../tree.ts';
import { GitFolder } from './folder.ts';

const WORKTREE_SETTING = /^\s*worktree\s*=\s*(.+)$/m;

/** The outermost of the folders above each path that holds a HEAD, or held one. */
function foldersWithHead(within: GitFolder, paths: string[], depth: number): string[] {
  const seen = new Map<string, boolean>();
  const hasHead = (folder: string) => {
    if (!seen.has(folder))
      seen.set(
        folder,
        [within.past, within.now].some((files) => files.kind(`${folder}/HEAD`) === 'file'),
      );
    return seen.get(folder);
  };
  return [...new Set(paths.flatMap((path) => [path, ...ancestorsOf(path)].reverse().slice(depth).find(hasHead) ?? []))];
}

/** The outermost git folders that the run touched. */
export function gitFoldersIn(
  checkpoint: Checkpoint,
  paths: Map<string, PathHistory>,
  differences: Difference[],
): GitFolder[] {
  const groups = new Map<string, GitFolder>();
  const workspace = new GitFolder(checkpoint, '', paths, new Map());
  const outside = foldersWithHead(
    workspace,
    [...paths.keys()].filter((path) => path.startsWith('/')),
    1,
  );
  const byPath = new Map(differences.map((difference) => [difference.path, difference]));
  for (const [path, history] of paths) {
    const top = outside.find((one) => isWithin(path, one)) ?? gitFolderOf(path);
    if (top === undefined) continue;
    const folder = groups.get(top) ?? new GitFolder(checkpoint, top, new Map(), new Map());
    groups.set(top, folder);
    const [name, difference] = [path.slice(top.length + 1), byPath.get(path)];
    folder.history.set(name, history);
    if (difference) folder.differences.set(name, difference);
  }
  return [...groups.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** Takes the touched git folders of linked worktrees or of submodules out of the one that holds them. */
export function splitOff(folder: GitFolder, kind: 'worktrees' | 'modules'): GitFolder[] {
  const paths = [...folder.history.keys()].filter((path) => path.startsWith(`${kind}/`));
  const names = foldersWithHead(folder, paths, 2);
  const inner = names.map((name) => folder.inner(name));
  for (const path of paths.filter((one) => names.some((name) => isWithin(one, name)))) {
    folder.history.delete(path);
    folder.differences.delete(path);
  }
  return inner;
}

/** Where the files that a git folder tracks lie now, from the workspace. Undefined if it does not say. */
export function treeOf({ checkpoint, path, now }: GitFolder): string | undefined {
  if (nameOf(path) === '.git') return parentOf(path);
  const pointer = now.read('gitdir')?.toString().trim();
  const named = pointer ? `${pointer}/..` : WORKTREE_SETTING.exec(now.read('config')?.toString() ?? '')?.[1]?.trim();
  return named && relative(checkpoint.store.root, resolve(checkpoint.store.root, path, named));
}

/** Whether the files that a git folder tracks lie in the workspace. `isOuterHere` says so of the folder around it. */
export function isCheckedOutHere(folder: GitFolder, isOuterHere: boolean): boolean {
  const { root } = folder.checkpoint.store;
  const location = resolve(root, folder.path);
  const tree = (folder.past.read('gitdir') ?? folder.now.read('gitdir'))?.toString().trim();
  if (tree !== undefined) return isWithin(resolve(location, tree), root);
  const submoduleTree = WORKTREE_SETTING.exec(folder.past.read('config')?.toString() ?? '')?.[1];
  return submoduleTree === undefined ? isOuterHere : isWithin(resolve(location, submoduleTree.trim()), root);
}
