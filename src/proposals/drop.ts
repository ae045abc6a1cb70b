import { chmodSync, existsSync, readdirSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { walk, withEntry } from '../checkpoints/tree.ts';
import { codeOf, Failure } from '../runtime/failure.ts';
import { runsFolder } from '../runtime/folders.ts';
import { isLive, readRunInfo } from '../runtime/runs.ts';
import { closeCheckpoints } from './leftovers.ts';
import { type Proposal, readRecord, recordFolder, saveProposal } from './proposal.ts';

function removeTree(folder: string): void {
  const remove = () => rmSync(folder, { recursive: true, force: true });
  try {
    remove();
  } catch {
    walk(folder, '', (path, stats) => {
      if (stats.isDirectory())
        withEntry(folder, path, (through, now) => now.isDirectory() && chmodSync(through, 0o700));
      return true;
    });
    remove();
  }
}

/** Removes the copy and the record. Keep its leftovers first. */
export function dropProposal(runId: string, proposal: Proposal): void {
  if (proposal.isWhole) saveProposal(runId, { ...proposal, isWhole: false });
  const folder = dirname(proposal.copy);
  for (const id of [runId, proposal.id]) closeCheckpoints(id);
  try {
    if (existsSync(folder)) removeTree(folder);
  } catch (error) {
    throw new Failure(`can't remove all of the copy (${codeOf(error)}). Remove ${folder} yourself.`);
  } finally {
    rmSync(recordFolder(runId), { recursive: true, force: true });
  }
}

/** Removes the copies that an interrupted start or removal left half done. */
export function sweepProposals(): void {
  for (const id of readdirSync(runsFolder)) {
    try {
      const proposal = readRecord(id);
      const run = proposal && !proposal.isWhole && readRunInfo(id);
      if (run && !isLive(run)) dropProposal(id, proposal);
    } catch {
      // Another run's leftovers are no reason to stop this one.
    }
  }
}
