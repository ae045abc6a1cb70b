// What rewinds and applies replaced, what a run changed of the user's edits and of files that it moved in, and what
// only a proposal's copy had.
import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fsPath } from '../linux/names.ts';
import { type RunInfo, runFolder } from '../runtime/runs.ts';
import { laterHash, restoreContent } from './content.ts';
import { checkpointsIn, readCheckpoints } from './history.ts';
import type { State } from './state.ts';
import { setModeAndOwner } from './steps.ts';
import { appendRecords, type Store } from './store.ts';
import { ancestorsOf, atName, withEntry } from './tree.ts';

export interface Kept {
  run: string;
  time: number;
  /** For people. */
  cause: string;
  store: Store;
  files: Map<string, State>;
}

export const LEFTOVERS = 'leftovers';
const EDITED = 'edited outside the run, then changed by it';
const SHARED = 'edited outside the run while it had the file open';
const ARRIVED = 'moved in by the run, then changed or removed';

/** The stores of a proposal's copy that has been removed: its `checkpoints`, and its leftovers. */
export function closedFolder(runId: string): string {
  return join(runFolder(runId), 'closed');
}

function leftoversOf({ id }: RunInfo): Kept[] {
  return checkpointsIn(join(closedFolder(id), LEFTOVERS), false).map(({ records, start, end, time, cause, store }) => {
    const saved = records.slice(start, end).flatMap((record) => (record.t === 'old' ? record : []));
    return { run: id, time, cause, store, files: new Map(saved.map(({ path, state }) => [path, state])) };
  });
}

export function keptOf(run: RunInfo): Kept[] {
  const all = leftoversOf(run);
  const closed = checkpointsIn(join(closedFolder(run.id), 'checkpoints'), false);
  const [edited, arrived] = [new Set<string>(), new Set<string>()];
  for (const { records, start, end, time, cause, store } of [...closed, ...readCheckpoints(run)]) {
    const kind = /^before (rewind|apply)$/.exec(cause)?.[1];
    const entries: Kept[] = [];
    for (const record of records.slice(start, end)) {
      const written = record.t === 'foreign' && record.state ? { path: record.path, state: record.state } : undefined;
      if (record.t === 'foreign' && record.from === undefined && !written) edited.add(record.path);
      if (record.t === 'taken' && record.path !== undefined) arrived.add(`${record.state.inode}/${record.path}`);
      const saved = record.t === 'old' ? record : written;
      if (!saved) continue;
      const { path, state } = saved;
      const wasEdited = !written && edited.delete(path);
      const hadArrived = !written && state.kind === 'file' && arrived.delete(`${state.inode}/${path}`);
      if (!(written || kind || wasEdited || hadArrived) || (!state.blob && state.kind !== 'link')) continue;
      const why = written ? SHARED : kind ? `replaced by ${kind}` : wasEdited ? EDITED : ARRIVED;
      const free = entries.find((entry) => entry.cause === why && !entry.files.has(path));
      if (free) free.files.set(path, state);
      else entries.push({ run: run.id, time, cause: why, store, files: new Map([[path, state]]) });
    }
    all.push(...entries);
  }
  return all;
}

/** Replaces nothing and follows no link below `folder`. */
export function copyOut(store: Store, given: string, state: State, folder: string): void {
  const path = given.replace(/^\//, '');
  for (const above of [...ancestorsOf(path).reverse(), ...(state.kind === 'folder' ? [path] : [])])
    if (!withEntry(folder, above, () => true)) atName(folder, above, mkdirSync);
  if (state.kind === 'folder') return;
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

/** Frees the space of files that were moved into the store. Copies share theirs with checkpoints, and stay. */
export function dropKept(store: Store, files: [string, State][]): void {
  for (const [path, { blob = '' }] of files) {
    const hash = laterHash(store.folder, blob);
    for (const name of [blob, `same-${hash}`]) rmSync(join(store.folder, name), { force: true });
    appendRecords(store, [{ t: 'dropped', path, blob }]);
  }
}
