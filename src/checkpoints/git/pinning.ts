// Finds the objects that a checkpoint needs and that nothing in the repository leads to any more, and pins them.
import { checkpointsIn, historySince } from '../history.ts';
import type { Store } from '../store.ts';
import { parentOf, readEntry } from '../tree.ts';
import type { Drop } from './dropping.ts';
import { type Files, MAX_FILE_BYTES, presentFiles } from './files.ts';
import type { GitFolder } from './folder.ts';
import { Graph } from './graph.ts';
import { readIndex, SUBMODULE } from './index-file.ts';
import { overtakenIn } from './kept-refs.ts';
import { gitFoldersIn, splitOff } from './layout.ts';
import { ObjectPool } from './lost-objects.ts';
import { Objects } from './objects.ts';
import { Pins } from './pins.ts';
import { idsOf, readRefs, resolve, tipsIn } from './refs.ts';

const MAX_PINNED_BYTES = 512 << 20;
/** The terminal is served by the same thread. */
const MAX_BUSY_MS = 10;
/** How many times as long as it took to read the refs. */
const REUSED_FOR = 20;

function* uncommitted(checkout: Files, head: string | undefined, graph: Graph, safe?: Set<string>): Generator<string> {
  const committedAt = head === undefined ? () => undefined : graph.pathsIn(head);
  for (const { id, path, mode } of readIndex(checkout.read('index'))?.entries ?? [])
    if (mode !== SUBMODULE && !safe?.has(id) && committedAt(path) !== id) yield id;
}

/** What was staged, and is neither committed nor staged now. */
function* unstaged(checkout: GitFolder, repository: GitFolder, { graph }: ObjectPool): Generator<string> {
  const { old, left } = checkout.history.get('index') ?? {};
  if (!old || (old.meaning !== undefined && old.meaning === left?.meaning)) return;
  const staged = new Set(readIndex(checkout.now.read('index'))?.entries.map(({ id }) => id));
  const head = resolve(checkout.refs.past.values.get('HEAD'), repository.refs.past.values);
  yield* uncommitted(checkout.past, head, graph, staged);
}

function* endangeredIn(repository: GitFolder): Generator<[string, ObjectPool]> {
  // Where the run removed the objects themselves, the store has them.
  if (repository.history.get('objects')?.wasRemoved) return;
  const checkouts = [repository, ...splitOff(repository, 'worktrees')];
  for (const inner of checkouts.flatMap((one) => splitOff(one, 'modules'))) yield* endangeredIn(inner);
  if (repository.now.kind('objects') !== 'folder' || repository.past.kind('objects') !== 'folder') return;
  const pool = new ObjectPool(repository);
  const [then, now] = [
    checkouts.flatMap((one) => [...tipsIn(one.refs.past), ...overtakenIn(one).map(([id]) => id)]),
    checkouts.flatMap(({ refs }) => tipsIn(refs.now)),
  ];
  const seen = new Set<string>();
  for (const commit of pool.graph.onlyIn(then, now))
    for (const id of pool.graph.objectsOf(commit, seen)) yield [id, pool];
  for (const checkout of checkouts) for (const id of unstaged(checkout, repository, pool)) yield [id, pool];
}

type Endangered = [id: string, pool: Pick<ObjectPool, 'pins' | 'read'>];

async function pinAll(endangered: Iterable<Endangered>): Promise<void> {
  let [room, lastPause] = [MAX_PINNED_BYTES, performance.now()];
  for (const [id, { pins, read }] of endangered) {
    const object = pins.has(id) ? undefined : read(id);
    if (object) room -= pins.add(id, object);
    if (room < 0) throw new Error(`they take over ${MAX_PINNED_BYTES >> 20} MiB.`);
    if (performance.now() - lastPause < MAX_BUSY_MS) continue;
    await new Promise(setImmediate);
    lastPause = performance.now();
  }
}

