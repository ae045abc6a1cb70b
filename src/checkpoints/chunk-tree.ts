// Saves a large file as chunks, and the list of those as a tree, so that a new version costs what differs from the
// last. That one may lie in the store of another run in the workspace: its packs are then shared as hard links.
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { hintsFolder } from '../runtime/folders.ts';
import { partsOf } from './chunks.ts';
import { Pack, PackReader } from './pack.ts';
import { hashOf, type Piece, type State } from './state.ts';
import type { Store } from './store.ts';

const MAX_BRANCHES = 128;

/** A hole's length, a chunk, or a saved list of more entries. */
type Entry = number | Piece | { list: Piece };

/** Every entry below a list, each list before what it holds. */
export function* entriesOf(reader: PackReader, list: Piece): Generator<Entry> {
  yield { list };
  for (const entry of JSON.parse(reader.read(list).toString()) as Entry[]) {
    if (typeof entry === 'object' && 'list' in entry) yield* entriesOf(reader, entry.list);
    else yield entry;
  }
}

export function pieceOf(entry: Entry): Piece | undefined {
  return typeof entry === 'number' ? undefined : 'list' in entry ? entry.list : entry;
}

/** Where lists end depends on their entries alone, so equal stretches of two versions give equal lists. */
function saveTree(entries: Entry[], save: (content: Buffer) => Piece): Piece {
  const lists: Entry[][] = [[]];
  for (const entry of entries) {
    const list = lists.at(-1) as Entry[];
    const endsList = list.length > 1 && /^[AB]/.test(pieceOf(list.at(-1) as Entry)?.[3] ?? '');
    if (endsList || list.length === MAX_BRANCHES) lists.push([entry]);
    else list.push(entry);
  }
  const above = lists.map((list) => ({ list: save(Buffer.from(JSON.stringify(list))) }));
  return above.length > 1 ? saveTree(above, save) : (above[0] as { list: Piece }).list;
}

class EarlierVersions {
  private readonly store: Store;
  private readonly pieces = new Map<string, [PackReader, Piece]>();
  private readonly readers: PackReader[] = [];
  private readonly hints: string[] = [];
  private readonly shared = new Set<string>();

  constructor(store: Store) {
    this.store = store;
  }

  recall(key: string): void {
    const hint = join(hintsFolder, hashOf(Buffer.from(`${this.store.root}\0${key}`)));
    this.hints.push(hint);
    try {
      const { folder, tree } = JSON.parse(readFileSync(hint, 'utf8'));
      if (this.pieces.has(tree[3])) return;
      const reader = new PackReader(folder);
      this.readers.push(reader);
      for (const entry of entriesOf(reader, tree)) {
        const piece = pieceOf(entry);
        if (piece && !this.pieces.has(piece[3])) this.pieces.set(piece[3], [reader, piece]);
      }
    } catch {
      // There is none, or its run is gone.
    }
  }

  /** The earlier copy is read, so that damage to it can't spread. */
  find(content: Buffer, hash: string): Piece | undefined {
    const [reader, piece] = this.pieces.get(hash) ?? [];
    if (!reader || !piece) return undefined;
    try {
      reader.read(piece, content);
      const own = join(this.store.folder, piece[0]);
      if (!this.shared.has(own) && !existsSync(own)) linkSync(join(reader.folder, piece[0]), own);
      this.shared.add(own);
      return piece;
    } catch {
      return undefined;
    }
  }

  follow(tree: Piece): void {
    mkdirSync(hintsFolder, { recursive: true, mode: 0o700 });
    for (const hint of this.hints) writeFileSync(hint, JSON.stringify({ folder: this.store.folder, tree }));
  }

  close(): void {
    for (const reader of this.readers) reader.close();
  }
}

/** Yields after each chunk, so that its caller can let other work in. */
export function* saveChunks(store: Store, path: string, state: State, fd: number): Generator<void, State> {
  const [pack, earlier] = [new Pack(store.folder), new EarlierVersions(store)];
  const save = (content: Buffer, hash = hashOf(content)) => earlier.find(content, hash) ?? pack.add(content, hash);
  const entries: Entry[] = [];
  let size = 0;
  try {
    earlier.recall(path);
    for (const part of partsOf(fd, state.size as number)) {
      // A copy under another name begins alike.
      if (entries.length === 0 && typeof part !== 'number') earlier.recall(`\0${hashOf(part)}`);
      entries.push(typeof part === 'number' ? part : save(part));
      size += typeof part === 'number' ? part : part.length;
      yield;
    }
    const tree = saveTree(entries, save);
    earlier.follow(tree);
    return { ...state, size, blob: tree[0], tree };
  } catch (error) {
    rmSync(pack.file, { force: true });
    throw error;
  } finally {
    pack.close();
    earlier.close();
  }
}
