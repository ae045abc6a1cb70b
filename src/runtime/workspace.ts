// Finds the workspace and its git folders by reading files. Running git here would run the repository's hooks.

import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { Failure } from './failure.ts';
import { sharedTempFolders } from './folders.ts';
import { readFileStart } from './regular-file.ts';

const MAX_GIT_FILE_BYTES = 1 << 20;
const STICKY_AND_OPEN = 0o1002;

/** Any run, and any other user, can have put a `.git` in a shared temp folder. */
function isTopOfRepository(folder: string): boolean {
  const git = statSync(join(folder, '.git'), { throwIfNoEntry: false });
  if (!git || !(git.isFile() || existsSync(join(folder, '.git/HEAD')))) return false;
  return (statSync(folder).mode & STICKY_AND_OPEN) !== STICKY_AND_OPEN && !sharedTempFolders().includes(folder);
}

/** `--workspace`, else the git top level of the current folder, else that folder. Links are resolved. */
export function findWorkspace(given?: string): string {
  if (given !== undefined) {
    if (statSync(given, { throwIfNoEntry: false })?.isDirectory()) return realpathSync.native(given);
    throw new Failure(`the workspace ${given} is not a folder. Give --workspace a folder that exists.`);
  }
  if (!existsSync('./.') || statSync('.').nlink === 0) {
    throw new Failure('the current folder no longer exists, or is closed to you. Change to one that does.');
  }
  return workspaceAround(realpathSync.native('.'));
}

/** The git top level of a folder, else that folder. */
export function workspaceAround(current: string): string {
  for (let folder = current; ; folder = dirname(folder)) {
    if (isTopOfRepository(folder)) return folder;
    if (folder === '/') return current;
  }
}

function textOf(file: string): string | undefined {
  const isFile = statSync(file, { throwIfNoEntry: false })?.isFile();
  return isFile ? readFileStart(file, MAX_GIT_FILE_BYTES).toString().trim() : undefined;
}

function pointedTo(file: string, prefix = ''): string | undefined {
  const text = textOf(file);
  if (text === undefined) return undefined;
  const target = resolve(dirname(file), text.slice(prefix.length).trim());
  return text.startsWith(prefix) && existsSync(target) ? realpathSync.native(target) : undefined;
}

/**
 * The workspace's git folder and, for a linked worktree, the common one. A `.git` file is the run's to write, so a
 * folder outside counts only when it points back at this workspace.
 */
export function findGitFolders(workspace: string): string[] {
  const dotGit = join(workspace, '.git');
  const folder = pointedTo(dotGit, 'gitdir:');
  if (folder === undefined) return existsSync(dotGit) ? [dotGit] : [];
  if (pointedTo(join(folder, 'gitdir')) === dotGit) {
    const common = pointedTo(join(folder, 'commondir'));
    return common === dirname(dirname(folder)) ? [folder, common] : [folder];
  }
  const submoduleTree = /^\s*worktree\s*=\s*(.+)$/m.exec(textOf(join(folder, 'config')) ?? '')?.[1];
  return submoduleTree && resolve(folder, submoduleTree.trim()) === workspace ? [folder] : [];
}
