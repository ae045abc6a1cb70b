// The saved past of one tree: a log of JSON lines, only ever appended to, and the saved contents.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { must, NR, syscall } from '../linux/system.ts';
import { Failure } from '../runtime/failure.ts';
import { saveChunks } from './chunk-tree.ts';
import { MAX_PACKED, Pack } from './pack.ts';
import { describe, hashOf, NONE, SMALL_FILE, type State } from './state.ts';
import { contentOf, withEntry } from './tree.ts';

/** Of the log, and of a transaction's journal. Version 1 has no packs, and 2 no chunks, moved files or attributes. */
export const VERSION = 3;
/** For more files, flushing the whole filesystem is quicker. */
const MAX_FLUSHED_SINGLY = 200;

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
  /** Before a rewind: the number of the checkpoint that it went to. */
  target?: number;
}

export type StoreRecord =
  | CheckpointRecord
  /** The state before the run's first change since the checkpoint. A file with no blob could not be saved. */
  | { t: 'old'; path: string; state: State }
  /** The change that the path's last `old` announced was not made. */
  | { t: 'void'; path: string }
  /** The state in which the run left the path. It holds until the next `old` or `again`. */
  | { t: 'left'; path: string; state: State }
  | { t: 'again'; path: string }
  /** The run removed the path or moved it away, whatever is there now. */
  | { t: 'removed'; path: string }
  /** A program that is not git changed a file of a git folder. */
  | { t: 'not by git'; path: string }
  /** Someone else edited the path, or the run moved a file that they had edited here `from` another. */
  | { t: 'foreign'; path: string; from?: string; state?: undefined }
  /** What someone else left in a file that the run had open, and whose last known name is `path`. */
  | { t: 'foreign'; path: string; from?: undefined; state: State }
  /** The run took a file away `from` outside the tree. If we saw where to, it came to `path`, in this state. */
  | { t: 'taken'; from: string; path?: string; state: State }
  /** The first words of the prompt at the last checkpoint. */
  | { t: 'label'; words: string }
  /** The user had this moved file deleted. */
  | { t: 'dropped'; path: string; blob: string }
  /** Before version 3: the run changed a folder that was not saved. */
  | { t: 'rebuilt'; path: string }
  | { t: 'end'; time: number };

export function logOf(store: Pick<Store, 'folder'>): string {
  return join(store.folder, 'log.jsonl');
}

export function toLines(records: object[]): string {
  return records.map((record) => `${JSON.stringify(record)}\n`).join('');
}

/** Opens the log for appending, and makes the store if it is new. */
export function openLog(store: Store): number {
  fs.mkdirSync(store.folder, { recursive: true, mode: 0o700 });
  const fd = fs.openSync(logOf(store), 'a', 0o600);
  // A blank line follows a record that a kill or a full disk may have cut short.
  fs.writeFileSync(fd, fs.fstatSync(fd).size === 0 ? toLines([{ v: VERSION, root: store.root }]) : '\n\n');
  return fd;
}

export function appendRecords(store: Store, records: StoreRecord[]): void {
  const fd = openLog(store);
  try {
    fs.writeFileSync(fd, toLines(records));
  } finally {
    fs.closeSync(fd);
  }
}

/** Waits until files of a folder, and their names, are on the disk. */
export function flush(folder: string, names: Iterable<string> = []): void {
  const all = new Set([...names, '.']);
  const isMany = all.size > MAX_FLUSHED_SINGLY;
  for (const name of isMany ? ['.'] : all) {
    const fd = fs.openSync(join(folder, name), 'r');
    try {
      if (isMany) must(syscall(NR.syncfs, fd), 'flushing');
      else fs.fsyncSync(fd);
    } finally {
      fs.closeSync(fd);
    }
  }
}

export function checkVersion(found: number, file: string): void {
  if (found > VERSION) throw new Failure(`${file} was written by a newer planguard. Upgrade planguard to use it.`);
}

export function savePacked(pack: Pack, state: State, content: Buffer, hash = hashOf(content)): State {
  const piece = pack.add(content, hash);
  state.size = content.length;
  state.hash = hash;
  state.blob = piece[0];
  state.offset = piece[1];
  return state;
}

const packs = new WeakMap<Store, Pack>();

export function saveContent(store: Store, state: State, content: Buffer): State {
  const pack = packs.get(store) ?? new Pack(store.folder);
  packs.set(store, pack);
  try {
    return savePacked(pack, { ...state, tree: undefined, moved: undefined }, content);
  } finally {
    pack.close();
  }
}

/** Saves the content of a regular file, which `through` names. */
export function saveFrom(store: Store, path: string, state: State, through: string): State {
  if ((state.size as number) <= MAX_PACKED) return saveContent(store, state, contentOf(through));
  const fd = fs.openSync(through, 'r');
  try {
    const saving = saveChunks(store, path, state, fd);
    let step = saving.next();
    while (!step.done) step = saving.next();
    return (state.size as number) <= SMALL_FILE ? { ...step.value, hash: hashOf(contentOf(through)) } : step.value;
  } finally {
    fs.closeSync(fd);
  }
}

/** Saves what is at a path, by default of the store's own tree. */
export function capture(store: Store, path: string, root: string = store.root): State {
  const found = withEntry(root, path, (through, stats, fd) =>
    stats.isFile() ? saveFrom(store, path, describe(stats, fd), through) : describe(stats, fd),
  );
  return found ?? NONE;
}
