// Makes a run's proposal, or takes over that of the run that it resumes.

import { lstatSync, mkdirSync, renameSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { counted } from '../audit/describe.ts';
import { isBelow } from '../policy/paths.ts';
import { codeOf, Failure, messageOf } from '../runtime/failure.ts';
import { stateFolder } from '../runtime/folders.ts';
import { resolveExisting } from '../runtime/places.ts';
import { statusOf } from '../runtime/real-place.ts';
import type { RunSetup } from '../runtime/run.ts';
import { isLive, readRunInfo } from '../runtime/runs.ts';
import { say } from '../runtime/say.ts';
import { plainLine } from '../text/plain.ts';
import { copyTree } from './copy.ts';
import { dropProposal, sweepProposals } from './drop.ts';
import { detachGit } from './git-copy.ts';
import { carryIndexes } from './git-index.ts';
import { readManifest } from './manifest.ts';
import { showProgress } from './progress.ts';
import { dataFolder, type FixedLines, manifestFile, type Proposal, recordFolder, saveProposal } from './proposal.ts';

export async function beginProposal({ id, workspace, policyInput }: RunSetup, fixed: FixedLines[]): Promise<Proposal> {
  const { protectedPaths, gitFolders, temp } = policyInput.places;
  const inside = (paths: string[]) =>
    paths.filter((path) => isBelow(path, workspace)).map((path) => relative(workspace, path));
  const copy = join(dataFolder('proposals'), id, basename(workspace) || 'root');
  const excluded = inside([dataFolder('proposals'), dataFolder('worktrees'), resolveExisting(stateFolder), temp]);
  const proposal: Proposal = {
    v: 3,
    id,
    workspace,
    copy,
    isWhole: false,
    fixed,
    protectedPaths: [...inside(protectedPaths), ...excluded],
  };
  const progress = showProgress('the workspace for the proposal');
  sweepProposals();
  mkdirSync(recordFolder(id), { mode: 0o700 });
  saveProposal(id, proposal);
  let unreadable: string[];
  try {
    const indexTime = gitFolders[0] === undefined ? undefined : statusOf(join(gitFolders[0], 'index'))?.mtimeMs;
    unreadable = await copyTree({ workspace, copy, excluded }, manifestFile(id), progress.update);
    if (gitFolders.length > 0 && !lstatSync(join(copy, '.git')).isDirectory())
      await detachGit(copy, gitFolders, progress.update);
    carryIndexes(copy, readManifest(manifestFile(id)), indexTime);
  } catch (error) {
    dropProposal(id, proposal);
    const cause = codeOf(error) === 'ENOSPC' ? 'the disk is full' : plainLine(messageOf(error));
    throw new Failure(
      `can't copy the workspace to ${copy}: ${cause}. Free some space, or point XDG_DATA_HOME elsewhere.`,
    );
  } finally {
    progress.clear();
  }
  if (unreadable.length > 0) {
    const names = unreadable.slice(0, 5).map(plainLine).join(', ') + (unreadable.length > 5 ? ', ...' : '');
    say(`planguard: the proposal lacks ${counted(unreadable.length, 'path')} that you can't read: ${names}`);
  }
  const whole = { ...proposal, isWhole: true };
  saveProposal(id, whole);
  return whole;
}

export function takeOverProposal(runId: string, earlierId: string): void {
  const earlier = readRunInfo(earlierId);
  if (earlier && isLive(earlier)) throw new Failure(`run ${earlierId} is still working on its proposal. End it first.`);
  renameSync(recordFolder(earlierId), recordFolder(runId));
}
