// Gives a copy a git folder of its own, by reading and writing files: no git runs here.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { childrenOf, readEntry } from '../checkpoints/tree.ts';
import { copyTree, replaceFile } from './copy.ts';

const LARGEST = 256 << 20;
/** What belongs to one worktree, though the main one keeps it in the common folder. */
const MAIN_WORKTREES_OWN =
  /^(?:worktrees|index|config\.worktree|sequencer|rebase-.*|sharedindex\..*|[A-Z_]+(?:\.lock)?)$/;

/** For a linked worktree or a submodule, whose `.git` only points elsewhere. The copy becomes a repository alone. */
export async function detachGit(
  copy: string,
  gitFolders: string[],
  onProgress: (entries: number) => void,
): Promise<void> {
  const [own, common = own] = gitFolders as [string, string?];
  const git = join(copy, '.git');
  rmSync(git, { force: true });
  const excluded =
    own === common ? ['worktrees'] : childrenOf(common, '').filter((name) => MAIN_WORKTREES_OWN.test(name));
  await copyTree({ workspace: common, copy: git, excluded }, undefined, onProgress);
  for (const name of own === common ? [] : childrenOf(own, '')) {
    const content = /^(?:gitdir|commondir|locked)$/.test(name) ? undefined : readEntry(own, name, LARGEST);
    if (content && !existsSync(join(git, name))) writeFileSync(join(git, name), content, { flag: 'wx' });
  }
  for (const name of ['config', 'config.worktree']) {
    const config = readEntry(git, name, LARGEST)?.toString();
    if (config) replaceFile(join(git, name), config.replace(/^[ \t]*(?:worktree|bare)[ \t]*=.*\n?/gim, ''));
  }
}
