// Notices that someone outside the run writes a file that the run is writing too. The run's next write through its
// descriptor is no call that the broker sees, so what the other wrote is saved at once.
import { fstatSync } from 'node:fs';
import type { Bell } from '../broker/plugin.ts';
import { close, type FileStatus, listProc, O, openAt, pathThrough, procFolder, tryLease } from '../linux/files.ts';
import { ERRNO } from '../linux/system.ts';
import type { Budget, Saver } from './saver.ts';
import type { State } from './state.ts';
import { openEntry } from './tree.ts';
import type { Watched, Watches } from './watches.ts';
import { holdersOf, isOutside, opensAmong, processesBelow, type Writer } from './writers.ts';

/** Of one file, between two checkpoints. Two programs that share a log must not fill the store. */
const MAX_VERSIONS: Budget = { files: 32, bytes: 256 << 20 };
/** Most readers are gone by then, and need no search. It is also how long the run's own events may wait. */
const PATIENCE_MS = 1;
/** Searches that no call waits for take a tenth of the time, once they have used up so much. */
const SEARCH = { share: 0.1, savedMs: 250 };

export interface Findings {
  edited(file: Watched): void;
  saved(file: Watched, state: State): void;
}

export class Outsiders implements Bell {
  private readonly root: string;
  private readonly watches: Watches;
  private readonly saver: Saver;
  private readonly findings: Findings;
  private readonly news = new Set<Watched>();
  /** Held by the run, and by someone of whom we don't know yet whether they write. Since when. */
  private readonly suspects = new Map<Watched, number>();
  private versions = new WeakMap<Watched, Budget & { last?: string }>();
  private restsUntil = 0;
  private searchesFrom = 0;
  /** While planguard itself writes files. */
  isDeaf = false;

  constructor(root: string, watches: Watches, saver: Saver, findings: Findings) {
    this.root = root;
    this.watches = watches;
    this.saver = saver;
    this.findings = findings;
  }

  get fd(): number {
    return this.watches.size === 0 || this.restsUntil > 0 || this.isDeaf ? -1 : this.watches.fd;
  }

  get time(): number {
    let time = this.restsUntil || Number.POSITIVE_INFINITY;
    for (const since of this.suspects.values()) time = Math.min(time, Math.max(since + PATIENCE_MS, this.searchesFrom));
    return this.isDeaf ? Number.POSITIVE_INFINITY : time;
  }

  ring(now: number): void {
    if (this.isDeaf) return;
    const isOwnWork = this.catchUp() && this.suspects.size === 0;
    // In a burst, to wake for each close would cost more than all the rest.
    this.restsUntil = isOwnWork ? now + PATIENCE_MS : 0;
    if (now < this.searchesFrom || ![...this.suspects.values()].some((since) => now >= since + PATIENCE_MS)) return;
    this.search([...this.suspects.keys()]);
    const earliest = now - SEARCH.savedMs / SEARCH.share;
    this.searchesFrom = Math.max(this.searchesFrom, earliest) + (Date.now() - now) / SEARCH.share;
  }

  /** Judges all that has happened until now. Returns whether there was something, and none of it another's. */
  catchUp(): boolean {
    this.watches.read(this.news);
    let isOwnWork = this.news.size > 0;
    const parting: Watched[] = [];
    for (const file of this.news) {
      this.news.delete(file);
      const { doubts, isWritten, isUnsure } = file;
      file.doubts = file.ownOpens = 0;
      file.isWritten = file.isUnsure = false;
      if (file.outsiders > 0 || isUnsure) {
        isOwnWork = false;
        if (isWritten || doubts > 0 || isUnsure) this.keep(file);
        if (doubts > 0 || isUnsure) parting.push(file);
      } else if (file.opens < 0 || (doubts > 0 && (file.strangers > 0 || file.opens < 1))) {
        isOwnWork = false;
        this.judgeCloses(file, Math.min(doubts, file.strangers));
      }
      this.noteStrangers(file);
      if (file.outsiders === 0) this.release(file);
    }
    if (parting.length > 0) this.search(parting);
    return isOwnWork;
  }

  /** Before an open of the run's. Else a reader's open, such as ours for saving, passes for it, and it for a stranger's. */
  readAhead(): void {
    this.watches.read(this.news);
  }

  noteStrangers(file: Watched): void {
    if (file.strangers === 0 || file.opens < 1) this.suspects.delete(file);
    else if (!this.suspects.has(file)) this.suspects.set(file, Date.now());
  }

  /** Stops watching a file that the run has no more to do with. */
  release(file: Watched): void {
    if (file.names.size === 0 && file.opens < 1) this.watches.stop(file);
  }

  /** So many closes may have been a stranger's. */
  private judgeCloses(file: Watched, doubts: number): void {
    if (file.opens < 1) {
      const holder = this.hasNoWriter(file) ? undefined : this.holderOf(file);
      if (!holder && file.opens === 0) return;
      // There was a close for each of the run's opens, and either one more or it still holds the file.
      if (holder) this.keep(file, holder);
      else this.findings.edited(file);
      file.opens = holder ? Math.max(1, file.opens + doubts) : 0;
    } else {
      const writers = holdersOf([file], processesBelow(process.pid)).get(file) ?? [];
      const held = opensAmong(file, writers);
      if (held <= file.opens) return;
      this.keep(file, writers[0]);
      file.opens = held;
    }
    file.strangers -= doubts;
  }

