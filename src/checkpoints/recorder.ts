// Keeps a run's store, on the broker's thread. A path is unsettled from a change until we have seen the state in
// which the run left it: only against that state can a later edit be told to be someone else's.
import { type BigIntStats, fstatSync, futimesSync, readFileSync } from 'node:fs';
import { append } from './append.ts';
import { CloseCounter } from './closes.ts';
import { MOST_PACKED, Pack, readWhole } from './pack.ts';
import { describe, hashOf, inspect, isIdentical, isUnedited, NONE, SMALL_FILE, type State } from './state.ts';
import { type CheckpointRecord, openLog, type Store, type StoreRecord, saveFrom, toLines } from './store.ts';
import { withEntry } from './tree.ts';
import { isOpenForWriting } from './writers.ts';

/** More than this in one call is copied on the main thread. */
const MOST_BYTES = 4 * SMALL_FILE;
const MOST_FILES = 64;

export class Recorder {
  readonly store: Store;
  /** How many checkpoints there have been. */
  epoch = 0;
  /** With the process that last opened each. */
  readonly unsettled = new Map<string, number>();
  /** The unsettled paths that were there before. */
  readonly edited = new Set<string>();
  /** Copies that the main thread made, or gave up on, for a call that is waiting. */
  readonly ready = new Map<string, State>();
  readonly closes = new CloseCounter();
  private readonly log: number;
  private readonly pack: Pack;
  private readonly saved = new Set<string>();
  private readonly left = new Map<string, State>();
  private readonly foreign = new Set<string>();
  private readonly rebuilt = new Set<string>();
  /** The last copy of each large file, by inode: opening one for writing need not change it. */
  private readonly copies = new Map<string | undefined, State>();
  private isTorn = false;

  constructor(store: Store) {
    this.store = store;
    this.log = openLog(store);
    this.pack = new Pack(store.folder);
  }

  /** Written at once, ahead of the change, so that a killed supervisor loses nothing. */
  private write(record: StoreRecord | StoreRecord[]): void {
    const lines = Array.isArray(record) ? toLines(record) : `${JSON.stringify(record)}\n`;
    const text = this.isTorn ? `\n${lines}` : lines;
    this.isTorn = true;
    append(this.log, text);
    this.isTorn = false;
  }

  /** The usual case for all but the first call on a file. */
  isUnderway(path: string): boolean {
    return this.saved.has(path) && this.unsettled.has(path);
  }

  areSaved(paths: string[]): boolean {
    return paths.every((path) => this.saved.has(path));
  }

  /** Sends those that are still open to the back of the queue. */
  postpone(paths: string[]): void {
    for (const path of paths) {
      const pid = this.unsettled.get(path);
      if (this.unsettled.delete(path)) this.unsettled.set(path, pid as number);
      if (this.edited.delete(path)) this.edited.add(path);
    }
  }

  noteRebuilt(path: string): void {
    if (this.rebuilt.has(path)) return;
    this.rebuilt.add(path);
    this.write({ t: 'rebuilt', path });
  }

  noteMove(from: string, path: string): void {
    if (!this.foreign.has(from)) return;
    this.write({ t: 'foreign', path, from });
    this.foreign.add(path);
  }

  private noteForeign(path: string): void {
    this.write({ t: 'foreign', path });
    this.foreign.add(path);
    this.saved.delete(path);
  }

  /** For when a path stops naming the file whose closes are counted. */
  stopCounting(paths: string[]): void {
    for (const path of paths) if (this.closes.finish(path)) this.noteForeign(path);
  }

  /** The run is about to change a path that it had finished with. Has someone else been at it? */
  reopen(path: string, pid: number): void {
    const left = this.left.get(path);
    if (!left) return;
    if (!isUnedited(left, inspect(this.store.root, path, { hashed: left.hash !== undefined }))) this.noteForeign(path);
    this.write({ t: 'again', path });
    this.left.delete(path);
    this.unsettled.set(path, pid);
    this.edited.add(path);
  }

