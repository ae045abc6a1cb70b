// What is at a path, as far as a rewind or an apply cares.
import { type BigIntStats, closeSync, openSync, readSync } from 'node:fs';
import { readLinkAt } from '../linux/files.ts';
import { contentOf, withEntry } from './tree.ts';
import { readXattrs, type Xattrs } from './xattrs.ts';

/** A file up to this size is known by its hash; a larger one by its inode and times. */
export const SMALL_FILE = 1 << 20;
const HASH_LENGTH = 27;

/** Where a content lies in a store. */
export type Piece = [pack: string, offset: number, size: number, hash: string];

export interface State {
  kind: 'none' | 'file' | 'folder' | 'link' | 'fifo' | 'other';
  mode?: number;
  /** The user and group, when they are not ours. */
  owner?: [number, number];
  target?: string;
  size?: number;
  inode?: string;
  /** In nanoseconds: when the content last changed, and when anything did. */
  mtime?: string;
  ctime?: string;
  /** The file has other names. */
  shared?: true;
  /** With other names: when it was made, which tells it from a later file with the same inode. */
  born?: string;
  xattrs?: Xattrs;
  hash?: string;
  /** What a file of git's says, whatever its form. */
  meaning?: string;
  /** The name of the saved content in a store. */
  blob?: string;
  /** Where the content starts, if it shares that file with others. */
  offset?: number;
  /** The list of its chunks, if it is saved so. */
  tree?: Piece;
  /** The blob is the very file, and no copy. */
  moved?: true;
}

export const NONE: State = { kind: 'none' };

export const OWNER = { uid: process.geteuid?.(), gid: process.getegid?.() };
const { uid, gid } = OWNER;

/** `fd` is a descriptor of the entry. */
export function describe(stats: BigIntStats, fd: number): State {
  const state: State = { kind: stats.isDirectory() ? 'folder' : stats.isFIFO() ? 'fifo' : 'other' };
  if (Number(stats.uid) !== uid || Number(stats.gid) !== gid) state.owner = [Number(stats.uid), Number(stats.gid)];
  if (stats.isSymbolicLink()) {
    return { ...state, kind: 'link', target: String(readLinkAt(fd, '')), ctime: `${stats.ctimeNs}` };
  }
  state.mode = Number(stats.mode) & 0o7777;
  const xattrs = readXattrs(fd, Number(stats.uid) === uid);
  if (xattrs) state.xattrs = xattrs;
  if (!stats.isFile()) return state;
  state.kind = 'file';
  state.size = Number(stats.size);
  state.inode = `${stats.ino}`;
  state.mtime = `${stats.mtimeNs}`;
  state.ctime = `${stats.ctimeNs}`;
  if (stats.nlink > 1) [state.shared, state.born] = [true, `${stats.birthtimeNs}`];
  return state;
}

let crypto: typeof import('node:crypto') | undefined;

export function hashOf(content: Buffer): string {
  // Loaded on first use, as every start loads this file.
  crypto ??= process.getBuiltinModule('node:crypto');
  return crypto.hash('sha256', content, 'base64url').slice(0, HASH_LENGTH);
}

/** The same hash, of a content that comes in parts. A number stands for so many zeros. */
export class Digest {
  private readonly hash = process.getBuiltinModule('node:crypto').createHash('sha256');

  add(part: Buffer | number): void {
    if (typeof part !== 'number') this.hash.update(part);
    else for (let rest = part; rest > 0; rest -= SMALL_FILE) this.hash.update(Buffer.alloc(Math.min(rest, SMALL_FILE)));
  }

  end(): string {
    return this.hash.digest('base64url').slice(0, HASH_LENGTH);
  }
}

export function inspect(root: string, path: string, { hashed = true } = {}): State {
  const found = withEntry(root, path, (through, stats, fd) => {
    const state = describe(stats, fd);
    if (hashed && stats.isFile() && stats.size <= SMALL_FILE) state.hash = hashOf(contentOf(through));
    return state;
  });
  return found ?? NONE;
}

export function sameShape(a: State, b: State): boolean {
  return a.kind === b.kind && a.mode === b.mode && a.target === b.target && a.size === b.size;
}

/** Whether nobody edited the entry between two looks at it. Giving a file another name is no edit. */
export function isUnedited(earlier: State, later: State): boolean {
  if (!sameShape(earlier, later)) return false;
  if (earlier.hash && later.hash) return earlier.hash === later.hash;
  return earlier.inode === later.inode && earlier.mtime === later.mtime;
}

/** Whether nobody has edited what the run left, not even with a large file's size and time put back. */
export function isAsLeft(left: State, now: State): boolean {
  // Each of a file's names moves its ctime as it comes or goes.
  const goesByCtime = (left.size ?? 0) > SMALL_FILE && left.ctime !== undefined && !left.shared && !now.shared;
  return isUnedited(left, now) && (!goesByCtime || left.ctime === now.ctime);
}

/** Stricter: a run can change a large file and set its time back. */
export function isIdentical(a: State, b: State): boolean {
  return isUnedited(a, b) && (a.kind !== 'file' || Boolean(a.hash && b.hash) || (!!a.ctime && a.ctime === b.ctime));
}

export function sameBytes(first: string, second: string): boolean {
  const [a, b] = [Buffer.allocUnsafe(1 << 16), Buffer.allocUnsafe(1 << 16)];
  const one = openSync(first, 'r');
  let other: number | undefined;
  try {
    other = openSync(second, 'r');
    for (;;) {
      const length = readSync(one, a);
      if (!a.subarray(0, length).equals(b.subarray(0, readSync(other, b)))) return false;
      if (length === 0) return true;
    }
  } finally {
    closeSync(one);
    if (other !== undefined) closeSync(other);
  }
}