  private holderOf(file: Watched): Writer | undefined {
    const among = (pids: number[]) => holdersOf([file], pids).get(file)?.[0];
    const holder = among([file.pid]) ?? among(processesBelow(process.pid));
    if (holder) file.pid = holder.pid;
    return holder;
  }

  /** Starts the count of a file that no call of the run's has opened under our eyes. */
  watch(path: string, absolute: string, status: FileStatus, pid: number): Watched | undefined {
    const file = this.watches.add(absolute, status);
    if (!file) return undefined;
    [file.path, file.pid] = [path, pid];
    if (tryLease(absolute) !== -ERRNO.EAGAIN) return file;
    if (this.holderOf(file)) file.opens = 1;
    else [file.strangers, file.wasHeld] = [1, true];
    return file;
  }

  /** Before a call that may destroy the content. */
  checkBeforeChange(file: Watched): void {
    if (file.strangers > 0 && !this.hasNoWriter(file)) this.search([file]);
    if (file.outsiders > 0) this.findings.edited(file);
  }

  /** Looks through all processes for those that hold the files. Call `catchUp` first. */
  search(files: Watched[]): void {
    for (const file of files) this.suspects.delete(file);
    const everyone = (listProc('.') ?? []).filter((pid) => pid !== process.pid);
    const found = holdersOf(files, everyone);
    for (const file of files) {
      const writers = found.get(file) ?? [];
      const others = new Set(writers.flatMap(({ pid }) => (isOutside(pid) ? pid : [])));
      const runs = writers.filter(({ pid }) => !others.has(pid));
      const [holder, held] = [runs[0], opensAmong(file, runs)];
      const outsiders = others.size || Number(file.wasHeld);
      const isEdited = outsiders > file.outsiders || held > Math.max(0, file.opens);
      const wasShared = file.outsiders > 0;
      if (holder) [file.pid, file.opens] = [holder.pid, Math.max(held, file.opens)];
      else if (wasShared || file.opens < 0) file.opens = 0;
      [file.strangers, file.isSearched, file.outsiders] = [0, true, outsiders];
      file.wasHeld = false;
      if (wasShared !== outsiders > 0) this.hearWrites(file, holder, outsiders > 0);
      if (isEdited) this.keep(file, holder);
      this.release(file);
    }
  }

  /** At a checkpoint. A file that another still holds is theirs too from this one on. */
  renew(): void {
    this.versions = new WeakMap();
    for (const file of this.watches.all()) {
      if (file.outsiders === 0) continue;
      this.hearWrites(file, undefined, true);
      this.findings.edited(file);
    }
  }

  /** Passes over what planguard itself has done to these files. */
  excuse(files: Watched[]): void {
    const counts = files.map(({ opens, strangers }) => ({ opens, strangers, doubts: 0, isWritten: false }));
    this.watches.read(this.news);
    for (const [place, file] of files.entries()) Object.assign(file, counts[place]);
  }

  /** By its last name, or else through the run's descriptor. */
  private reach<Result>(file: Watched, holder: Writer | undefined, work: (fd: number) => Result): Result | undefined {
    const byHolder = (one = holder ?? this.holderOf(file)) =>
      one && openAt(procFolder, `${one.pid}/fd/${one.descriptor}`, O.O_PATH);
    for (const open of [() => openEntry(this.root, file.path), () => byHolder()]) {
      let fd: number | undefined;
      try {
        fd = open();
        if (fd !== undefined && fd >= 0 && `${fstatSync(fd, { bigint: true }).ino}` === file.inode) return work(fd);
      } catch {
        // It is locked, or the disk is full. There is no call to refuse, and the file is a conflict all the same.
      } finally {
        if (fd !== undefined && fd >= 0) close(fd);
      }
    }
    return undefined;
  }

  private hasNoWriter(file: Watched): boolean {
    return this.reach(file, undefined, (fd) => tryLease(pathThrough(fd))) === 0;
  }

  private hearWrites(file: Watched, holder: Writer | undefined, isOn: boolean): void {
    this.reach(file, holder, (fd) => this.watches.hearWrites(file, pathThrough(fd), isOn));
  }

  private copy(file: Watched, holder?: Writer): State | undefined {
    const budget = this.versions.get(file) ?? { ...MAX_VERSIONS };
    this.versions.set(file, budget);
    const state = this.reach(file, holder, (fd) => this.saver.saveOpen(file.path, fd, budget));
    if (!state && file.outsiders > 0) this.hearWrites(file, holder, false);
    return state;
  }

  private record(file: Watched, state: State | undefined): void {
    const [versions, hash] = [this.versions.get(file), state?.hash ?? state?.tree?.[3]];
    this.findings.edited(file);
    if (!state || !versions || versions.last === hash) return;
    versions.last = hash;
    this.findings.saved(file, state);
  }

  private keep(file: Watched, holder?: Writer): void {
    this.record(file, this.copy(file, holder));
  }
}
