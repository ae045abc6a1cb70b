// Saves a file's content on the broker's thread, where every call of the run waits meanwhile.
import { type BigIntStats, fstatSync } from 'node:fs';
import {
  AT_FDCWD,
  close,
  type FileStatus,
  firstName,
  O,
  openAt,
  openUnnoticed,
  pathThrough,
  reopen,
  secondName,
} from '../linux/files.ts';
import { NR, syscall } from '../linux/system.ts';
import { asMoved, isMovable, linkInto } from './moved.ts';
import { MAX_PACKED, MAX_REMEMBERED, Pack } from './pack.ts';
import { describeFile, lease, openPlain, readWhole } from './plain-file.ts';
import { describe, hashOf, isIdentical, NONE, type State } from './state.ts';
import { type Store, saveFrom, savePacked } from './store.ts';
import { withEntry } from './tree.ts';

/** Within this many nanoseconds of a change, another may leave a file's times as they are. */
const CLOCK_TICK = 20e6;

/** What one call may still save. */
export interface Budget {
  bytes: number;
  files: number;
}

/** Whether the next change to a file will show in its times. */
export function isCalm({ ctime }: State): boolean {
  return Date.now() * 1e6 - Number(ctime) > CLOCK_TICK;
}

export function bytesOnDisk({ size, blocks }: BigIntStats): number {
  return Math.min(Number(size), Number(blocks) * 512);
}

export class Saver {
  private readonly store: Store;
  private readonly pack: Pack;
  private folder: number | undefined;
  /** The last copy of each large file, by inode: opening one for writing need not change it. */
  private readonly copies = new Map<string | undefined, State>();
  private readonly movedSmall = new Map<string, string>();

  constructor(store: Store) {
    this.store = store;
    this.pack = new Pack(store.folder);
  }

  /** Freeing a file's space is half of what deleting it costs. False if it has to be packed. */
  private moveSmall(absolute: string, state: State, hash: string): boolean {
    let blob = this.movedSmall.get(hash);
    const isFirst = blob === undefined;
    if (blob === undefined) {
      if (this.pack.has(hash) || state.shared || state.owner || !((state.mode as number) & 0o400)) return false;
      blob = `m-${hash}`;
      this.folder ??= openAt(AT_FDCWD, this.store.folder, O.O_PATH | O.O_DIRECTORY);
      const to = secondName.setName(blob);
      if (syscall(NR.linkat, AT_FDCWD, firstName.setName(absolute), this.folder, to, 0) !== 0) return false;
    }
    state.hash = hash;
    state.blob = blob;
    if (isFirst) state.moved = true;
    return true;
  }

  /** The deletion succeeded, so files with the same content need no saving. */
  confirmMove({ hash, blob }: State): void {
    if (hash && this.movedSmall.size < MAX_REMEMBERED) this.movedSmall.set(hash, blob as string);
  }

  /** The short way, for a small regular file that the broker has just resolved. With `moves`, it is to be deleted. */
  saveSmall(absolute: string, { size }: FileStatus, moves: boolean): State | undefined {
    const fd = size > MAX_PACKED ? -1 : openPlain(absolute);
    if (fd < 0) return undefined;
    try {
      // Before it is read, so that what is moved is what was hashed.
      const isMovable = moves && lease(fd) === 0;
      const state = describeFile(fd);
      const content = state && readWhole(fd, state, MAX_PACKED);
      if (!content) return undefined;
      const hash = hashOf(content);
      return isMovable && this.moveSmall(absolute, state, hash) ? state : savePacked(this.pack, state, content, hash);
    } finally {
      close(fd);
    }
  }

  /** Undefined if the content can't be had in one read. */
  private packed(entry: number, state: State): State | undefined {
    const fd = openUnnoticed((flags) => reopen(entry, flags));
    if (fd < 0) return undefined;
    try {
      const content = readWhole(fd, state, MAX_PACKED);
      return content && savePacked(this.pack, state, content);
    } finally {
      close(fd);
    }
  }

  /** For a large file that is about to be deleted. Undefined if it has to be copied. */
  move(path: string): State | undefined {
    return withEntry(this.store.root, path, (through, stats, fd) => {
      const state = stats.size > MAX_PACKED && isMovable(through, stats) ? asMoved(describe(stats, fd)) : undefined;
      return state && linkInto(this.store, state, through) ? state : undefined;
    });
  }

  /** Undefined if it is more than the budget. Writes through a mapping may leave the file's times as they are. */
  save(path: string, budget: Budget, isMapped = false): State | undefined {
    const found = withEntry(this.store.root, path, (_, stats, fd) => [
      this.saveOpen(path, fd, budget, isMapped, stats),
    ]);
    return found ? found[0] : NONE;
  }

  /** The same for an entry of which we have a descriptor. */
  saveOpen(
    path: string,
    fd: number,
    budget: Budget,
    isMapped = false,
    stats = fstatSync(fd, { bigint: true }),
  ): State | undefined {
    const state = describe(stats, fd);
    if (state.kind !== 'file') return state;
    if (isMapped) state.ctime = undefined;
    const copy = this.copies.get(state.inode);
    if (copy && isIdentical(copy, state)) return copy;
    budget.bytes -= bytesOnDisk(stats);
    if (budget.bytes < 0 || --budget.files < 0) return undefined;
    const wasCalm = isCalm(state);
    const small = stats.size <= MAX_PACKED && this.packed(fd, state);
    const saved = small || saveFrom(this.store, path, state, pathThrough(fd));
    if (saved.tree && wasCalm) this.copies.set(state.inode, saved);
    return saved;
  }
}