function* endangeredSince(store: Store, since: number): Generator<Endangered> {
  const checkpoints = checkpointsIn(store.folder, true, store.root);
  const first = checkpoints.findLastIndex(({ time }) => time < since);
  for (const checkpoint of checkpoints.slice(Math.max(0, first)))
    for (const folder of gitFoldersIn(checkpoint, historySince(checkpoint).paths, [])) yield* endangeredIn(folder);
}

/** For the checkpoints whose changes may have come at that time or later. */
export function pinObjects(store: Store, since: number): Promise<void> {
  return pinAll(endangeredSince(store, since));
}

function withFile(files: Files, name: string, content: Buffer | undefined): Files {
  return {
    kind: (path) => (path !== name ? files.kind(path) : content ? 'file' : 'none'),
    list: (folder) => [...new Set([...files.list(folder), ...(folder === parentOf(name) ? [name] : [])])],
    read: (path, range) => (path === name ? content : files.read(path, range)),
  };
}

/** What the last deletion of a ref left. To read all refs anew for each of hundreds would take minutes. */
export interface LastDeletion {
  left?: { git: string; values: Map<string, string>; commits: Graph['commits']; until: number };
}

function* endangeredBy(store: Store, drop: Drop, last: LastDeletion, isLate = () => false): Generator<Endangered> {
  const [{ git, name, source, deletes }, started] = [drop, performance.now()];
  // Each other drop ends it, so what it takes to stay can only have moved on, or been changed from outside.
  const left = deletes && last.left?.git === git && started < last.left.until ? last.left : undefined;
  last.left = left;
  const checkout = presentFiles(store.root, git);
  const isLinked = checkout.kind('commondir') === 'file';
  const repository = isLinked ? presentFiles(store.root, parentOf(parentOf(git))) : checkout;
  const objects = new Objects(repository);
  const pool = { pins: new Pins(store), read: (id: string) => (isLate() ? undefined : objects.get(id)) };
  const graph = new Graph(pool.read, new Set(repository.read('shallow')?.toString().split('\n')), left?.commits);
  function* objectsOnlyIn(tips: string[], staying: string[]): Generator<Endangered> {
    const seen = new Set<string>();
    for (const commit of graph.onlyIn(tips, staying)) for (const id of graph.objectsOf(commit, seen)) yield [id, pool];
  }
  if (left) {
    left.values.delete(name);
    return yield* objectsOnlyIn(idsOf([checkout.read(name)?.toString().trim()]), idsOf(left.values.values()));
  }

  const refs = readRefs(checkout);
  const shared = isLinked ? readRefs(repository) : refs;
  if (name === 'index') {
    const head = resolve(refs.values.get('HEAD'), shared.values);
    for (const id of uncommitted(checkout, head, graph)) yield [id, pool];
    return;
  }
  const next = source === undefined ? undefined : readEntry(store.root, source, MAX_FILE_BYTES);
  const after = readRefs(withFile(checkout, name, next));
  const until = performance.now() + (performance.now() - started) * REUSED_FOR;
  if (deletes && !isLinked) last.left = { git, values: after.values, commits: graph.commits, until };
  yield* objectsOnlyIn(tipsIn(refs), [...tipsIn(after), ...(isLinked ? tipsIn(shared) : [])]);
}

/** For a change that is yet to be made. It reads only the repository, however long the run's log is. */
export async function pinAhead(store: Store, drop: Drop, last: LastDeletion): Promise<void> {
  if (!Number.isFinite(drop.ms)) return pinAll(endangeredBy(store, drop, last));
  last.left = undefined;
  // All or nothing: a rewind checks all the history behind a pinned commit.
  const deadline = performance.now() + drop.ms;
  const isLate = () => performance.now() > deadline;
  const found = [...endangeredBy(store, drop, {}, isLate)].map(([id, { pins, read }]) => ({
    id,
    pins,
    object: read(id),
  }));
  if (!isLate()) await pinAll(found.map(({ id, pins, object }) => [id, { pins, read: () => object }]));
}
