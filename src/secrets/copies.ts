// Where planguard keeps copies of workspaces' files. Any run may have saved a hidden file there, also a later one.
import { escapeGlob } from '../policy/globs.ts';
import { folderOf } from '../policy/paths.ts';
import { fixedPartOf } from '../policy/rule-paths.ts';
import type { Copies, Store } from '../policy/types.ts';
import { dataHome, runsFolder } from '../runtime/folders.ts';
import { resolveExisting } from '../runtime/places.ts';
import { statusOf } from '../runtime/real-place.ts';

const SAVED = 'checkpoints,applied,closed,journal,proposal,evicted,not-accepted';

/** A worktree holds only what git tracks, so it can hold a store only if one lies in a repository. */
function isAnyInRepository(stores: Store[]): boolean {
  const folders = new Set<string>();
  for (const place of stores.flatMap(({ hidden }) => hidden.map(fixedPartOf)))
    for (let folder = folderOf(place); !folders.has(folder); folder = folderOf(folder)) folders.add(folder);
  return [...folders].some((folder) => statusOf(`${folder}/.git`));
}

export function findCopies(stores: Store[]): Copies {
  const [data, runs] = [dataHome, runsFolder].map((folder) => escapeGlob(resolveExisting(folder)));
  const worktrees = `${data}/worktrees/**`;
  return {
    hidden: [`${runs}/*/{${SAVED}}/**`, `${data}/proposals/**`, ...(isAnyInRepository(stores) ? [worktrees] : [])],
    underRules: [worktrees],
  };
}
