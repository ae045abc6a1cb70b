// Keeps a run's store, on the broker's thread. A path is unsettled from a change until we have seen the state in
// which the run left it: only against that state can a later edit be told to be someone else's.
import { fstatSync, futimesSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { append } from './append.ts';
import { CloseCounter, inodeAt } from './closes.ts';
import type { Meanings } from './git/meaning.ts';
import { pauseWriters } from './pause.ts';
import { Saver } from './saver.ts';
import { describe, hashOf, inspect, isUnedited, NONE, SMALL_FILE, type State } from './state.ts';
import { type CheckpointRecord, openLog, type Store, type StoreRecord } from './store.ts';
import { contentOf, withEntry } from './tree.ts';
import { heldByRun, isOpenForWriting, processesBelow, type Writer, writersOf } from './writers.ts';

/** More than this in one call is copied on the main thread. */
const MAX_AT_ONCE = { bytes: 4 * SMALL_FILE, files: 64 };
/** A look at more files than this knows them by inode and time. */
const MAX_HASHED = { glance: 16, other: 512 };
/** But it still hashes so many whose time was set, since whatever set it may do so again after an edit. */
const MAX_HASHED_FOR_TIME = 32;
/** A descriptor that is being closed or handed on belongs to no process for a moment, but not for so long. */
const HOLDER_MS = 100;

/** The kernel's own times have nanoseconds. */
function hasSetTime({ mtime }: State): boolean {
  return `${mtime}`.endsWith('000');
}

export class Recorder {
  readonly store: Store;
  /** How many checkpoints there have been. */
  epoch = 0;
  /** With the process that last opened or held each. */
  readonly unsettled = new Map<string, number>();
  /** Copies that the main thread made for a call that is waiting. */
  readonly ready = new Map<string, State>();
  readonly closes = new CloseCounter();
  readonly saver: Saver;
  private readonly meanings: Meanings;
  private readonly log: number;
  private readonly saved = new Set<string>();
  private readonly left = new Map<string, State>();
  private readonly foreign = new Set<string>();
  /** For each file that stays open: when we last searched for its holder, and whether the run had none. */
  private readonly searched = new Map<string, { time: number; missed?: boolean }>();
  /** A file that has a name in the store for a deletion that may still fail. */
  private moving: { path: string; state: State } | undefined;
  /** The inode of each file that was last seen open, until the run next names its path. */
  private readonly seenOpen = new Map<string, string>();
  private unwritten = '';
  private isTorn = false;

  constructor(store: Store, meanings: Meanings) {
    this.store = store;
    this.meanings = meanings;
    this.log = openLog(store);
    this.saver = new Saver(store);
  }

  /** For a record that a kill may lose. It goes out with the next. */
  writeLater(record: StoreRecord): void {
    this.unwritten += `${JSON.stringify(record)}\n`;
  }

  /** Written at once, ahead of the change, so that a killed supervisor loses nothing. */
  write(record?: StoreRecord): void {
    const text = (this.isTorn ? '\n\n' : '') + this.unwritten + (record ? `${JSON.stringify(record)}\n` : '');
    this.isTorn = true;
    append(this.log, text);
    this.isTorn = false;
    this.unwritten = '';
  }

  /** The usual case for all but the first call on a file. */
  isUnderway(path: string): boolean {
    this.seenOpen.delete(path);
    return this.saved.has(path) && this.unsettled.has(path);
  }

  areSaved(paths: string[]): boolean {
    return paths.every((path) => this.saved.has(path));
  }

  /** Has the path saved at its next change, though it has been since the checkpoint. */
  saveAgain(path: string): void {
    this.saved.delete(path);
  }

  /** Sends those that are still open to the back of the queue. */
  postpone(paths: string[]): void {
    for (const path of paths) {
      const pid = this.unsettled.get(path);
      if (this.unsettled.delete(path)) this.unsettled.set(path, pid as number);
    }
  }

  noteMove(from: string, path: string): void {
    if (!this.foreign.has(from)) return;
    this.write({ t: 'foreign', path, from });
    this.foreign.add(path);
  }

  private noteForeign(path: string): void {
    this.writeLater({ t: 'foreign', path });
    this.foreign.add(path);
    this.saved.delete(path);
  }

  private inodeOf(path: string): string | undefined {
    return inodeAt(resolve(this.store.root, path));
  }

  /** Someone else has written a file, and so under each of its names. */
  private noteForeignFile(path: string, inode: string | undefined): void {
    for (const other of this.unsettled.keys())
      if (other !== path && this.inodeOf(other) === inode) this.noteForeign(other);
    this.noteForeign(path);
  }

  /** For when a path may stop naming its file. The count of its closes goes on until it is settled. */
  checkCloses(path: string, known?: string): void {
    const name = this.closes.release(path);
    const inode =
      name?.inode ?? known ?? (this.closes.isCounting && this.unsettled.has(path) ? this.inodeOf(path) : undefined);
    const balance = this.closes.balance(inode) ?? 0;
    if (balance < 0) this.noteForeignFile(path, inode);
    else if (name?.isReplaced) this.noteForeign(path);
    if (balance < 0) this.closes.stop(inode);
  }

  /** The run is about to change a path that it had finished with. Has someone else been at it? */
  reopen(path: string, pid: number): void {
    const left = this.left.get(path);
    if (!left) return;
    const isEdited = !isUnedited(left, inspect(this.store.root, path, { hashed: left.hash !== undefined }));
    const meaning = left.meaning === undefined ? undefined : this.meanings.of(path);
    // A ref that someone moved and then packed has no file, as before.
    if (
      left.meaning === undefined
        ? isEdited
        : meaning !== left.meaning && (isEdited || (meaning && left.kind === 'none'))
    )
      this.noteForeign(path);
    this.write({ t: 'again', path });
    this.unsettle(path, pid);
  }

  /** The refs that the run has changed and that have no file of their own. */
  listedRefs(): string[] {
    return [...this.left].flatMap(([path, { meaning, kind }]) =>
      meaning === undefined || kind !== 'none' ? [] : path,
    );
  }

  unsettle(path: string, pid: number): void {
    this.seenOpen.delete(path);
    this.left.delete(path);
    this.unsettled.set(path, pid);
  }

  private note(path: string, state: State, pid: number): void {
    this.ready.delete(path);
    this.write({ t: 'old', path, state: this.meanings.added(path, state) });
    this.saved.add(path);
    this.unsettled.set(path, pid);
  }

  /** Saves a path by a short way, if that gives a state. Returns whether it is saved. */
  saveBy(path: string, pid: number, way: () => State | undefined): boolean {
    this.reopen(path, pid);
    if (this.saved.has(path)) return true;
    const state = way();
    if (state?.moved) this.moving = { path, state };
    if (state) this.note(path, state, pid);
    return state !== undefined;
  }

  /** Saves the paths that are not saved yet, and returns those that are too much work for this thread. */
  save(paths: string[], pid: number): string[] {
    const budget = { ...MAX_AT_ONCE };
    for (const path of paths) this.seenOpen.delete(path);
    return paths.filter((path) => !this.saveBy(path, pid, () => this.ready.get(path) ?? this.saver.save(path, budget)));
  }

  /** For a path that the run has just removed. Returns the file's name in the store, if it was moved there with no hash. */
  settleAbsence(path: string): string | undefined {
    const moved = this.moving?.state;
    if (moved) this.saver.confirmMove(moved);
    this.moving = undefined;
    this.adopt(path, NONE);
    return moved?.hash ? undefined : moved?.blob;
  }

  /** After a deletion that failed, the file is the workspace's alone again. */
  cancelMove(): void {
    if (!this.moving) return;
    const { path, state } = this.moving;
    this.moving = undefined;
    rmSync(join(this.store.folder, state.blob as string), { force: true });
    if (this.saved.delete(path)) this.writeLater({ t: 'void', path });
  }

  /** These change though they can't be saved. There may not even be room to say so. */
  waive(paths: string[], pid: number): void {
    for (const path of paths.filter((one) => !this.saved.has(one))) {
      try {
        this.note(path, inspect(this.store.root, path, { hashed: false }), pid);
      } catch {
        this.saved.add(path);
      }
    }
  }

  /** Records the state of each path that the run no longer holds. `how` is 'last' once all its processes have ended. */
  settle(paths: string[], how: 'glance' | 'thorough' | 'last'): void {
    this.cancelMove();
    const open: string[] = [];
    const isFew = paths.length <= MAX_HASHED[how === 'glance' ? 'glance' : 'other'];
    let spare = MAX_HASHED_FOR_TIME;
    const isHashed = (state: State) => isFew || (hasSetTime(state) && spare-- > 0);
    for (const path of paths) {
      const state = this.stateOf(path, isHashed);
      if (state) this.adopt(path, state);
      else open.push(path);
    }
    for (const path of how === 'last' ? open : this.heldByOthers(open, how === 'thorough')) {
      this.adopt(path, this.stateOf(path, () => true, true) as State);
      this.noteForeign(path);
    }
    if (this.unsettled.size === 0) this.closes.stopAll();
    if (this.unwritten) this.write();
    // If the supervisor is killed, the log's time says until when an unsettled file was the run's.
    else futimesSync(this.log, new Date(), new Date());
  }

  /** Those of the open files that the run does not hold. */
  private heldByOthers(open: string[], isThorough: boolean): string[] {
    const [time, { root }] = [performance.now(), this.store];
    for (const path of open) if (!this.searched.has(path)) this.searched.set(path, { time });
    const isDue = (path: string) => time - (this.searched.get(path)?.time as number) >= HOLDER_MS;
    const due = isThorough ? open : open.filter(isDue);
    const inodes = due.map((path) => this.inodeOf(path));
    const balances = new Map(inodes.map((inode) => [inode, this.closes.balance(inode)]));
    let writers = writersOf(root, due, new Set(due.map((path) => this.unsettled.get(path) as number)));
    if (writers.size < due.length) writers = writersOf(root, due, processesBelow(process.pid));
    return due.filter((path, index) => {
      const [holder] = writers.get(path) ?? [];
      if (!holder && this.searched.get(path)?.missed) return isDue(path);
      this.searched.set(path, { time, missed: !holder });
      if (holder) this.unsettled.set(path, holder.pid);
      // There was a close for each of the run's opens, and yet it holds the file.
      if (holder && (balances.get(inodes[index]) ?? 1) < 1) {
        balances.delete(inodes[index]);
        this.closes.correct(inodes[index], 1);
        this.noteForeignFile(path, inodes[index]);
      }
      return false;
    });
  }

  /** Undefined while the file is open for writing. */
  private stateOf(path: string, isHashed: (state: State) => boolean, evenIfOpen = false): State | undefined {
    try {
      const found = withEntry(this.store.root, path, (through, stats, fd) => {
        if (!stats.isFile()) return describe(stats, fd);
        if (!evenIfOpen && isOpenForWriting(fd, this.unsettled.get(path) ?? 0)) {
          if (!this.seenOpen.has(path)) this.seenOpen.set(path, `${stats.ino}`);
          return 'open';
        }
        // The last write may have come after the first look.
        const state = describe(fstatSync(fd, { bigint: true }), fd);
        // A time that is set through another name must not look like an edit.
        if ((state.size as number) <= SMALL_FILE && (state.shared || isHashed(state)))
          state.hash = hashOf(contentOf(through));
        state.mode = Number(stats.mode) & 0o7777;
        return state;
      });
      return found === 'open' ? undefined : (found ?? NONE);
    } catch {
      return { kind: 'other' };
    }
  }

  /** Takes a state as the one that the run left. */
  private adopt(path: string, found: State): void {
    const state = this.meanings.added(path, found);
    this.checkCloses(path, state.inode ?? '');
    this.closes.stop(state.inode);
    if ((this.seenOpen.get(path) ?? state.inode) !== state.inode) this.noteForeign(path);
    this.seenOpen.delete(path);
    this.unsettled.delete(path);
    this.searched.delete(path);
    this.left.set(path, state);
    this.writeLater({ t: 'left', path, state });
  }

  /** For a file that the run still holds after a rewind, which ended the count of its closes. */
  private countAgain(path: string, writers: Writer[]): void {
    if (writers.length > 0) this.closes.watch(path, resolve(this.store.root, path), 'old', writers.length);
  }

  /** A file that is open for writing changes with no further call, so it is saved now, up to `limit` bytes. */
  checkpoint(record: CheckpointRecord, limit: number): void {
    if (this.unsettled.size > 0) this.settle([...this.unsettled.keys()], 'thorough');
    // Someone else may have moved a file that the run goes on writing.
    for (const [path, pid] of this.foreign.size > 0 ? heldByRun(this.store.root) : []) {
      this.reopen(path, pid);
      this.unsettle(path, pid);
    }
    const { writers, resume } = pauseWriters(this.store.root, [...this.unsettled.keys()]);
    try {
      this.write(record);
      this.epoch++;
      this.saved.clear();
      this.ready.clear();
      for (const [path, pid] of [...this.unsettled]) {
        this.countAgain(path, writers.get(path) ?? []);
        const isMapped = writers.get(path)?.some(({ how }) => how === 'map');
        try {
          this.saveBy(path, pid, () => this.saver.save(path, { bytes: limit, files: 1 }, isMapped));
        } catch {
          // There is no change to refuse or to ask about.
        }
        this.waive([path], pid);
      }
    } finally {
      resume();
    }
  }
}
