// Where a proposal lies: its copy among the user's data, and its record in the run's folder, which no run can write.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Failure } from '../runtime/failure.ts';
import { dataHome } from '../runtime/folders.ts';
import { resolveExisting } from '../runtime/places.ts';
import { runFolder, saveFile } from '../runtime/runs.ts';

/** What `--only PATH:FROM-TO` fixed in one file. */
export interface FixedLines {
  /** Relative to the workspace. */
  path: string;
  /** The lines that may change, for people: "10-20, 40-45". */
  label: string;
  /** In base64: the text before the first range, between the ranges, and after the last. */
  parts: string[];
}

export interface Proposal {
  /** Version 2 changed only the checkpoints beside it. Version 3 can have merged files, and bases for them. */
  v: 1 | 3;
  /** The run that made it. A run that resumes it takes the record over. */
  id: string;
  workspace: string;
  copy: string;
  /** False while the copy is being made or removed, when what it lacks is no proposed deletion. */
  isWhole: boolean;
  fixed: FixedLines[];
  /** planguard's own files within the workspace, relative to it. */
  protectedPaths: string[];
}

export function dataFolder(name: 'proposals' | 'worktrees'): string {
  return resolveExisting(join(dataHome, name));
}

export function recordFolder(runId: string): string {
  return join(runFolder(runId), 'proposal');
}

export function manifestFile(runId: string): string {
  return join(recordFolder(runId), 'manifest');
}

export function recordFile(runId: string): string {
  return join(recordFolder(runId), 'proposal.json');
}

export function saveProposal(runId: string, proposal: Proposal): void {
  saveFile(recordFile(runId), JSON.stringify(proposal));
}

/** Also one that is half made or half removed. */
export function readRecord(runId: string): Proposal | undefined {
  const file = recordFile(runId);
  if (!existsSync(file)) return undefined;
  const proposal: Proposal = JSON.parse(readFileSync(file, 'utf8'));
  if (proposal.v !== 1 && proposal.v !== 3)
    throw new Failure(`${file} was written by a newer planguard. Upgrade planguard to use it.`);
  return proposal;
}

/** The run's proposal, until it is applied or discarded. */
export function readProposal(runId: string): Proposal | undefined {
  const proposal = readRecord(runId);
  return proposal?.isWhole ? proposal : undefined;
}
