// Keeps a run's store, on the broker's thread. A path is unsettled from a change until we have the state in which the
// run left it: only against that state can a later edit be told to be someone else's. Meanwhile either its file is
// watched, or the call changes no content, and the path must still hold what it held before.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Change } from '../broker/plugin.ts';
import { AT_FDCWD, type FileStatus, statusAt } from '../linux/files.ts';
import type { Meanings } from './git/meaning.ts';
import { LogWriter } from './log-writer.ts';
import { Outsiders } from './outsiders.ts';
import { pauseWriters } from './pause.ts';
import { inspectPlain } from './plain-file.ts';
import type { Move } from './reach.ts';
import { isCalm, Saver } from './saver.ts';
import { type Sighting, sight } from './sighting.ts';
import { inspect, isAsLeft, isIdentical, isUnedited, NONE, SMALL_FILE, type State } from './state.ts';
import type { CheckpointRecord, Store } from './store.ts';
import { childOf } from './tree.ts';
import { type Watched, Watches } from './watches.ts';
import { heldByRun, isHeldBy } from './writers.ts';
import { tagsOf } from './xattrs.ts';

/** More than this in one call is copied on the main thread. */
const MAX_AT_ONCE = { bytes: 4 * SMALL_FILE, files: 64 };

interface Unsettled {
  /** The process that last changed or held it. */
  pid: number;
  /** The file that it must name, or else the state that it must have. With neither, it may hold anything. */
  file?: Watched;
  was?: State;
  /** The last look found it open, though the run has closed it. */
  isOverdue?: boolean;
}

/** `last` is for when all the run's processes have ended. */
type How = 'glance' | 'thorough' | 'last';

export class Recorder {
  readonly store: Store;
  /** How many checkpoints there have been. */
  epoch = 0;
  readonly unsettled = new Map<string, Unsettled>();
  /** Copies that the main thread made for a call that is waiting. */
  readonly ready = new Map<string, State>();
  readonly watches: Watches;
  readonly outsiders: Outsiders;
  readonly saver: Saver;
  readonly log: LogWriter;
  private readonly meanings: Meanings;
  private readonly saved = new Set<string>();
  private readonly left = new Map<string, State>();
  private readonly foreign = new Set<string>();
  /** The paths that the present call has unsettled, and the file that it opens. */
  private touched: string[] = [];
  private opening: Watched | undefined;
  /** A file that has a name in the store for a deletion that may still fail. */
  private moving: { path: string; state: State } | undefined;

  constructor(store: Store, meanings: Meanings, onWatchLimit: () => void) {
    this.store = store;
    this.meanings = meanings;
    this.log = new LogWriter(store);
    this.saver = new Saver(store);
    this.watches = new Watches(onWatchLimit);
    this.outsiders = new Outsiders(store.root, this.watches, this.saver, {
      edited: ({ names }) => {
        for (const path of names) this.noteForeign(path);
        this.log.tryToFlush();
      },
      saved: ({ path }, state) => {
        this.log.writeLater({ t: 'foreign', path, state });
        this.log.tryToFlush();
      },
    });
  }

  private absolute(path: string): string {
    return path.startsWith('/') ? path : childOf(this.store.root, path);
  }

