// What rewinds and applies replaced, and the user's edits that a run then wrote over.
import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { fsPath } from '../linux/names.ts';
import type { RunInfo } from '../runtime/runs.ts';
import { restoreContent } from './content.ts';
import { readCheckpoints } from './history.ts';
import type { State } from './state.ts';
import { setModeAndOwner } from './steps.ts';
import type { Store } from './store.ts';
import { ancestorsOf, atName, withEntry } from './tree.ts';

export interface Kept {
  run: string;
  time: number;
  /** For people. */
  cause: string;
  store: Store;
  files: Map<string, State>;
}

/** Oldest first. */
export function keptOf(run: RunInfo): Kept[] {
  const all: Kept[] = [];
  const edited = new Set<string>();
  for (const { records, start, end, time, cause, store } of readCheckpoints(run)) {
    const kind = /^before (rewind|apply)$/.exec(cause)?.[1];
    const why = kind ? `replaced by ${kind}` : 'edited outside the run, then changed by it';
    const sets: Map<string, State>[] = [];
    for (const record of records.slice(start, end)) {
      if (record.t === 'foreign' && record.from === undefined) edited.add(record.path);
      if (record.t !== 'old' || !(edited.delete(record.path) || kind)) continue;
      if (!record.state.blob && record.state.kind !== 'link') continue;
      const free = sets.find((files) => !files.has(record.path));
      if (!free?.set(record.path, record.state)) sets.push(new Map([[record.path, record.state]]));
    }
    all.push(...sets.map((files) => ({ run: run.id, time, cause: why, store, files })));
  }
  return all;
}

/** Replaces nothing and follows no link below `folder`. */
export function copyOut(store: Store, given: string, state: State, folder: string): void {
  const path = given.replace(/^\//, '');
  for (const above of ancestorsOf(path).reverse())
    if (!withEntry(folder, above, () => true)) atName(folder, above, mkdirSync);
  atName(folder, path, (location) => {
    if (state.kind === 'link') return symlinkSync(fsPath(state.target as string), location);
    try {
      restoreContent(store, state, location);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') rmSync(location, { force: true });
      throw error;
    }
  });
  setModeAndOwner(folder, path, state);
}
