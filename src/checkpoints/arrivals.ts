// Notes the files that the run takes away from outside the workspace: the one in the workspace may be the only copy.
import { RENAME_EXCHANGE } from '../broker/ledger.ts';
import type { Change } from '../broker/plugin.ts';
import { isFolder, O, typeOf } from '../linux/files.ts';
import { inspect, type State } from './state.ts';
import type { StoreRecord } from './store.ts';
import { ancestorsOf, walk, withEntry } from './tree.ts';

const MAX_REMEMBERED = 100_000;

type Copy = [path: string, state: State];

/** A move keeps a file's size and time. */
export function moveKeyOf({ size, mtime }: State): string {
  return `${size}/${mtime}`;
}

/** With its inode, this tells a file from a later one, however it is renamed or edited. */
export function birthOf(root: string, path: string): string | undefined {
  return withEntry(root, path, (_, { birthtimeNs }) => `${birthtimeNs}`);
}

function look(root: string, path: string): State {
  const { kind, size, mtime, inode } = inspect(root, path, { hashed: false });
  return { kind, size, mtime, inode, born: birthOf(root, path) };
}

export class Arrivals {
  /** The paths at which files arrive if the present call succeeds. */
  readonly coming: string[] = [];
  /** What the run itself made outside, such as temp files. */
  private readonly made = new Set<string>();
  /** The files that each process made in the workspace. Between filesystems, a move is that and then a deletion. */
  private readonly copiers = new Map<number, { fresh: string[]; seen: Map<string, Copy[]> }>();
  private copyCount = 0;
  private readonly root: string;
  private readonly write: (record: StoreRecord) => void;

  constructor(root: string, write: (record: StoreRecord) => void) {
    this.root = root;
    this.write = write;
  }

  private isMade(path: string): boolean {
    return this.made.has(path) || ancestorsOf(path).some((folder) => this.made.has(folder));
  }

  private take(from: string, path: string | undefined, state = look('/', from)): void {
    if (state.kind !== 'file') return;
    this.write({ t: 'taken', from, path, state });
    if (path !== undefined) this.coming.push(path);
  }

  private takeAll({ path, status }: Change, partner: string): void {
    if (!status || this.isMade(path)) return;
    if (!isFolder(status)) this.take(path, partner);
    walk('/', path, (below, stats) => {
      if (stats.isFile()) this.take(below, partner + below.slice(path.length));
      return true;
    });
  }

  /** For a file outside that a process is about to delete. */
  private takeCopied(from: string, pid: number): void {
    const copier = this.copiers.get(pid);
    if (!copier) return;
    for (const path of copier.fresh.splice(0)) {
      const state = look(this.root, path);
      const alike = copier.seen.get(moveKeyOf(state)) ?? [];
      alike.push([path, state]);
      copier.seen.set(moveKeyOf(state), alike);
    }
    const original = look('/', from);
    const key = moveKeyOf(original);
    // Files with one size and time can't be told apart, so the first deletion stands for them all.
    for (const [path, state] of copier.seen.get(key) ?? []) this.take(from, path, state);
    if (!copier.seen.delete(key)) this.take(from, undefined, original);
  }

  /** For a file that a process has made in the workspace. */
  noteNew(path: string, pid: number): void {
    if (++this.copyCount % MAX_REMEMBERED === 0) this.copiers.clear();
    const copier = this.copiers.get(pid);
    if (copier) copier.fresh.push(path);
    else this.copiers.set(pid, { fresh: [path], seen: new Map() });
  }

  /** For a change outside. `partner` is the other path of a rename, if that lies in the workspace. */
  note(change: Change, partner: string | undefined, pid: number): void {
    const { operation, path, status, other, flags = 0 } = change;
    if (this.made.size > MAX_REMEMBERED) this.made.clear();
    if (operation === 'rename-to') {
      if (partner !== undefined && flags & RENAME_EXCHANGE) this.takeAll(change, partner);
      if (partner !== undefined || this.isMade(other ?? '')) this.made.add(path);
    } else if (!status) this.made.add(path);
    else if (operation === 'unlink') {
      if (typeOf(status) === O.S_IFREG && !this.isMade(path)) this.takeCopied(path, pid);
    } else if (operation === 'rename-from' && partner !== undefined) this.takeAll(change, partner);
  }
}
