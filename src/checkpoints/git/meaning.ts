// What git's files say, on the broker's thread. Git changes their form all the time: `git status` refreshes the index,
// and `git gc` packs the refs. Only a change in what they say is someone's edit.
import { decodeName } from '../../linux/names.ts';
import type { State } from '../state.ts';
import { childOf, readEntry, withEntry } from '../tree.ts';
import { digestFor, unlessDamaged } from './bytes.ts';
import { MAX_FILE_BYTES } from './files.ts';
import { stagedIn } from './index-file.ts';
import { gitFolderOfList, isRefName, packedRefsIn, tablesIn } from './ref-names.ts';
import { decodeTable } from './reftable-format.ts';

const MAX_REF_BYTES = 8192;
const MAX_CACHED_LISTS = 12;
const IN_GIT = /^\/|(?:^|\/)\.git\//;
const REF = /^(.*?)(?<!\/logs)\/(refs\/.+|HEAD)$/s;

export class Meanings {
  private readonly root: string;
  private readonly onChange: () => void;
  private readonly last = new Map<string, string | undefined>();
  private readonly lists = new Map<string | undefined, Map<string, string>>();

  /** `onChange` hears that a ref or an index says something else than it did. */
  constructor(root: string, onChange = () => {}) {
    this.root = root;
    this.onChange = onChange;
  }

  /** Undefined for any other file. For a ref it is the value, loose or packed, and '' when there is none. */
  of(path: string): string | undefined {
    if (!IN_GIT.test(path) || path.endsWith('.lock')) return undefined;
    const meaning = unlessDamaged(() => this.read(path));
    if (this.last.has(path) && this.last.get(path) !== meaning) this.onChange();
    if (meaning !== undefined) this.last.set(path, meaning);
    return meaning;
  }

  /** What the file said when it was last asked about. */
  lastOf(path: string): string | undefined {
    return this.last.get(path);
  }

  /** What a file would say as an index. */
  stagedIn(path: string): string | undefined {
    return stagedIn(this.contentOf(path));
  }

  /** The state, with what the file says now. */
  added(path: string, state: State): State {
    const meaning = this.of(path);
    return meaning === undefined ? state : { ...state, meaning };
  }

  /** Other paths to save before this one is replaced by `source`: the refs that change with no call naming them. */
  companionsOf(path: string, source: string): string[] {
    const git = gitFolderOfList(path);
    if (git === undefined) return [];
    const next = this.contentOf(source);
    if (path.endsWith('/packed-refs')) {
      const staying = new Set(packedRefsIn(next).map(({ name }) => name));
      return [...this.packedIn(git).keys()].flatMap((name) => (staying.has(name) ? [] : childOf(git, name)));
    }
    const present = tablesIn(this.contentOf(path));
    const added = tablesIn(next).flatMap((table) => (present.includes(table) ? [] : [...this.tableIn(git, table)]));
    const changed = added.flatMap(([name, value]) =>
      isRefName(name) && value !== this.valueIn(git, present, name) ? name : [],
    );
    // Anyone's next transaction may merge the tables that the saved list names.
    return [...changed, ...present.map((table) => `reftable/${table}`)].map((name) => childOf(git, name));
  }

  private contentOf(path: string): Buffer | undefined {
    return readEntry(this.root, path, MAX_FILE_BYTES);
  }

  private read(path: string): string | undefined {
    if (gitFolderOfList(path) !== undefined || path.endsWith('/logs/refs/stash'))
      return digestFor(20, this.contentOf(path) ?? Buffer.alloc(0)).toString('base64url');
    const [, git, name] = path.includes('/logs/refs/') ? [] : (REF.exec(path) ?? []);
    if (git === undefined || name === undefined)
      return path.endsWith('/index') ? stagedIn(this.contentOf(path)) : undefined;
    const list = this.contentOf(`${git}/reftable/tables.list`);
    if (list) return this.valueIn(git, tablesIn(list), name);
    const loose = readEntry(this.root, path, MAX_REF_BYTES);
    return loose ? decodeName(loose).trim() : (this.packedIn(git).get(name) ?? '');
  }

  private valueIn(git: string, tables: string[], name: string): string {
    return tables.map((table) => this.tableIn(git, table).get(name)).findLast((value) => value !== undefined) ?? '';
  }

  private tableIn(git: string, table: string): Map<string, string> {
    return this.refsIn(`${git}/reftable/${table}`, (bytes) =>
      decodeTable(bytes, { withLogs: false }).refs.map(({ name, value }) => [name, value ?? '']),
    );
  }

  packedIn(git: string): Map<string, string> {
    return this.refsIn(`${git}/packed-refs`, (bytes) => packedRefsIn(bytes).map(({ name, id }) => [name, id]));
  }

  private refsIn(path: string, parse: (bytes: Buffer) => [string, string][]): Map<string, string> {
    const stamp = withEntry(this.root, path, (_, { ino, ctimeNs, size }) => `${ino} ${ctimeNs} ${size}`);
    const values = this.lists.get(stamp) ?? new Map(unlessDamaged(() => parse(this.contentOf(path) as Buffer)));
    // The one that was used longest ago goes.
    this.lists.delete(stamp);
    if (this.lists.size === MAX_CACHED_LISTS) this.lists.delete(this.lists.keys().next().value);
    this.lists.set(stamp, values);
    return values;
  }
}
