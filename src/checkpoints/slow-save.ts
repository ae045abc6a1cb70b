// Saves on the main thread what is too much for the broker's, and asks the user about what can't be saved.
import { randomUUID } from 'node:crypto';
import { constants, fstatSync, rmSync, statfsSync } from 'node:fs';
import { chmod, copyFile } from 'node:fs/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { close, pathThrough } from '../linux/files.ts';
import { codeOf, messageOf } from '../runtime/failure.ts';
import type { Ui } from '../runtime/ui.ts';
import { plainLine } from '../text/plain.ts';
import { LIMIT_VARIABLE, MEBIBYTE } from './limit.ts';
import { describe, inspect, SMALL_FILE, type State } from './state.ts';
import { blobFile, capture, type Store } from './store.ts';
import { openEntry } from './tree.ts';

/** Room that a copy leaves on the disk for the change itself. */
const RESERVE = 16 * MEBIBYTE;

export interface SaveRequest {
  paths: string[];
  /** Why the broker's thread could not save them. */
  problem?: string;
  /** The files are open already, so there is no change to ask about. */
  unstoppable?: true;
}

export type SaveResult = { states: [string, State][] } | { waived: true } | { refused: string };

async function copy(store: Store, path: string): Promise<State> {
  const fd = openEntry(store.root, path);
  if (fd === undefined) return capture(store, path);
  try {
    const state = { ...describe(fstatSync(fd, { bigint: true }), fd), blob: randomUUID() };
    if ((state.size ?? 0) <= SMALL_FILE || !((state.mode as number) & 0o400)) return capture(store, path);
    const file = blobFile(store, state);
    await copyFile(pathThrough(fd), file, constants.COPYFILE_FICLONE);
    await chmod(file, 0o600);
    return state;
  } finally {
    close(fd);
  }
}

async function copyAll(store: Store, paths: string[], limit: number): Promise<[string, State][]> {
  const bytes = paths.reduce((sum, path) => sum + (inspect(store.root, path, { hashed: false }).size ?? 0), 0);
  if (bytes > limit) {
    const sizes = `${Math.ceil(bytes / MEBIBYTE)} MiB is over the limit of ${limit / MEBIBYTE} MiB`;
    throw new Error(`${sizes}, which ${LIMIT_VARIABLE} sets`);
  }
  const { bavail, bsize } = statfsSync(store.folder);
  if (bytes + RESERVE > bavail * bsize) throw new Error('ENOSPC');
  const states: [string, State][] = [];
  try {
    for (const path of paths) if (states.push([path, await copy(store, path)]) % 64 === 0) await nextTurn();
  } catch (error) {
    for (const [, state] of states) rmSync(blobFile(store, state), { force: true });
    throw error;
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

  return async ({ paths, problem, unstoppable }) => {
    try {
      if (problem) throw new Error(problem);
      return { states: await copyAll(store, paths, limit) };
    } catch (error) {
      return unstoppable || isAlwaysWaived ? { waived: true } : ask(paths, codeOf(error) ?? messageOf(error));
    }
  };
}
