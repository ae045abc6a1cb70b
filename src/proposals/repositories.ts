// The repositories that were used in a copy: its own, its submodules and those nested in it.
import { join, relative, resolve } from 'node:path';
import { gitFolderOf } from '../checkpoints/coverage.ts';
import { inspect } from '../checkpoints/state.ts';
import { childOf, parentOf, readEntry, walk } from '../checkpoints/tree.ts';
import { isBelow, isWithin, nameOf } from '../policy/paths.ts';
import { findGitFolders } from '../runtime/workspace.ts';
import type { Proposal } from './proposal.ts';
import { touchedTest } from './touched.ts';

const MAX_CONFIG = 1 << 20;
const HOLDS_HISTORY = /^(?:HEAD$|packed-refs$|(?:refs|reftable|objects)\/|logs\/refs\/stash$|worktrees\/[^/]+\/HEAD$)/;

export interface Repository {
  /** Its files' folder, relative to the workspace. */
  tree: string;
  /** Its git folder in the copy, and the workspace's if there is one. */
  proposed: string;
  real: string | undefined;
  /** False when the file that holds a ref is as it was copied: what differs then is the user's doing. */
  mayHaveMoved(ref: string): boolean;
}

/** A submodule's git folder lies apart from its files. */
export function treeOf(copy: string, git: string): string {
  if (nameOf(git) === '.git') return parentOf(git);
  const named = /^\s*worktree\s*=\s*(.+)$/m.exec(readEntry(copy, `${git}/config`, MAX_CONFIG)?.toString() ?? '')?.[1];
  const tree = named && resolve(copy, git, named.trim());
  return tree && isBelow(tree, copy) ? relative(copy, tree) : git.replace(/\.git\/modules\//, '');
}

function realGitFolder({ workspace }: Proposal, git: string, tree: string): string | undefined {
  if (git === '.git') return findGitFolders(workspace)[0];
  if (inspect(workspace, `${git}/HEAD`).kind === 'file') return join(workspace, git);
  const beside = childOf(tree, '.git');
  return ['file', 'folder'].includes(inspect(workspace, beside).kind) ? join(workspace, beside) : undefined;
}

/** Outer ones come first. One that the workspace lacks whole is left out, as it crosses with the files. */
export function usedRepositories(runId: string, proposal: Proposal, dotGits: string[]): Repository[] {
  const { copy, workspace } = proposal;
  const isTouched = touchedTest(runId, proposal);
  const touched = new Map<string, boolean>();
  const gitFolders: string[] = [];
  for (const top of dotGits.filter((path) => path === gitFolderOf(path) && inspect(workspace, path).kind !== 'none')) {
    walk(copy, top, (path, stats) => {
      if (!stats.isDirectory()) touched.set(path, isTouched(path, stats));
      else if (nameOf(path) === 'objects') gitFolders.push(parentOf(path));
      return true;
    });
  }
  const changed = [...touched.keys()].filter((path) => touched.get(path));
  return gitFolders
    .filter((git) => inspect(copy, `${git}/HEAD`).kind === 'file' && inspect(copy, `${git}/refs`).kind === 'folder')
    .filter((git) => changed.some((path) => isWithin(path, git) && HOLDS_HISTORY.test(path.slice(git.length + 1))))
    .map((git) => {
      const tree = treeOf(copy, git);
      const filesOf = (ref: string) => (ref === 'refs/stash' ? ['logs/refs/stash'] : [ref, 'packed-refs']);
      const isInFiles = !touched.has(`${git}/reftable/tables.list`);
      const mayHaveMoved = (ref: string) =>
        !isInFiles ||
        (filesOf(ref)
          .map((file) => touched.get(`${git}/${file}`))
          .find((known) => known !== undefined) ??
          true);
      return { tree, proposed: join(copy, git), real: realGitFolder(proposal, git, tree), mayHaveMoved };
    })
    .sort((a, b) => a.tree.length - b.tree.length);
}
