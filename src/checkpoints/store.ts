// The saved past of one tree: a log of JSON lines, only ever appended to, and the saved contents.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { codeOf, Failure } from '../runtime/failure.ts';
import { readPacked } from './pack.ts';
import { describe, hashOf, isIdentical, NONE, SMALL_FILE, type State, sameBytes, sameShape } from './state.ts';
import { withEntry } from './tree.ts';

/** Of the log, and of a transaction's journal. Version 1 has no pack. */
export const VERSION = 2;

export interface Store {
  folder: string;
  /** The tree whose past it holds. */
  root: string;
}

export interface CheckpointRecord {
  t: 'checkpoint';
  time: number;
  /** Why it was taken, for people. */
  cause: string;
  name?: string;
}

export type StoreRecord =
  | CheckpointRecord
  /** The state before the run's first change since the checkpoint. A file with no blob could not be saved. */
  | { t: 'old'; path: string; state: State }
  /** The state in which the run left the path. It holds until the next `old` or `again`. */
  | { t: 'left'; path: string; state: State }
  | { t: 'again'; path: string }
  /** Someone else edited the path, or the run moved a file that they had edited here `from` another. */
  | { t: 'foreign'; path: string; from?: string }
  /** The run changed a folder that is not saved. */
  | { t: 'rebuilt'; path: string }
  | { t: 'end'; time: number };

export function logOf(store: Pick<Store, 'folder'>): string {
  return join(store.folder, 'log.jsonl');
}

export function blobFile(store: Store, state: State): string {
  return join(store.folder, state.blob ?? 'unsaved');
}

export function toLines(records: object[]): string {
  return records.map((record) => `${JSON.stringify(record)}\n`).join('');
}

/** Opens the log for appending, and makes the store if it is new. */
export function openLog(store: Store): number {
  fs.mkdirSync(store.folder, { recursive: true, mode: 0o700 });
  const fd = fs.openSync(logOf(store), 'a', 0o600);
  // The blank line ends a record that a kill cut short.
  fs.writeFileSync(fd, fs.fstatSync(fd).size === 0 ? toLines([{ v: VERSION, root: store.root }]) : '\n');
  return fd;
}

export function checkVersion(found: unknown, file: string): void {
  if (found !== 1 && found !== VERSION)
    throw new Failure(`${file} was written by a newer planguard. Upgrade planguard to use it.`);
}

export function readStore(folder: string): { store: Store; records: StoreRecord[]; written: number } | undefined {
  const file = logOf({ folder });
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (!stats) return undefined;
  const bytes = fs.readFileSync(file);
  const records = [];
  for (let at = 0, end = bytes.indexOf(10); end >= 0; at = end + 1, end = bytes.indexOf(10, at)) {
    try {
      if (end > at) records.push(JSON.parse(bytes.toString('utf8', at, end)));
    } catch {
      // Cut short by a kill or a full disk, so the change that it announced was never made.
    }
  }
  const header = records.shift();
  if (!header) return undefined;
  checkVersion(header.v, file);
  return { store: { folder, root: header.root }, records, written: stats.mtimeMs };
}

/** Gives the state a new blob, and has `write` make its file. */
function addBlob(store: Store, state: State, write: (file: string) => void): State {
  const saved = { ...state, blob: crypto.randomUUID() };
  try {
    write(blobFile(store, saved));
    fs.chmodSync(blobFile(store, saved), 0o600);
  } catch (error) {
    fs.rmSync(blobFile(store, saved), { force: true });
    throw error;
  }
  return saved;
}

export function saveContent(store: Store, state: State, content: Buffer): State {
  const hash = content.length <= SMALL_FILE ? hashOf(content) : undefined;
  return addBlob(store, { ...state, size: content.length, hash }, (file) => fs.writeFileSync(file, content));
}

/** Saves the content of a regular file, which `through` names. */
export function saveFrom(store: Store, state: State, through: string): State {
  if ((state.size as number) <= SMALL_FILE) return saveContent(store, state, fs.readFileSync(through));
  return addBlob(store, state, (file) => fs.copyFileSync(through, file, fs.constants.COPYFILE_FICLONE));
}

/** Makes a new file with the saved content. */
export function restoreContent(store: Store, state: State, location: string): void {
  const packed = readPacked(store.folder, state);
  if (packed) fs.writeFileSync(location, packed, { flag: 'wx', mode: 0o600 });
  else fs.copyFileSync(blobFile(store, state), location, fs.constants.COPYFILE_EXCL | fs.constants.COPYFILE_FICLONE);
}

/** Saves what is at a path, by default of the store's own tree. */
export function capture(store: Store, path: string, root: string = store.root): State {
  const found = withEntry(root, path, (through, stats, fd) =>
    stats.isFile() ? saveFrom(store, describe(stats, fd), through) : describe(stats, fd),
  );
  return found ?? NONE;
}

/** Whether a path, whose state is `now`, holds just what was saved. */
export function holds(store: Store, path: string, now: State, saved: State, root: string = store.root): boolean {
  if (isIdentical(now, saved)) return true;
  if (!sameShape(now, saved) || !saved.blob || (now.hash && saved.hash)) return false;
  const isSame = (file: string) =>
    saved.hash ? hashOf(fs.readFileSync(file)) === saved.hash : sameBytes(file, blobFile(store, saved));
  try {
    return withEntry(root, path, (file, stats) => stats.isFile() && isSame(file)) ?? false;
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return false;
    throw error;
  }
}
