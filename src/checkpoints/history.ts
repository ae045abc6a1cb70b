// Reads a run's checkpoints, and what the run did to each path after one.
import { join } from 'node:path';
import { Failure } from '../runtime/failure.ts';
import { isLive, type RunInfo, runFolder } from '../runtime/runs.ts';
import { plainLine } from '../text/plain.ts';
import { isIdentical, type State } from './state.ts';
import { type CheckpointRecord, readStore, type Store, type StoreRecord } from './store.ts';

/** A live supervisor marks its log more often than this while a file is unsettled. */
const LAST_SIGN_OF_LIFE = 1000;

export interface Checkpoint extends CheckpointRecord {
  number: number;
  store: Store;
  /** The store's records, and where those after this checkpoint begin. */
  records: StoreRecord[];
  start: number;
  /** How many paths were saved before the next checkpoint. */
  paths: number;
  /** Until when a change to an unsettled path was the run's. */
  until: number;
}

export interface PathHistory {
  old: State;
  /** Undefined if the run may still be writing, or ended before we looked. */
  left?: State;
  /** Someone else edited it between two of the run's changes. */
  isMixed?: true;
}

/** Where the run's own changes are saved. */
export function checkpointsFolder(runId: string): string {
  return join(runFolder(runId), 'checkpoints');
}

/** Where the changes that `apply` made to the real workspace are saved. */
export function appliedFolder(runId: string): string {
  return join(runFolder(runId), 'applied');
}

export function checkpointsIn(folder: string, live: boolean): Checkpoint[] {
  const found = readStore(folder);
  if (!found) return [];
  const { store, records, written } = found;
  const ended = records.findLast((record) => record.t === 'end')?.time;
  const until = ended ?? (live ? Number.POSITIVE_INFINITY : written + LAST_SIGN_OF_LIFE);
  const list: Checkpoint[] = [];
  for (const [index, record] of records.entries()) {
    const last = list.at(-1);
    if (record.t === 'checkpoint')
      list.push({ ...record, number: 0, store, records, start: index + 1, paths: 0, until });
    else if ((record.t === 'old' || record.t === 'rebuilt') && last) last.paths++;
  }
  return list;
}

/** Oldest first, numbered from 1. */
export function readCheckpoints(run: RunInfo): Checkpoint[] {
  const [own, applied] = [
    checkpointsIn(checkpointsFolder(run.id), isLive(run)),
    checkpointsIn(appliedFolder(run.id), false),
  ];
  const all = applied.length > 0 ? [...own, ...applied].sort((a, b) => a.time - b.time) : own;
  return all.map((checkpoint, index) => ({ ...checkpoint, number: index + 1 }));
}

export function findCheckpoint(checkpoints: Checkpoint[], wanted: string): Checkpoint {
  const found = checkpoints.findLast(({ number, name }) => name === wanted || `${number}` === wanted);
  if (found) return found;
  throw new Failure(`this run has no checkpoint "${plainLine(wanted)}". \`planguard checkpoint --list\` shows them.`);
}

export function describeCheckpoint({ number, name, cause }: Checkpoint): string {
  return `checkpoint ${number} (${plainLine(name ?? cause)})`;
}

export function historySince({ records, start }: Checkpoint): { paths: Map<string, PathHistory>; rebuilt: string[] } {
  const paths = new Map<string, PathHistory>();
  const rebuilt = new Set<string>();
  for (const record of records.slice(start)) {
    if (record.t === 'checkpoint' || record.t === 'end') continue;
    const history = paths.get(record.path);
    if (record.t === 'rebuilt') rebuilt.add(record.path);
    else if (!history) {
      if (record.t === 'old') paths.set(record.path, { old: record.state });
    } else if (record.t !== 'foreign') history.left = record.t === 'left' ? record.state : undefined;
    else if (record.from !== undefined) history.isMixed ??= paths.get(record.from)?.isMixed;
    // If the run had changed nothing yet, the other's edit is where its changes start.
    else if (history.left && !history.isMixed && isIdentical(history.old, history.left)) paths.delete(record.path);
    else history.isMixed = true;
  }
  return { paths, rebuilt: [...rebuilt].sort() };
}
