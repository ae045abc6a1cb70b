// Finds the objects that a checkpoint needs and that nothing in the repository leads to any more, and pins them.
import { checkpointsIn, historySince } from '../history.ts';
import type { Store } from '../store.ts';
import type { GitFolder } from './folder.ts';
import { readIndex, SUBMODULE } from './index-file.ts';
import { overtakenIn } from './kept-refs.ts';
import { gitFoldersIn, splitOff } from './layout.ts';
import { ObjectPool } from './lost-objects.ts';
import { resolve, tipsIn } from './refs.ts';

const MAX_PINNED_BYTES = 512 << 20;
/** The terminal is served by the same thread. */
const MAX_BUSY_MS = 10;

/** What was staged, and is neither committed nor staged now. */
function* unstaged(checkout: GitFolder, repository: GitFolder, { graph }: ObjectPool): Generator<string> {
  const { old, left } = checkout.history.get('index') ?? {};
  if (!old || (old.meaning !== undefined && old.meaning === left?.meaning)) return;
  const staged = new Set(readIndex(checkout.now.read('index'))?.entries.map(({ id }) => id));
  const head = resolve(checkout.refs.past.values.get('HEAD'), repository.refs.past.values);
  const committedAt = head === undefined ? () => undefined : graph.pathsIn(head);
  for (const { id, path, mode } of readIndex(checkout.past.read('index'))?.entries ?? [])
    if (mode !== SUBMODULE && !staged.has(id) && committedAt(path) !== id) yield id;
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

/** For the checkpoints whose changes may have come at that time or later. */
export async function pinObjects(store: Store, since: number): Promise<void> {
  const checkpoints = checkpointsIn(store.folder, true, store.root);
  let [room, lastPause] = [MAX_PINNED_BYTES, performance.now()];
  for (const checkpoint of checkpoints.slice(
    Math.max(
      0,
      checkpoints.findLastIndex(({ time }) => time < since),
    ),
  )) {
    for (const folder of gitFoldersIn(checkpoint, historySince(checkpoint).paths, [])) {
      for (const [id, { pins, read }] of endangeredIn(folder)) {
        const object = pins.has(id) ? undefined : read(id);
        if (object) room -= pins.add(id, object);
        if (room < 0) throw new Error(`they take over ${MAX_PINNED_BYTES >> 20} MiB.`);
        if (performance.now() - lastPause < MAX_BUSY_MS) continue;
        await new Promise(setImmediate);
        lastPause = performance.now();
      }
    }
  }
}
