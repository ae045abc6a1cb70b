// Reads a run's checkpoints, and what the run did to each path after one.
import { join } from 'node:path';
import { Failure } from '../runtime/failure.ts';
import { isLive, type RunInfo, runFolder } from '../runtime/runs.ts';
import { plainLine } from '../text/plain.ts';
import { isGits } from './coverage.ts';
import { gitFolderOfList } from './git/ref-names.ts';
import { type Log, readStore } from './read-log.ts';
import { isIdentical, isUnedited, type State } from './state.ts';
import type { CheckpointRecord } from './store.ts';
import { sameXattrs } from './xattrs.ts';

export const CHECKPOINTS = 'checkpoints';
/** A live supervisor marks its log more often than this while a file is unsettled. */
export const LAST_SIGN_OF_LIFE = 1000;

export interface Checkpoint extends CheckpointRecord, Log {
  number: number;
  /** The first words of its prompt. */
  label?: string;
  /** Where the records after this checkpoint begin, and where the next checkpoint is. */
  start: number;
  end: number;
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
  /** The run removed it or moved it away, whatever is there now. */
  wasRemoved?: true;
  /** In a git folder: a program that is not git changed it. */
  byOthers?: true;
  /** In a git folder: the states that were saved after `old`. */
  later?: State[];
}

/** Where the run's own changes are saved. */
export function checkpointsFolder(runId: string): string {
  return join(runFolder(runId), CHECKPOINTS);
}

/** Where the changes that `apply` made to the real workspace are saved. */
export function appliedFolder(runId: string): string {
  return join(runFolder(runId), 'applied');
}

export function checkpointsIn(folder: string, live: boolean, root?: string): Checkpoint[] {
  const found = readStore(folder, root);
  if (!found) return [];
  const { records, written } = found;
  const ended = records.findLast((record) => record.t === 'end')?.time;
  const until = ended ?? (live ? Number.POSITIVE_INFINITY : written + LAST_SIGN_OF_LIFE);
  const list: Checkpoint[] = [];
  for (const [index, record] of records.entries()) {
    const last = list.at(-1);
    if (record.t === 'checkpoint') {
      if (last) last.end = index;
      list.push({ ...record, ...found, number: 0, start: index + 1, end: records.length, paths: 0, until });
    } else if (record.t === 'label' && last) last.label = record.words;
    else if ((record.t === 'old' || record.t === 'rebuilt') && last) last.paths++;
  }
  return list;
}

/** Oldest first, numbered from 1. */
export function readCheckpoints(run: RunInfo): Checkpoint[] {
  const [own, applied] = [
    checkpointsIn(checkpointsFolder(run.id), isLive(run), run.tree ?? run.workspace),
    checkpointsIn(appliedFolder(run.id), false, run.workspace),
  ];
  const all = applied.length > 0 ? [...own, ...applied].sort((a, b) => a.time - b.time) : own;
  return all.map((checkpoint, index) => ({ ...checkpoint, number: index + 1 }));
}

export function findCheckpoint(checkpoints: Checkpoint[], wanted: string): Checkpoint {
  const found = checkpoints.findLast(({ number, name }) => name === wanted || `${number}` === wanted);
  if (found) return found;
  throw new Failure(`this run has no checkpoint "${plainLine(wanted)}". \`planguard checkpoint --list\` shows them.`);
}

export function describeCheckpoint({ number, name, cause, label }: Checkpoint): string {
  return `checkpoint ${number} (${plainLine(name ?? (label ? `${cause} "${label}"` : cause))})`;
}

export interface History {
  paths: Map<string, PathHistory>;
  /** Files that the run took away from outside the tree. */
  taken: { from: string; path?: string; state: State }[];
  /** The folders that changed, and that a store before version 3 did not save. */
  rebuilt: string[];
}

export function historySince({ records, start }: Checkpoint, end: number = records.length): History {
  const paths = new Map<string, PathHistory>();
  const [taken, rebuilt] = [[] as History['taken'], new Set<string>()];
  for (const record of records.slice(start, end)) {
    if (record.t === 'checkpoint' || record.t === 'end' || record.t === 'label') continue;
    if (record.t === 'foreign' && record.state) continue;
    if (record.t === 'taken') {
      taken.push(record);
      continue;
    }
    const history = paths.get(record.path);
    if (record.t === 'rebuilt') rebuilt.add(record.path);
    else if (!history) {
      if (record.t === 'old') paths.set(record.path, { old: record.state });
    } else if (record.t === 'removed') history.wasRemoved = true;
    else if (record.t === 'not by git') history.byOthers = true;
    else if (record.t !== 'foreign') {
      if (record.t === 'old' && isGits(record.path)) history.later = [...(history.later ?? []), record.state];
      // A rewind adds to a list of refs even if someone else has, and no broker is there to say so.
      if (
        record.t === 'old' &&
        history.left &&
        gitFolderOfList(record.path) !== undefined &&
        !isUnedited(history.left, record.state)
      )
        history.isMixed = true;
      history.left = record.t === 'left' ? record.state : undefined;
      if (history.left?.kind === 'none') history.wasRemoved = true;
    } else if (record.from !== undefined) history.isMixed ??= paths.get(record.from)?.isMixed;
    // If the run had changed nothing yet, the other's edit is where its changes start.
    else if (saysTheSame(history)) paths.delete(record.path);
    else history.isMixed = true;
  }
  return { paths, taken, rebuilt: [...rebuilt].sort() };
}

function saysTheSame(history: PathHistory): boolean {
  const { old, left, isMixed } = history;
  return old.meaning === undefined ? isUnchanged(history) : !isMixed && old.meaning === left?.meaning;
}

/** Whether the run left the path as it found it. */
export function isUnchanged({ old, left, isMixed }: PathHistory): boolean {
  return !isMixed && left !== undefined && isIdentical(old, left) && sameXattrs(old, left);
}
