// Saves on the main thread what is too much for the broker's, and asks the user about what can't be saved.
import { type BigIntStats, closeSync, fstatSync, openSync, statfsSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { MEBIBYTE } from '../audit/retention.ts';
import { codeOf, messageOf } from '../runtime/failure.ts';
import type { Ui } from '../runtime/ui.ts';
import { plainLine } from '../text/plain.ts';
import { saveChunks } from './chunk-tree.ts';
import { LIMIT_VARIABLE } from './limit.ts';
import { bytesOnDisk } from './saver.ts';
import { describe, SMALL_FILE, type State } from './state.ts';
import { capture, type Store } from './store.ts';
import { withEntry } from './tree.ts';

/** Room that a copy leaves on the disk for the change itself. */
const RESERVE = 16 * MEBIBYTE;

export interface SaveRequest {
  paths: string[];
  /** Why the broker's thread could not save them. */
  problem?: string;
}

export type SaveResult = { states: [string, State][] } | { waived: true } | { refused: string };

/** Lets the terminal and the rest of the main thread go on meanwhile. */
export async function inTurns<Result>(
  work: Generator<void, Result>,
  isOver = () => false,
): Promise<Result | undefined> {
  for (let steps = 1; !isOver(); steps++) {
    const step = work.next();
    if (step.done) return step.value;
    if (steps % 64 === 0) await nextTurn();
  }
  work.return(undefined as Result);
  return undefined;
}

function* copy(store: Store, path: string): Generator<void, State> {
  const fd = withEntry(store.root, path, (through, stats) =>
    stats.isFile() && stats.size > SMALL_FILE && stats.mode & 0o400n ? openSync(through, 'r') : undefined,
  );
  if (fd === undefined) return capture(store, path);
  try {
    return yield* saveChunks(store, path, describe(fstatSync(fd, { bigint: true }), fd), fd);
  } finally {
    closeSync(fd);
  }
}

async function copyAll(store: Store, paths: string[], limit: number): Promise<[string, State][]> {
  const sizeOf = (_: string, stats: BigIntStats) => (stats.isFile() ? bytesOnDisk(stats) : 0);
  const bytes = paths.reduce((sum, path) => sum + (withEntry(store.root, path, sizeOf) ?? 0), 0);
  if (bytes > limit) {
    const sizes = `${Math.ceil(bytes / MEBIBYTE)} MiB is over the limit of ${limit / MEBIBYTE} MiB`;
    throw new Error(`${sizes}, which ${LIMIT_VARIABLE} sets`);
  }
  const { bavail, bsize } = statfsSync(store.folder);
  if (bytes + RESERVE > bavail * bsize) throw new Error('ENOSPC');
  const states: [string, State][] = [];
  for (const path of paths) {
    if (states.push([path, (await inTurns(copy(store, path))) as State]) % 64 === 0) await nextTurn();
  }
  return states;
}

export function createSlowSaver(store: Store, ui: Ui, limit: number): (request: SaveRequest) => Promise<SaveResult> {
  let isAlwaysWaived = false;

  async function ask(paths: string[], problem: string): Promise<SaveResult> {
    const what = plainLine(paths[0] ?? '') + (paths.length > 1 ? ` and ${paths.length - 1} more` : '');
    const why = problem === 'ENOSPC' || problem === 'EDQUOT' ? `the disk of ${store.folder} is full` : problem;
    const answer = await ui.choose({
      title: `Change ${what} with no way back?`,
      body: [`The old state can't be saved: ${why}.`, 'A rewind will not restore it.'],
      choices: [
        { id: 'refuse', key: 'n', label: 'No, refuse the change' },
        { id: 'once', key: 'y', label: 'Yes, go ahead' },
        { id: 'always', key: 'r', label: "Yes, and don't ask again in this run" },
      ],
    });
    isAlwaysWaived ||= answer === 'always';
    if (answer === 'once' || answer === 'always') return { waived: true };
    return { refused: `the old state of ${what} can't be saved for a rewind: ${why}` };
  }

  return async ({ paths, problem }) => {
    try {
      if (problem) throw new Error(problem);
      return { states: await copyAll(store, paths, limit) };
    } catch (error) {
      return isAlwaysWaived ? { waived: true } : ask(paths, codeOf(error) ?? messageOf(error));
    }
  };
}
