// Carries a proposal's commits to the real repository. git runs guarded on both sides, and only a bundle passes.
import { closeSync, existsSync, openSync, readSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Failure } from '../runtime/failure.ts';
import { runGuarded } from '../runtime/guarded.ts';
import { findGitFolders } from '../runtime/workspace.ts';
import { plainText } from '../text/plain.ts';
import { readTips } from './git-copy.ts';
import { environmentFor } from './launch.ts';
import { type Proposal, recordFolder } from './proposal.ts';

const PATIENCE = 600_000;
const GIT = ['bash', '-c', 'git -c core.hooksPath=/dev/null -c gc.auto=0 -c maintenance.auto=false "$@"', 'git'];

export interface Commits {
  bundle: string;
  /** Each ref of the bundle, and the branch that it becomes. */
  branches: [ref: string, branch: string][];
}

function fail(what: string, stderr: string): never {
  throw new Failure(
    `git could not ${what}. Fix this, or add --no-branch to go without them:\n${plainText(stderr).trim()}`,
  );
}

/** HEAD comes first and gets the plain name. A commit needs only one branch. */
function nameBranches(id: string, header: string): Commits['branches'] {
  const refs = [...header.matchAll(/^([0-9a-f]{40,64}) (HEAD|refs\/\S+)$/gm)].map(([, commit, ref]) => ({
    commit,
    ref: ref as string,
  }));
  const distinct = refs.filter(({ commit }, index) => refs.findIndex((one) => one.commit === commit) === index);
  return distinct.map(({ ref }) => {
    const suffix = ref === 'HEAD' ? '' : `-${ref.replace(/^refs\/(heads\/)?/, '')}`;
    return [ref, `planguard/${id}${suffix}`];
  });
}

/** Undefined when the proposal has no commits of its own. */
export async function packCommits(runId: string, proposal: Proposal): Promise<Commits | undefined> {
  const { copy, workspace, tips } = proposal;
  const isUnmoved = readTips(copy).every((tip) => tips.includes(tip)) && !existsSync(join(copy, '.git/reftable'));
  if (isUnmoved || findGitFolders(workspace).length === 0) return undefined;
  const bundle = join(recordFolder(runId), 'commits.bundle');
  const fd = openSync(bundle, 'w+', 0o600);
  try {
    let stderr = '';
    const wanted = ['--ignore-missing', 'HEAD', '--branches', 'refs/stash', '--not', '--remotes', ...tips];
    const { status } = await runGuarded([...GIT, 'bundle', 'create', '-', ...wanted], {
      workspace: copy,
      mode: 'agent',
      env: { ...environmentFor(proposal, process.env), LC_ALL: 'C' },
      signal: AbortSignal.timeout(PATIENCE),
      onOutput(chunk, stream) {
        if (stream === 'stdout') writeFileSync(fd, chunk);
        else stderr += chunk;
      },
    });
    if (stderr.includes('empty bundle')) return undefined;
    if (status !== 0) fail("read the proposal's commits", stderr);
    const start = Buffer.alloc(1 << 20);
    const [header = ''] = start.toString('utf8', 0, readSync(fd, start, 0, start.length, 0)).split('\n\n');
    return { bundle, branches: nameBranches(proposal.id, header) };
  } finally {
    closeSync(fd);
  }
}

export async function fetchCommits({ workspace }: Proposal, { bundle, branches }: Commits): Promise<void> {
  const refspecs = branches.map(([ref, branch]) => `+${ref}:refs/heads/${branch}`);
  const quiet = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules'];
  const { status, stderr } = await runGuarded([...GIT, 'fetch', ...quiet, bundle, ...refspecs], {
    workspace,
    mode: 'agent',
  });
  if (status !== 0) fail("make a branch of the proposal's commits", `${stderr}`);
}
