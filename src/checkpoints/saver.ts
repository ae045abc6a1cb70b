// Saves a file's content on the broker's thread, where every call of the run waits meanwhile.
import { type BigIntStats, fstatSync } from 'node:fs';
import {
  AT_FDCWD,
  close,
  type FileStatus,
  hasNoWriter,
  O,
  openAt,
  openUnnoticed,
  pathThrough,
  reopen,
} from '../linux/files.ts';
import { Block, NR, syscall } from '../linux/system.ts';
import { asMoved, isMovable, linkInto } from './moved.ts';
import { MAX_PACKED, MAX_REMEMBERED, Pack } from './pack.ts';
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
  private readonly reading = new Block(MAX_PACKED + 8);
  /** The last copy of each large file, by inode: opening one for writing need not change it. */
  private readonly copies = new Map<string | undefined, State>();
  private readonly movedSmall = new Map<string, string>();

  constructor(store: Store) {
    this.store = store;
    this.pack = new Pack(store.folder);
  }

  /** Freeing a file's space is half of what deleting it costs. Undefined if it has to be packed. */
  private moveSmall(absolute: string, state: State, hash: string): State | undefined {
    const known = this.movedSmall.get(hash);
    if (known) return Object.assign(state, { hash, blob: known });
    if (this.pack.has(hash) || state.shared || state.owner || !((state.mode as number) & 0o400)) return undefined;
    const moved = { ...state, hash, blob: `${this.pack.name}-${hash}`, moved: true as const };
    return hasNoWriter(absolute) && linkInto(this.store, moved, absolute) ? moved : undefined;
  }

  /** The deletion succeeded, so files with the same content need no saving. */
  confirmMove({ hash, blob }: State): void {
    if (hash && this.movedSmall.size < MAX_REMEMBERED) this.movedSmall.set(hash, blob as string);
  }

  /** Closes the descriptor. Undefined if the content can't be had in one read. */
  private packed(fd: number, stateOf: () => State, doomed?: string): State | undefined {
    if (fd < 0) return undefined;
    try {
      const state = stateOf();
      const length = syscall(NR.read, fd, this.reading.address, MAX_PACKED + 1);
      if (length !== state.size || length > MAX_PACKED) return undefined;
      const content = this.reading.bytes.subarray(0, length);
      return (doomed && this.moveSmall(doomed, state, hashOf(content))) || savePacked(this.pack, state, content);
    } finally {
      close(fd);
    }
  }

  /** The short way, for a small regular file that the broker has just resolved. */
  saveSmall(absolute: string, { inode, size }: FileStatus, moves: boolean): State | undefined {
    if (size > MAX_PACKED) return undefined;
    const fd = openUnnoticed((flags) => openAt(AT_FDCWD, absolute, flags | O.O_NOFOLLOW));
    return this.packed(
      fd,
      () => {
        const stats = fstatSync(fd, { bigint: true });
        return stats.ino === inode ? describe(stats, fd) : NONE;
      },
      moves ? absolute : undefined,
    );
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
    const small =
      stats.size <= MAX_PACKED &&
      this.packed(
        openUnnoticed((flags) => reopen(fd, flags)),
        () => state,
      );
    const saved = small || saveFrom(this.store, path, state, pathThrough(fd));
    if (saved.tree && wasCalm) this.copies.set(state.inode, saved);
    return saved;
  }
}
