// Notes the files that the run takes away from outside the workspace: the one in the workspace may be the only copy.
import type { Change } from '../broker/plugin.ts';
import { isFolder, O, typeOf } from '../linux/files.ts';
import { inspect } from './state.ts';
import type { StoreRecord } from './store.ts';
import { ancestorsOf, walk } from './tree.ts';

const MAX_REMEMBERED = 100_000;

export class Arrivals {
  /** What the run itself made outside, such as temp files. */
  private readonly made = new Set<string>();
  /** The processes that made a file in the workspace. Between filesystems, a move is that and then a deletion. */
  readonly copiers = new Set<number>();
  private readonly write: (record: StoreRecord) => void;

  constructor(write: (record: StoreRecord) => void) {
    this.write = write;
  }

  private isMade(path: string): boolean {
    return this.made.has(path) || ancestorsOf(path).some((folder) => this.made.has(folder));
  }

  private take(from: string, path: string | undefined): void {
    const { kind, size, mtime } = inspect('/', from, { hashed: false });
    if (kind === 'file') this.write({ t: 'taken', from, path, state: { kind, size, mtime } });
  }

  /** For a change outside. `partner` is the other path of a rename, if that lies in the workspace. */
  note({ operation, path, status, other }: Change, partner: string | undefined, pid: number): void {
    for (const set of [this.made, this.copiers]) if (set.size > MAX_REMEMBERED) set.clear();
    if (operation === 'rename-to') {
      if (partner !== undefined || this.isMade(other ?? '')) this.made.add(path);
    } else if (!status) this.made.add(path);
    else if (operation === 'unlink') {
      if (typeOf(status) === O.S_IFREG && this.copiers.has(pid) && !this.isMade(path)) this.take(path, undefined);
    } else if (operation === 'rename-from' && partner !== undefined && !this.isMade(path)) {
      if (!isFolder(status)) this.take(path, partner);
      walk('/', path, (below, stats) => {
        if (stats.isFile()) this.take(below, partner + below.slice(path.length));
        return true;
      });
    }
  }
}
