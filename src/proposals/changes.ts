// What a run changed, whether it proposes or works in the workspace itself.
import { changesSince, rebuiltNote } from '../checkpoints/changes.ts';
import { findRebuiltFolders } from '../checkpoints/coverage.ts';
import { findCheckpoint, readCheckpoints } from '../checkpoints/history.ts';
import { whereOf } from '../checkpoints/ignore.ts';
import type { Changes } from '../checkpoints/versions.ts';
import { callRun } from '../runtime/channel.ts';
import { isLive, type RunInfo } from '../runtime/runs.ts';
import { plainLine } from '../text/plain.ts';
import { type Proposal, readProposal } from './proposal.ts';
import { scanProposal } from './scan.ts';

function proposedChanges(runId: string, proposal: Proposal): Changes {
  const rebuilt = findRebuiltFolders(whereOf(proposal.copy));
  const notes = new Set<string>();
  const files = scanProposal(runId, proposal).changes.filter(({ path, isConflict }) => {
    const folder = rebuilt.of(path, false);
    if (folder) notes.add(rebuiltNote(folder));
    else if (isConflict) notes.add(`${plainLine(path)} has changed in the workspace too, so it can't be applied.`);
    return !folder;
  });
  return { files, notes: [...notes] };
}

/** Has a live run's broker look at what the run has just written. */
export async function settleRun(run: RunInfo): Promise<void> {
  if (isLive(run)) await callRun(run, 'checkpoints.settle');
}

/** The changes since a checkpoint; by default the whole proposal, or all since the start. */
export async function changesOf(run: RunInfo, wanted?: string): Promise<Changes> {
  const proposal = wanted === undefined ? readProposal(run.id) : undefined;
  if (proposal) return proposedChanges(run.id, proposal);
  // From inside a run this is refused, and the store is only moments behind.
  await settleRun(run).catch(() => {});
  const checkpoints = readCheckpoints(run);
  const checkpoint = wanted === undefined ? checkpoints[0] : findCheckpoint(checkpoints, wanted);
  return checkpoint ? changesSince(checkpoint) : { files: [], notes: [] };
}

/** The patch for a reader, cut at about `most` characters. */
export async function diffText(run: RunInfo, most: number): Promise<string> {
  const [{ patchesOf }, { patchText }] = await Promise.all([
    import('../checkpoints/patch.ts'),
    import('../checkpoints/patch-text.ts'),
  ]);
  let text = '';
  for (const patch of patchesOf((await changesOf(run)).files)) {
    text += patchText(patch, false);
    if (text.length > most) return `${text.slice(0, most).toWellFormed()}\n[the rest is left out]\n`;
  }
  return text;
}
