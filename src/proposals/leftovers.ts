// Before a copy is removed, all that only it has goes into a store, where `planguard kept` finds it.
import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { filesOf } from '../checkpoints/content.ts';
import { gitFolderOf } from '../checkpoints/coverage.ts';
import { checkpointsFolder } from '../checkpoints/history.ts';
import { closedFolder, LEFTOVERS } from '../checkpoints/kept.ts';
import { moveReplaced, saveReplaced } from '../checkpoints/replaced.ts';
import { inspect, NONE } from '../checkpoints/state.ts';
import { appendRecords, flush, logOf } from '../checkpoints/store.ts';
import { walk } from '../checkpoints/tree.ts';
import { isSameVersion } from '../checkpoints/versions.ts';
import { nameOf } from '../policy/paths.ts';
import { codeOf, Failure } from '../runtime/failure.ts';
import { plainLine } from '../text/plain.ts';
import type { Proposal } from './proposal.ts';
import { proposedVersion } from './scan.ts';
import { touchedTest } from './touched.ts';

/** Where the history has not come over, a git folder that was used is kept whole, so that it works by itself. */
export function findLeftovers(runId: string, proposal: Proposal, hasHistory: boolean): string[] {
  const { copy, workspace } = proposal;
  const isTouched = touchedTest(runId, proposal);
  const [paths, inGit] = [new Set<string>(), [] as string[]];
  walk(copy, '', (path, stats) => {
    const git = gitFolderOf(path);
    const isEntry = stats.isFile() || stats.isSymbolicLink();
    // git needs `refs` even when it is empty.
    if (git && !hasHistory && (isEntry || nameOf(path) === 'refs')) inGit.push(path);
    // Even `git status` writes the index. What is staged shows as a new object.
    if (!isEntry || (git && nameOf(path) === 'index') || !isTouched(path, stats)) return true;
    const real = inspect(workspace, path, { hashed: false });
    if (!isSameVersion({ state: real, at: [workspace, path] }, proposedVersion(proposal, path))) paths.add(path);
    return true;
  });
  const used = new Set([...paths].map(gitFolderOf));
  return [...new Set([...paths, ...inGit.filter((path) => used.has(gitFolderOf(path)))])];
}

/** Moves what it can, so that dropping a proposal needs little free space. `causes` says why each path is kept. */
export function keepLeftovers(runId: string, { copy }: Proposal, causes: Map<string, string>): void {
  const paths = [...causes.keys()];
  if (paths.length === 0) return;
  const store = { folder: join(closedFolder(runId), LEFTOVERS), root: copy };
  try {
    mkdirSync(store.folder, { recursive: true, mode: 0o700 });
    const steps = paths.map((path) => ({ path, from: saveReplaced(store, { path, from: NONE, to: NONE }), to: NONE }));
    moveReplaced(store, steps);
    const saved = steps.map(({ path, from }) => ({ t: 'old' as const, path, state: from }));
    for (const cause of new Set(causes.values())) {
      const ofCause = saved.filter(({ path }) => causes.get(path) === cause);
      appendRecords(store, [{ t: 'checkpoint', time: Date.now(), cause }, ...ofCause]);
    }
    const copied = steps.flatMap(({ from }) => (from.moved ? [] : filesOf(store.folder, from)));
    flush(store.folder, [...copied, nameOf(logOf(store))]);
  } catch (error) {
    const problem = `can't keep what only the copy has in ${plainLine(store.folder)} (${codeOf(error)})`;
    throw new Failure(`${problem}, so the copy stays. Free some space, and run \`planguard discard\`.`);
  }
}

/** With no copy there is nothing to rewind, but what rewinds of the copy have replaced stays kept. */
export function closeCheckpoints(runId: string): void {
  const [from, to] = [checkpointsFolder(runId), join(closedFolder(runId), 'checkpoints')];
  if (!existsSync(from)) return;
  mkdirSync(dirname(to), { recursive: true, mode: 0o700 });
  renameSync(from, to);
}
