// What a run changed, whether it proposes or works in the workspace itself.
import { changesSince, splitIgnored } from '../checkpoints/changes.ts';
import { findCheckpoint, readCheckpoints } from '../checkpoints/history.ts';
import { settleRun } from '../checkpoints/requests.ts';
import type { Changes, FileChange } from '../checkpoints/versions.ts';
import type { RunInfo } from '../runtime/runs.ts';
import { hiddenIn } from '../secrets/record.ts';
import { plainLine } from '../text/plain.ts';
import { type Proposal, readProposal } from './proposal.ts';
import { scanProposal } from './scan.ts';

function proposedChanges(runId: string, proposal: Proposal): Changes {
  const { changes } = scanProposal(runId, proposal);
  const split = splitIgnored(proposal.workspace, changes);
  const conflicts = split.files.filter(({ isConflict }) => isConflict);
  const note = (path: string) =>
    `${plainLine(path)} has changed in the workspace too, so it can't be applied as it is.`;
  return { ...split, notes: conflicts.map(({ path }) => note(path)) };
}

async function allChangesOf(run: RunInfo, wanted?: string): Promise<Changes> {
  const proposal = wanted === undefined ? readProposal(run.id) : undefined;
  if (proposal) return proposedChanges(run.id, proposal);
  // The inside of a run can't ask and a suspended run can't answer, but the store is only moments behind.
  await settleRun(run).catch(() => {});
  const checkpoints = readCheckpoints(run);
  const checkpoint = wanted === undefined ? checkpoints[0] : findCheckpoint(checkpoints, wanted);
  return checkpoint ? changesSince(checkpoint) : { files: [], notes: [] };
}

/** The changes since a checkpoint; by default the whole proposal, or all since the start. Hidden files are only named. */
export async function changesOf(
  run: RunInfo,
  wanted?: string,
  alsoHidden?: (path: string) => boolean,
): Promise<Changes> {
  const [{ files, ignored = [], notes }, wasHidden] = [await allChangesOf(run, wanted), hiddenIn(run)];
  const isHidden = (path: string) => wasHidden(path) || alsoHidden?.(path);
  const shown = (changes: FileChange[]) => changes.filter(({ path }) => !isHidden(path));
  const hidden = [...files, ...ignored].filter(({ path }) => isHidden(path));
  const named = hidden.map(({ path }) => `${plainLine(path)} has changed. It is hidden, so its content is not shown.`);
  return { files: shown(files), ignored: shown(ignored), notes: [...notes, ...named] };
}
