// What the run changed after a checkpoint and is different now, and whose it is.
import { codeOf } from '../runtime/failure.ts';
import { holds } from './content.ts';
import { isPlan } from './coverage.ts';
import { type Checkpoint, type History, historySince, isUnchanged, type PathHistory } from './history.ts';
import { inspect, isAsLeft, type State } from './state.ts';
import { sameXattrs } from './xattrs.ts';

export interface Difference {
  path: string;
  old: State;
  now: State;
  isConflict: boolean;
  /** The content is as it was, but the file has lost or gained its hard links. */
  relinks?: true;
}

export interface Differences extends History {
  differences: Difference[];
  /** With the reason. */
  unreadable: Map<string, string>;
  /** By inode, a name under which a file is as it was. */
  standing: Map<string, string>;
}

function isRunsOwn({ left, isMixed }: PathHistory, now: State, until: number): boolean {
  if (isMixed) return false;
  return left ? isAsLeft(left, now) && sameXattrs(left, now) : Number(now.ctime ?? 0) / 1e6 < until + 1;
}

/** The plans that the run itself wrote are the record of the work, and no part of it. */
export function ownPlans({ records }: Checkpoint): Set<string> {
  const first = new Map<string, State>();
  for (const record of records)
    if (record.t === 'old' && isPlan(record.path) && !first.has(record.path)) first.set(record.path, record.state);
  return new Set([...first].flatMap(([path, { kind }]) => (kind === 'none' ? path : [])));
}

function hasOtherLinks(old: State, now: State | undefined): boolean {
  return old.kind === 'file' && now?.kind === 'file' && old.inode !== now.inode && old.shared !== now.shared;
}

/** Whether the run's changes to a path may add up to something. */
export function mayDiffer(history: PathHistory): boolean {
  return history.old.kind !== 'other' && (!isUnchanged(history) || hasOtherLinks(history.old, history.left));
}

/** The last name of a file is no longer shared by the time that it is saved. */
function markLastNames(histories: PathHistory[]): void {
  const keyOf = ({ inode, mtime }: State) => `${inode}/${mtime}`;
  const shared = new Set(histories.flatMap(({ old }) => (old.shared ? keyOf(old) : [])));
  for (const history of shared.size > 0 ? histories : [])
    if (history.old.kind === 'file' && shared.has(keyOf(history.old))) history.old = { ...history.old, shared: true };
}

export function differencesSince(checkpoint: Checkpoint): Differences {
  const { store, until, version } = checkpoint;
  const found: Differences = {
    ...historySince(checkpoint),
    differences: [],
    unreadable: new Map(),
    standing: new Map(),
  };
  const plans = ownPlans(checkpoint);
  markLastNames([...found.paths.values()]);
  for (const [path, history] of found.paths) {
    if (plans.has(path) || (!mayDiffer(history) && history.old.kind !== 'file')) continue;
    try {
      const now = inspect(store.root, path);
      // Such a store knows nothing of attributes, so they stay as they are.
      if (version < 3)
        for (const state of [history.old, history.left]) if (state?.kind === now.kind) state.xattrs = now.xattrs;
      const { old } = history;
      const isSame = holds(store, path, now, old);
      const isConflict = !isRunsOwn(history, now, until);
      if (isSame && hasOtherLinks(old, now) && !isConflict)
        found.differences.push({ path, old, now, isConflict, relinks: true });
      else if (!isSame && mayDiffer(history)) found.differences.push({ path, old, now, isConflict });
      else if (isSame && old.inode && (old.shared || now.inode === old.inode)) found.standing.set(old.inode, path);
    } catch (error) {
      found.unreadable.set(path, codeOf(error) ?? 'an error');
    }
  }
  return found;
}
