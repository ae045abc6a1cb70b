// Where planguard keeps copies of workspaces' files, which may include hidden ones.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { escapeGlob } from '../policy/globs.ts';
import type { Places } from '../policy/types.ts';
import { dataHome, runsFolder, stateFolder } from '../runtime/folders.ts';
import { resolveExisting } from '../runtime/places.ts';
import { runFolder, saveFile } from '../runtime/runs.ts';

/** One file for each run whose workspace held a store, named by its id. It holds the path of the run's copy, if any. */
const MARKS = join(stateFolder, 'with-stores-v1');

export function markAsHoldingStores(runId: string, { workspace, original }: Places): void {
  mkdirSync(MARKS, { recursive: true, mode: 0o700 });
  saveFile(join(MARKS, runId), original ? workspace : '');
}

function marks(): { id: string; tree: string }[] {
  return (existsSync(MARKS) ? readdirSync(MARKS) : []).flatMap((id) => {
    try {
      const tree = readFileSync(join(MARKS, id), 'utf8');
      if (existsSync(runFolder(id)) || existsSync(tree)) return { id, tree };
      rmSync(join(MARKS, id));
    } catch {
      // Another run has removed it, or this is inside a run.
    }
    return [];
  });
}

export function findCopies(): Pick<Places, 'copies' | 'copiesOfStores'> {
  const [data, runs] = [dataHome, runsFolder].map((folder) => escapeGlob(resolveExisting(folder)));
  const savedBy = (id: string) => `${runs}/${id}/{checkpoints,applied,journal,proposal}/**`;
  return {
    copies: [`${data}/{proposals,worktrees}/**`, savedBy('*')],
    copiesOfStores: marks().flatMap(({ id, tree }) => [
      savedBy(escapeGlob(id)),
      ...(tree ? [`${escapeGlob(tree)}/**`] : []),
    ]),
  };
}
