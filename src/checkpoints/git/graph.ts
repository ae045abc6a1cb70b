// Walks commits and trees.
import { OBJECT_ID } from './bytes.ts';
import { SUBMODULE, TREE } from './index-file.ts';
import type { GitObject } from './pack.ts';

export type ObjectReader = (id: string) => GitObject | undefined;

const MAX_COMMITS = 20_000;
/** A few trees that name each other many times can stand for more paths than any memory holds. */
const MAX_PATH_BYTES_IN_ALL = 64 << 20;

interface Commit {
  id: string;
  tree?: string;
  /** For a tag, what it names. */
  parents: string[];
  time: number;
}

function parseCommit(id: string, object: GitObject | undefined): Commit {
  if (object?.type !== 'commit' && object?.type !== 'tag') return { id, parents: [], time: 0 };
  const [header = ''] = object.content.toString('latin1').split('\n\n', 1);
  const named = (field: RegExp) => (header.match(field) ?? []).filter((one) => OBJECT_ID.test(one));
  return {
    id,
    tree: named(/(?<=^tree ).*/gm)[0],
    parents: named(/(?<=^(?:parent|object) ).*/gm),
    time: Number(/^committer .*> (\d+) /m.exec(header)?.[1] ?? Number.MAX_SAFE_INTEGER),
  };
}

export interface TreeEntry {
  id: string;
  mode: number;
}

const isTree = (entry: TreeEntry | undefined) => entry?.mode === TREE;

/** The entries of a tree by name, as latin1. */
function parseTree(id: string | undefined, read: ObjectReader): Map<string, TreeEntry> {
  const entries = new Map<string, TreeEntry>();
  const object = id === undefined ? undefined : read(id);
  if (id === undefined || object?.type !== 'tree') return entries;
  const { content } = object;
  for (let at = 0, end = content.indexOf(0); end > 0; end = content.indexOf(0, at)) {
    const head = content.toString('latin1', at, end);
    at = end + 1 + id.length / 2;
    if (at > content.length) break;
    const entry = { id: content.toString('hex', end + 1, at), mode: Number.parseInt(head, 8) };
    entries.set(head.slice(head.indexOf(' ') + 1), entry);
  }
  return entries;
}

export class Graph {
  private readonly read: ObjectReader;
  private readonly shallow: Set<string>;
  /** Those that were read. */
  readonly commits: Map<string, Commit>;

  /** The parents of a `shallow` commit were never fetched. */
  constructor(read: ObjectReader, shallow: Set<string>, commits: Map<string, Commit> = new Map()) {
    this.commits = commits;
    this.read = read;
    this.shallow = shallow;
  }

  private commit(id: string): Commit {
    if (!this.commits.has(id)) this.commits.set(id, parseCommit(id, this.read(id)));
    const commit = this.commits.get(id) as Commit;
    if (this.shallow.has(id)) commit.parents = [];
    return commit;
  }

  /** `git rev-list TIPS --not OTHERS`. With clocks that were wrong, or past the limit, it may give too many. */
  onlyIn(tips: string[], others: string[]): string[] {
    const [found, shared, seen] = [new Set<string>(), new Set<string>(), new Set<string>()];
    /** Oldest first. Among equals, the one that came first is taken first. */
    const queue: Commit[] = [];
    const meet = (first: string, isShared: boolean) => {
      for (const ids = [first]; ids.length > 0; ) {
        const commit = this.commit(ids.pop() as string);
        if (isShared) shared.add(commit.id);
        if (isShared && found.delete(commit.id)) ids.push(...commit.parents);
        if (seen.has(commit.id)) continue;
        seen.add(commit.id);
        queue.splice(queue.findLastIndex(({ time }) => time < commit.time) + 1, 0, commit);
      }
    };
    const fresh = new Set(tips);
    for (const id of others) fresh.delete(id);
    if (fresh.size === 0) return [];
    for (const id of others) meet(id, true);
    for (const id of fresh) meet(id, false);
    let oldest = Number.POSITIVE_INFINITY;
    // A shared commit that is as new as a found one may still lead to it.
    const mayMatter = ({ id, time }: Commit) => !shared.has(id) || (found.size > 0 && time >= oldest);
    for (let steps = 0; steps < MAX_COMMITS && queue.findLast(mayMatter); steps++) {
      const { id, parents, time } = queue.pop() as Commit;
      if (!shared.has(id)) {
        found.add(id);
        oldest = Math.min(oldest, time);
      }
      for (const parent of parents) meet(parent, shared.has(id));
    }
    return [...found, ...queue.flatMap(({ id }) => (shared.has(id) ? [] : id))];
  }

  /** Returns a way to look up the object at a path, given as latin1, in a commit. */
  pathsIn(id: string): (path: string) => string | undefined {
    const trees = new Map<string | undefined, Map<string, TreeEntry>>();
    const step = (tree: string | undefined, name: string) => {
      if (!trees.has(tree)) trees.set(tree, parseTree(tree, this.read));
      const entry = trees.get(tree)?.get(name);
      return entry?.mode === SUBMODULE ? undefined : entry?.id;
    };
    return (path) => path.split('/').filter(Boolean).reduce(step, this.commit(id).tree);
  }

  /** What `to` has at each path, as latin1, where the commits differ. Undefined if that can't be told. */
  changesBetween(from: string | undefined, to: string): Map<string, TreeEntry | undefined> | undefined {
    const changes = new Map<string, TreeEntry | undefined>();
    const [first, second] = [from && this.commit(from).tree, this.commit(to).tree];
    if (!second || (from && !first)) return undefined;
    const pairs: [string, string | undefined, string | undefined][] = [['', first, second]];
    let bytes = 0;
    for (const [folder, ...ids] of pairs) {
      if (ids[0] === ids[1]) continue;
      const [before, after] = [parseTree(ids[0], this.read), parseTree(ids[1], this.read)];
      if ([before, after].some(({ size }, side) => size === 0 && ids[side] && !this.read(ids[side]))) return undefined;
      for (const name of new Set([...before.keys(), ...after.keys()])) {
        const both = [before.get(name), after.get(name)];
        const [oldTree, newTree] = both.map((entry) => (isTree(entry) ? entry?.id : undefined));
        const [old, now] = both.map((entry) => (isTree(entry) ? undefined : entry));
        bytes += folder.length + name.length + 32;
        if (bytes > MAX_PATH_BYTES_IN_ALL) return undefined;
        if (oldTree !== newTree) pairs.push([`${folder}${name}/`, oldTree, newTree]);
        if (old?.id !== now?.id || old?.mode !== now?.mode) changes.set(folder + name, now);
      }
    }
    return changes;
  }

  /** The commit, and the trees and blobs in it that its first parent lacks at that place. */
  *objectsOf(id: string, seen: Set<string>): Generator<string> {
    yield id;
    const { tree, parents } = this.commit(id);
    const pairs = [[tree, parents[0] && this.commit(parents[0]).tree]];
    for (const [now, before] of pairs) {
      if (now === undefined || now === before || seen.has(now)) continue;
      seen.add(now);
      yield now;
      const earlier = parseTree(before, this.read);
      for (const [name, entry] of parseTree(now, this.read)) {
        if (isTree(entry)) pairs.push([entry.id, earlier.get(name)?.id]);
        else if (entry.mode !== SUBMODULE && entry.id !== earlier.get(name)?.id) yield entry.id;
      }
    }
  }
}
