// Reads what a store has saved. Whatever is not what it was when it was saved throws `Damage`.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { entriesOf, pieceOf } from './chunk-tree.ts';
import { type Part, partsOf } from './chunks.ts';
import { Damage, openSaved, PackReader } from './pack.ts';
import { Digest, isIdentical, type State, sameShape } from './state.ts';
import type { Store } from './store.ts';
import { type Location, withEntry } from './tree.ts';
import { sameXattrs } from './xattrs.ts';

const BLOCK = 1 << 16;

/** Holds the hash of a file that was moved into the store, once that is worked out. */
export function hashFile(folder: string, blob: string): string {
  return join(folder, `${blob}.hash`);
}

export function laterHash(folder: string, blob: string): string | undefined {
  const file = hashFile(folder, blob);
  return fs.lstatSync(file, { throwIfNoEntry: false }) && fs.readlinkSync(file);
}

function* wholeFile(folder: string, { blob = '', size = 0, mtime, moved, ...state }: State): Generator<Part> {
  const hash = state.hash ?? laterHash(folder, blob);
  const fd = openSaved(join(folder, blob));
  try {
    const stats = fs.fstatSync(fd, { bigint: true });
    if (Number(stats.size) !== size || (moved && !hash && `${stats.mtimeNs}` !== mtime))
      throw new Damage(join(folder, blob));
    const digest = new Digest();
    for (const part of partsOf(fd, size)) {
      if (hash) digest.add(part);
      yield part;
    }
    if (hash && digest.end() !== hash) throw new Damage(join(folder, blob));
  } finally {
    fs.closeSync(fd);
  }
}

/** Damage may show only at the end, so use nothing before. */
export function* contentOf(folder: string, state: State): Generator<Part> {
  const { blob = '', offset, size = 0, hash = '', tree } = state;
  if (!tree && offset === undefined) return yield* wholeFile(folder, state);
  const reader = new PackReader(folder);
  try {
    for (const entry of tree ? entriesOf(reader, tree) : []) {
      if (typeof entry === 'number') yield entry;
      else if (Array.isArray(entry)) yield reader.read(entry);
    }
    if (offset !== undefined) yield reader.read([blob, offset, size, hash]);
  } finally {
    reader.close();
  }
}

/** The files of the store that hold the content. */
export function filesOf(folder: string, { blob, tree }: State): string[] {
  if (!tree) return blob ? [blob] : [];
  const reader = new PackReader(folder);
  try {
    return [...entriesOf(reader, tree)].flatMap((entry) => pieceOf(entry)?.[0] ?? []);
  } finally {
    reader.close();
  }
}

export function isSound(folder: string, state: State): boolean {
  try {
    for (const _ of contentOf(folder, state));
    return true;
  } catch {
    return false;
  }
}

export function readContent(folder: string, state: State): Buffer {
  const content = Buffer.alloc(state.size ?? 0);
  let at = 0;
  for (const part of contentOf(folder, state)) at += typeof part === 'number' ? part : part.copy(content, at);
  return content;
}

/** With the flag `wx` it makes a new file, and with `w` it keeps the one that is there. */
export function restoreContent(store: Store, state: State, location: Location, flag: 'wx' | 'w' = 'wx'): void {
  const fd = fs.openSync(location, flag, 0o600);
  try {
    let at = 0;
    for (const part of contentOf(store.folder, state)) {
      if (typeof part === 'number') at += part;
      else for (const start = at; at < start + part.length; ) at += fs.writeSync(fd, part, at - start, undefined, at);
      if (typeof part === 'number') fs.ftruncateSync(fd, at);
    }
  } finally {
    fs.closeSync(fd);
  }
}

/** Whether a file of the saved size has the saved content. */
export function hasContentOf(file: string, folder: string, saved: State): boolean {
  const [block, zeros] = [Buffer.allocUnsafe(BLOCK), Buffer.alloc(BLOCK)];
  const fd = fs.openSync(file, 'r');
  try {
    for (const part of contentOf(folder, saved)) {
      const length = typeof part === 'number' ? part : part.length;
      for (let at = 0; at < length; at += BLOCK) {
        const wanted = typeof part === 'number' ? zeros.subarray(0, length - at) : part.subarray(at, at + BLOCK);
        if (!wanted.equals(block.subarray(0, fs.readSync(fd, block, 0, wanted.length, null)))) return false;
      }
    }
    return true;
  } catch (error) {
    if (error instanceof Damage) return false;
    throw error;
  } finally {
    fs.closeSync(fd);
  }
}

/** Whether a path, whose state is `now`, holds just what was saved. */
export function holds(store: Store, path: string, now: State, saved: State, root: string = store.root): boolean {
  if (!sameXattrs(now, saved)) return false;
  if (isIdentical(now, saved)) return true;
  if (!sameShape(now, saved) || !saved.blob || (now.hash && saved.hash)) return false;
  return withEntry(root, path, (file, stats) => stats.isFile() && hasContentOf(file, store.folder, saved)) ?? false;
}
