// `--worktree NAME`: a git worktree on the branch NAME, made on first use.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { escapeGlob } from '../policy/globs.ts';
import { Failure } from '../runtime/failure.ts';
import { runGuarded } from '../runtime/guarded.ts';
import type { RunSetup } from '../runtime/run.ts';
import { findGitFolders } from '../runtime/workspace.ts';
import { plainLine, plainText } from '../text/plain.ts';
import { dataFolder } from './proposal.ts';

// --force only if git still lists the folder, which the user deleted.
const ADD = `
if git show-ref --quiet --verify "refs/heads/$2"; then
  git worktree list --porcelain | grep -qxF "worktree $1" && force=--force
  git worktree add --quiet $force "$1" "$2"
else
  git worktree add --quiet -b "$2" "$1"
fi`;

export async function openWorktree({ workspace, folder, policyInput }: RunSetup, name: string): Promise<string> {
  const common = policyInput.places.gitFolders.at(-1);
  if (!common)
    throw new Failure(`--worktree needs a git repository, and ${plainLine(workspace)} is none. Use --propose.`);
  if (!/^[\p{L}\p{N}_][\p{L}\p{N}_./-]{0,199}$/u.test(name)) {
    throw new Failure(`--worktree "${plainLine(name)}": use a branch name of letters, digits and _ . / -`);
  }
  const project = `${basename(dirname(common))}-${createHash('sha256').update(common).digest('hex').slice(0, 8)}`;
  const tree = join(dataFolder('worktrees'), project, name.replaceAll('/', '+'));
  const isReady = () => existsSync(tree) && findGitFolders(tree).at(-1) === common;
  // No branch has a name that starts with a dot. While this is there, the tree is not whole.
  const staging = join(dirname(tree), `.${basename(tree)}`);
  const finish = async () => {
    if (existsSync(staging)) await (await import('./ignored-files.ts')).bringIgnoredFiles(policyInput, tree, staging);
    return tree;
  };
  if (isReady()) return finish();

  mkdirSync(staging, { recursive: true, mode: 0o700 });
  const rules = join(folder, 'worktree.toml');
  writeFileSync(rules, `version = 1\n[[allow]]\nwrite = ${JSON.stringify(`${escapeGlob(tree)}/**`)}\n`);
  const { status, stderr } = await runGuarded(['bash', '-c', ADD, 'bash', tree, name], {
    workspace,
    mode: 'agent',
    flags: ['--rules', rules],
    limits: { readsCopies: true },
  });
  if (status === 0 && isReady()) return finish();
  rmSync(staging, { recursive: true, force: true });
  throw new Failure(
    `git could not make the worktree ${name}. Fix this, or choose another name:\n${plainText(`${stderr}`).trim()}`,
  );
}