  private note(path: string, state: State, pid: number): void {
    this.ready.delete(path);
    if (state.blob && !state.hash) this.copies.set(state.inode, state);
    this.write({ t: 'old', path, state });
    this.saved.add(path);
    this.unsettled.set(path, pid);
    if (state.kind !== 'none') this.edited.add(path);
  }

  /** For a path where the caller has just seen nothing. */
  saveAbsence(path: string, pid: number): void {
    this.reopen(path, pid);
    if (!this.saved.has(path)) this.note(path, NONE, pid);
  }

  /** Saves the paths that are not saved yet, and returns those that are too much work for this thread. */
  save(paths: Iterable<string>, pid: number): string[] {
    const slow: string[] = [];
    let [bytes, files] = [0, 0];
    const saveIfQuick = (through: string, stats: BigIntStats, fd: number): State | 'slow' => {
      const state = describe(stats, fd);
      const copy = this.copies.get(state.inode);
      if (state.kind !== 'file') return state;
      if (copy && isIdentical(copy, state)) return copy;
      [bytes, files] = [bytes + Number(stats.size), files + 1];
      if (bytes > MOST_BYTES || files > MOST_FILES) return 'slow';
      const content = stats.size <= MOST_PACKED ? readWhole(fd) : undefined;
      return content ? this.pack.add(state, content) : saveFrom(this.store, state, through);
    };
    for (const path of paths) {
      this.reopen(path, pid);
      if (this.saved.has(path)) continue;
      const state = this.ready.get(path) ?? withEntry(this.store.root, path, saveIfQuick) ?? NONE;
      if (state === 'slow') slow.push(path);
      else this.note(path, state, pid);
    }
    return slow;
  }

  /** The user let these change though they can't be saved. There may not even be room to say so. */
  waive(paths: string[], pid: number): void {
    for (const path of paths.filter((one) => !this.saved.has(one))) {
      try {
        this.note(path, inspect(this.store.root, path, { hashed: false }), pid);
      } catch {
        this.saved.add(path);
      }
    }
  }

  /** Records the state of each path that nothing holds open for writing. Hashing is for a few files at a time. */
  settle(paths: string[], onState: (path: string, state: State) => void): void {
    const records: StoreRecord[] = [];
    for (const [index, path] of paths.entries()) {
      const state = this.finalState(path, index < 256);
      if (!state) continue;
      records.push({ t: 'left', path, state });
      this.adopt(path, state);
      onState(path, state);
    }
    if (records.length > 0) this.write(records);
    // If the supervisor is killed, the log's time says until when an unsettled file was the run's.
    else futimesSync(this.log, new Date(), new Date());
  }

  /** For a path that the run has just removed. */
  settleAbsence(path: string): void {
    this.adopt(path, NONE);
    this.write({ t: 'left', path, state: NONE });
  }

  private finalState(path: string, hashed: boolean): State | undefined {
    try {
      const found = withEntry(this.store.root, path, (through, stats, fd) => {
        if (!stats.isFile()) return describe(stats, fd);
        if (isOpenForWriting(fd, this.unsettled.get(path) ?? 0)) return 'open';
        // The last write may have come after the first look.
        const state = describe(fstatSync(fd, { bigint: true }), fd);
        if (hashed && (state.size as number) <= SMALL_FILE) state.hash = hashOf(readFileSync(through));
        return { ...state, mode: Number(stats.mode) & 0o7777 };
      });
      return found === 'open' ? undefined : (found ?? NONE);
    } catch {
      return { kind: 'other' };
    }
  }

  /** Takes a state as the one that the run left. */
  adopt(path: string, state: State): void {
    this.stopCounting([path]);
    this.unsettled.delete(path);
    this.edited.delete(path);
    this.left.set(path, state);
  }

  checkpoint(record: CheckpointRecord): void {
    this.write(record);
    this.epoch++;
    this.saved.clear();
    this.ready.clear();
    this.rebuilt.clear();
  }

  end(): void {
    this.write({ t: 'end', time: Date.now() });
  }
}