  /** The usual case for all but the first call on a file. */
  isUnderway(path: string): boolean {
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
      const entry = this.unsettled.get(path);
      if (entry && this.unsettled.delete(path)) this.unsettled.set(path, entry);
    }
  }

  noteMove({ from, to: path }: Move): void {
    if (from === undefined || path === undefined || !this.foreign.has(from)) return;
    this.log.write({ t: 'foreign', path, from });
    this.foreign.add(path);
  }

  private noteForeign(path: string): void {
    this.log.writeLater({ t: 'foreign', path });
    this.foreign.add(path);
    this.saved.delete(path);
  }

  private tie(path: string, entry: Unsettled, file: Watched | undefined): void {
    const earlier = entry.file;
    if (file && !file.names.has(path)) this.watches.place(file, this.absolute(path));
    if (file) file.path = path;
    if (file) entry.was = undefined;
    entry.file = file;
    file?.names.add(path);
    if (earlier && earlier !== file && earlier.names.delete(path)) this.outsiders.release(earlier);
  }

  /** Before a call on a path that may be unsettled, and that holds `status` now. Has someone else been at it? */
  check(path: string | undefined, status: FileStatus | undefined, mayDestroy: boolean): void {
    const entry = path === undefined ? undefined : this.unsettled.get(path);
    if (mayDestroy && (entry?.file || this.watches.of(status))) this.outsiders.catchUp();
    const file = this.watches.of(status);
    if (file && mayDestroy) this.outsiders.checkBeforeChange(file);
    if (entry?.file && (entry.file !== file || !file.hasMode(status?.mode))) this.settle([path as string], 'glance');
  }

  /** The same for paths that the call does not name. */
  checkAll(paths: string[]): void {
    for (const path of paths)
      if (this.unsettled.get(path)?.file) this.check(path, statusAt(AT_FDCWD, this.absolute(path)), true);
  }

  /** Before the file is saved, so that no edit falls between the two. */
  willOpen(path: string, absolute: string, status: FileStatus, pid: number): void {
    this.opening = this.watches.of(status) ?? this.outsiders.watch(path, absolute, status, pid);
  }

  /** For a file that the broker has just made, and has not yet handed over. */
  created(absolute: string, fd: number): Watched | undefined {
    const status = statusAt(fd);
    const file = status && this.watches.add(absolute, status);
    if (file) file.tags = '';
    this.opening = file;
    return file;
  }

  /** The run is about to change a path that it had finished with. Has someone else been at it? */
  reopen(path: string, pid: number): void {
    const left = this.left.get(path);
    if (!left) return;
    const hashed = left.hash !== undefined;
    const isPlain = left.kind === 'file' || left.kind === 'none';
    const now = (isPlain && inspectPlain(this.absolute(path), hashed)) || inspect(this.store.root, path, { hashed });
    const isEdited = !isAsLeft(left, now);
    const meaning = left.meaning === undefined ? undefined : this.meanings.of(path);
    // A ref that someone moved and then packed has no file, as before.
    if (
      left.meaning === undefined
        ? isEdited
        : meaning !== left.meaning && (isEdited || (meaning && left.kind === 'none'))
    )
      this.noteForeign(path);
    this.log.write({ t: 'again', path });
    this.unsettle(path, pid, now);
  }

  /** The refs that the run has changed and that have no file of their own. */
  listedRefs(): string[] {
    return [...this.left].flatMap(([path, { meaning, kind }]) =>
      meaning === undefined || kind !== 'none' ? [] : path,
    );
  }

  unsettle(path: string, pid: number, was?: State): void {
    this.left.delete(path);
    const entry = this.unsettled.get(path);
    if (entry) entry.pid = pid || entry.pid;
    else this.unsettled.set(path, { pid, was });
    this.touched.push(path);
  }

  /** For paths that planguard itself writes. */
  expectAnything(paths: string[]): void {
    for (const path of paths) {
      this.unsettle(path, 0);
      const entry = this.unsettled.get(path) as Unsettled;
      entry.was = undefined;
      this.tie(path, entry, undefined);
    }
  }

  /** Passes over what planguard itself has done to the files at these paths. */
  excuse(paths: string[]): void {
    const watched = (path: string) => this.watches.of(statusAt(AT_FDCWD, this.absolute(path))) ?? [];
    const files = this.watches.size > 0 ? paths.flatMap(watched) : [];
    for (const file of files) [file.mode, file.tags] = [undefined, undefined];
    this.outsiders.excuse(files);
    this.expectAnything(paths);
  }

  private note(path: string, state: State, pid: number): void {
    this.ready.delete(path);
    this.log.write({ t: 'old', path, state: this.meanings.added(path, state) });
    this.saved.add(path);
    this.unsettle(path, pid, state);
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

  /** The main thread's copy, which took a while. */
  private readyCopy(path: string): State | undefined {
    const copy = this.ready.get(path);
    if (!copy || isIdentical(copy, inspect(this.store.root, path, { hashed: false }))) return copy;
    // What differs now is little, and a busy writer would outrun every copy that the call waits for.
    return this.saver.save(path, { bytes: Number.POSITIVE_INFINITY, files: 1 });
  }

  /** Saves the paths that are not saved yet, and returns those that are too much work for this thread. */
  save(paths: string[], pid: number): string[] {
    const budget = { ...MAX_AT_ONCE };
    return paths.filter((path) => !this.saveBy(path, pid, () => this.readyCopy(path) ?? this.saver.save(path, budget)));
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

  /** For a path that the run has just removed. Returns the file's name in the store, if it was moved there with no hash. */
  removed(path: string): string | undefined {
    const moved = this.moving?.state;
    if (moved) this.saver.confirmMove(moved);
    this.moving = undefined;
    this.adopt(path, NONE);
    if (this.touched.length === 1) this.touched.pop();
    return moved?.hash ? undefined : moved?.blob;
  }

  /** The call has opened the file, whose other names change with it. */
  opened(path: string, status: FileStatus | undefined, pid: number): void {
    const file = this.opening;
    for (const one of status ? [path, ...this.touched] : [path]) {
      const entry = this.unsettled.get(one);
      if (!entry || (one !== path && entry.was?.inode !== `${status?.inode}`)) continue;
      if (file && entry.was?.kind === 'file') file.tags = tagsOf(entry.was);
      entry.was = undefined;
      this.tie(one, entry, file);
    }
    if (!file) return;
    file.pid = pid;
    file.isSearched = false;
    this.outsiders.noteStrangers(file);
  }

  /** The call has changed an entry's mode, owner, times or attributes, under each of its names. */
  altered({ operation, path: absolute, status }: Change): void {
    const file = this.watches.of(status);
    const changesMode = operation === 'chmod' || operation === 'xattr';
    const now = file && changesMode ? statusAt(AT_FDCWD, absolute) : undefined;
    if (file && changesMode) file.mode = now && now.mode & 0o777;
    if (file && operation === 'xattr') file.tags = undefined;
    for (const path of this.touched) {
      const entry = this.unsettled.get(path);
      if (entry?.was) entry.was = { ...entry.was, mode: undefined, ...(operation === 'times' && { mtime: undefined }) };
    }
  }

  /** The call has made an entry: a new one, or another name for what `source` holds. */
  made(path: string, source?: string): void {
    const [entry, origin] = [this.unsettled.get(path), source === undefined ? undefined : this.unsettled.get(source)];
    if (!entry) return;
    entry.was = origin?.was;
    this.tie(path, entry, origin?.file);
  }

  moved(moves: Move[]): void {
    const origins = moves.map(({ from }) => ({ ...this.unsettled.get(from as string) }));
    const arrivals = new Set(moves.map(({ to }) => to));
    // No file may be left with no name for a moment, as that ends its watch.
    for (const { file } of origins) file?.names.add('');
    for (const [place, { to, isCarried }] of moves.entries()) {
      const [entry, { file, was }] = [this.unsettled.get(to as string), origins[place] as Unsettled];
      if (to === undefined && file?.names.size === 2) this.watches.stop(file);
      if (to === undefined || !entry) continue;
      entry.was = was;
      this.tie(to, entry, file);
      if (isCarried && was?.kind === 'file')
        this.adopt(to, { ...was, blob: undefined, offset: undefined, tree: undefined, meaning: undefined });
    }
    for (const { file } of origins) file?.names.delete('');
    for (const { from } of moves) if (from !== undefined && !arrivals.has(from)) this.adopt(from, NONE);
  }

  /** After a deletion that failed, the file is the workspace's alone again. */
  cancelMove(): void {
    if (!this.moving) return;
    const { path, state } = this.moving;
    this.moving = undefined;
    rmSync(join(this.store.folder, state.blob as string), { force: true });
    if (this.saved.delete(path)) this.log.writeLater({ t: 'void', path });
  }

  /** Once a call is over, made or not: settles all that it touched and that is no file being written. */
  endCall(): void {
    this.cancelMove();
    const { touched, opening } = this;
    if (touched.length > 0) {
      this.touched = [];
      const done = touched.filter((path) => this.unsettled.has(path) && !this.unsettled.get(path)?.file);
      if (done.length > 0) this.look([...new Set(done)], 'glance');
    }
    this.opening = undefined;
    if (opening) this.outsiders.release(opening);
  }

  /** Records the state of each path that the run no longer holds. */
  settle(paths: string[], how: How): void {
    this.endCall();
    this.look(paths, how);
    this.log.flush();
  }

  private look(paths: string[], how: How): void {
    const { outsiders, unsettled } = this;
    outsiders.catchUp();
    const seen: (Sighting & { path: string; entry: Unsettled })[] = [];
    for (const path of paths) {
      const entry = unsettled.get(path);
      if (!entry) continue;
      const { state, isOpen } = this.sight(path, entry, how);
      seen.push({ path, entry, state, isOpen });
    }
    // A close is in the queue before its file counts as closed, so this finds every edit that is in those states.
    outsiders.catchUp();
    const unexplained = new Set<Watched>();
    for (const { entry, isOpen } of seen) {
      const { file, isOverdue } = entry;
      if (!file || !isOpen) continue;
      // The first time, it is most likely still being closed.
      entry.isOverdue = file.opens < 1;
      const isDue = entry.isOverdue && (how !== 'glance' || (isOverdue && !file.isSearched));
      if (isDue || (how !== 'glance' && file.strangers > 0)) unexplained.add(file);
    }
    if (unexplained.size > 0 && how !== 'last') outsiders.search([...unexplained]);
    for (const { path, entry, state, isOpen } of seen) {
      const { file } = entry;
      if (isOpen && (how === 'last' || (file && file.opens < 1 && file.outsiders > 0))) {
        this.noteForeign(path);
        this.adopt(path, sight(this.store.root, path, () => true, true).state);
      } else if (!isOpen && (!file || state.hash || how !== 'glance' || isCalm(state))) {
        if (file) file.opens = 0;
        this.adopt(path, state);
      }
    }
  }

  private sight(path: string, entry: Unsettled, how: How): Sighting {
    const { file: expected, was, pid } = entry;
    const absolute = this.absolute(path);
    const guess = ({ inode }: State, fd: number) => (this.watches.get(inode)?.opens ?? Number(isHeldBy(fd, pid))) > 0;
    const found = sight(this.store.root, path, guess, false, expected || was?.kind === 'file' ? absolute : undefined);
    const { state } = found;
    let file = this.watches.get(state.inode);
    const isAsItWas = !was || (file || found.isOpen ? was.inode === state.inode : fits(was, state));
    if (expected ? expected !== file : !isAsItWas) this.noteForeign(path);
    if (file) {
      const tags = tagsOf(state);
      if (!file.hasMode(state.mode) || (file.tags ?? tags) !== tags)
        for (const name of new Set([path, ...file.names])) this.noteForeign(name);
      file.mode = (state.mode ?? 0) & 0o777;
      file.tags = tags;
    }
    const status = found.isOpen && !file && how !== 'last' ? statusAt(AT_FDCWD, absolute) : undefined;
    if (status) file = this.outsiders.watch(path, absolute, status, pid);
    entry.was = undefined;
    this.tie(path, entry, file);
    return found;
  }

  /** Takes a state as the one that the run left. */
  private adopt(path: string, found: State): void {
    const entry = this.unsettled.get(path);
    if (!entry) return;
    const state = this.meanings.added(path, found);
    if (entry.file) this.tie(path, entry, undefined);
    this.unsettled.delete(path);
    this.left.set(path, state);
    this.log.writeLater({ t: 'left', path, state });
  }

  /** A file that is open for writing changes with no further call, so it is saved now, up to `limit` bytes. */
  checkpoint(record: CheckpointRecord, limit: number): void {
    if (this.unsettled.size > 0) this.settle([...this.unsettled.keys()], 'thorough');
    // Someone else may have moved a file that the run goes on writing.
    for (const [path, pid] of this.foreign.size > 0 ? heldByRun(this.store.root) : []) {
      this.reopen(path, pid);
      this.unsettle(path, pid);
    }
    this.endCall();
    const { writers, resume } = pauseWriters(this.store.root, [...this.unsettled.keys()]);
    try {
      this.log.write(record);
      this.epoch++;
      this.saved.clear();
      this.ready.clear();
      for (const [path, { pid }] of [...this.unsettled]) {
        const isMapped = writers.get(path)?.some(({ how }) => how === 'map');
        try {
          this.saveBy(path, pid, () => this.saver.save(path, { bytes: limit, files: 1 }, isMapped));
        } catch {
          // There is no change to refuse or to ask about.
        }
        this.waive([path], pid);
      }
      this.touched = [];
      this.outsiders.renew();
    } finally {
      resume();
    }
  }
}

/** Whether an entry is what it was. What the call itself has changed is left out of that. */
function fits(was: State, now: State): boolean {
  return now.kind === 'other' || isUnedited({ ...was, mode: was.mode ?? now.mode, mtime: was.mtime ?? now.mtime }, now);
}
