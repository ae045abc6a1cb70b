// An index that is older than its branch stages the reverse of the commits since, and the next commit would undo them.
import { ancestorsOf } from '../tree.ts';
import type { Graph } from './graph.ts';
import { encodeIndex, type Index, type IndexEntry, TREE } from './index-file.ts';

const SKIP_WORKTREE = 0x4000;

/**
 * The index as it was on the commit `from`, for a checkout of `to`: what was staged stays so, unless the commits between
 * changed that path. Of a split or sparse index nothing stays. Undefined if the commits can't be read.
 */
export function restage(
  index: Index | undefined,
  from: string | undefined,
  to: string,
  graph: Graph,
): Buffer | undefined {
  const isPlain = index && !index.shared && !index.entries.some(({ mode }) => mode === TREE);
  const changes = graph.changesBetween(isPlain ? from : undefined, to);
  if (!changes) return undefined;
  const old = isPlain ? index.entries : [];
  const skipped = new Set(old.flatMap(({ path, moreFlags }) => (moreFlags & SKIP_WORKTREE ? path : [])));
  const added = [...changes].flatMap(([path, entry]): IndexEntry[] =>
    entry ? [{ ...entry, path, flags: 0, moreFlags: skipped.has(path) ? SKIP_WORKTREE : 0 }] : [],
  );
  const folders = new Set(added.flatMap(({ path }) => ancestorsOf(path)));
  const staying = old.filter(
    ({ path }) => !changes.has(path) && !folders.has(path) && !ancestorsOf(path).some((above) => changes.get(above)),
  );
  return encodeIndex([...staying, ...added], to.length / 2);
}
