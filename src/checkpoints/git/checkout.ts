// Decides what becomes of one checkout: its HEAD, its index, and a rebase or merge that is under way. These three only
// make sense together.

import { inspect } from '../state.ts';
import { childOf } from '../tree.ts';
import type { Files } from './files.ts';
import type { GitFolder } from './folder.ts';
import { readIndex, stagedIn } from './index-file.ts';
import { LEFT_ALONE, type Outcome, PRUNED, short } from './outcome.ts';
import { isOperationRef, OPERATIONS, partOf } from './parts.ts';
import { describeRef } from './ref-names.ts';
import type { RefPlan } from './ref-plan.ts';
import { type Refs, resolve, targetOf, usesReftable } from './refs.ts';
import { restage } from './restage.ts';

export interface Checkout {
  folder: GitFolder;
  /** For its own refs, such as HEAD. */
  plan: RefPlan;
  /** Whether its files are in the workspace, and so are rewound. */
  isHere: boolean;
}

/** What all checkouts of a repository share. */
export type Common = Pick<Checkout, 'folder' | 'plan'>;

function describeHead(value: string): string {
  const branch = targetOf(value);
  return branch === undefined ? `commit ${short(value)}` : describeRef(branch);
}

function operationIn(files: Files, refs: Refs): string | undefined {
  return Object.entries(OPERATIONS).find(([path]) => files.kind(path) !== 'none' || refs.values.has(path))?.[1];
}

/** A rebase can only go on if its branch is where the rebase began. */
export function branchBeingRebased({ past }: GitFolder): string | undefined {
  return (past.read('rebase-merge/head-name') ?? past.read('rebase-apply/head-name'))?.toString().trim();
}

/** Says whether HEAD goes back, stays where someone else put it, or was never moved. */
function planHead({ folder, plan, isHere }: Checkout, common: Common, outcome: Outcome): 'back' | 'stuck' | 'same' {
  const { past, now } = folder.refs;
  const [was, is] = [past.values.get('HEAD'), now.values.get('HEAD')];
  if (was === undefined || was === is) return 'same';
  const who = folder.whoChanged('HEAD');
  if (is !== undefined && (!isHere || who === 'other')) return 'stuck';
  const report = { subject: 'HEAD', past: is ? `moved from ${describeHead(was)} to ${describeHead(is)}` : 'damaged' };
  const branch = targetOf(was);
  const existed = branch !== undefined && (common.folder.refs.past.values.has(branch) || wasLeftFromACommit(folder));
  if (is !== undefined && (who === 'both' || (existed && !common.plan.values.has(branch)))) {
    plan.endanger(was, 'HEAD');
    outcome.tell(folder, { ...report, label: 'conflict', more: LEFT_ALONE });
    return 'stuck';
  }
  if (branch === undefined && !plan.pool.provide(was)) {
    outcome.tell(folder, { ...report, label: 'not saved', more: PRUNED });
    return 'stuck';
  }
  plan.endanger(is, 'HEAD');
  plan.set('HEAD', was);
  outcome.tell(folder, { ...report, label: 'restore', more: `back on ${describeHead(was)}` });
  return 'back';
}

/** Tells a branch that someone has deleted since from one that had no commit yet. */
function wasLeftFromACommit({ refs }: GitFolder): boolean {
  return (
    refs.past.logOf('HEAD').length > 0 &&
    /[^0]/.test(refs.now.logOf('HEAD')[refs.past.logOf('HEAD').length]?.from ?? '')
  );
}

/** A commit leaves the index staging what it did, and is someone's use of it all the same. */
function wasCommittedOutside({ folder }: Checkout, common: Common): boolean {
  const branch = targetOf(folder.refs.now.values.get('HEAD'));
  const staged = folder.history.get('index')?.left?.mtime;
  if (branch === undefined || staged === undefined || !folder.isShared('index')) return false;
  if (common.folder.history.has(branch) && common.folder.whoChanged(branch) === 'run') return false;
  const file = usesReftable(common.folder.now) ? common.folder.refList : branch;
  const { mtime } = inspect(folder.checkpoint.store.root, childOf(common.folder.path, file));
  return mtime !== undefined && BigInt(mtime) >= BigInt(staged);
}

/** A branch that the run never touched was not saved. If someone has moved it, the logs say where it was. */
function leftByOthers({ refs }: GitFolder, { folder }: Common): string | undefined {
  const branch = targetOf(refs.past.values.get('HEAD'));
  if (branch === undefined || folder.history.has(branch)) return undefined;
  const logged = refs.past.logOf('HEAD').at(-1)?.to;
  return folder.refs.now.logOf(branch).some(({ from }) => from === logged) ? logged : undefined;
}

/** Returns the commit that is checked out now, and the one that will be. */
export function planCheckout(
  checkout: Checkout,
  common: Common,
  outcome: Outcome,
): [string | undefined, string | undefined] {
  const { folder, plan, isHere } = checkout;
  const { past, now } = folder.refs;
  const head = planHead(checkout, common, outcome);
  const commitThen = resolve(past.values.get('HEAD'), common.folder.refs.past.values);
  const commitAfter = resolve(plan.values.get('HEAD'), common.plan.values);

  const isIndexTouched = folder.differences.has('index');
  const [stagedThen, staged] = [folder.past, folder.now].map((files) =>
    isIndexTouched ? stagedIn(files.read('index')) : '',
  );
  const isShared = (isIndexTouched && folder.isShared('index', staged)) || wasCommittedOutside(checkout, common);
  const [then, underWay] = [operationIn(folder.past, past), operationIn(folder.now, now)];
  const isStarted = underWay !== undefined && underWay !== then;
  const goesBack =
    head === 'back' || (isHere && head === 'same' && !isShared && (commitAfter === commitThen || isStarted));

  const isDamaged = stagedThen !== staged && staged === undefined && !isShared;
  const base = leftByOthers(folder, common) ?? commitThen;
  const isAhead = commitAfter !== undefined && commitAfter !== base;
  if (stagedThen !== staged || (goesBack && isAhead)) {
    const report = { subject: 'index', past: isDamaged ? 'removed or damaged' : 'what is staged changed' };
    const { old, left, isMixed } = folder.history.get('index') ?? {};
    if (goesBack || isDamaged) {
      const more = isShared ? 'also outside the run: rewind again to get that back' : undefined;
      const index = readIndex(folder.past.read('index'));
      const content = isAhead ? restage(index, base, commitAfter, plan.pool.graph) : undefined;
      if (content) {
        if (stagedIn(content) !== stagedIn(folder.now.read('index'))) {
          outcome.write(folder, 'index', content);
          outcome.tell(folder, { ...report, label: 'restore', more: more ?? 'with the commits that stay' });
        }
      } else if (outcome.restore(folder, 'index')) {
        const warning = 'it may stage the reverse of the commits that stay: run `git reset`';
        outcome.tell(folder, { ...report, label: 'restore', more: isAhead ? warning : more });
      }
      for (const { id } of index?.entries ?? []) plan.pool.provideBlob(id);
    } else if (isShared && isHere && (isMixed || old?.meaning !== left?.meaning))
      outcome.tell(folder, { ...report, label: 'conflict', more: LEFT_ALONE });
  }

  const files = [...folder.differences.keys()].filter((path) => partOf(path) === 'operation');
  // A merge that a staying commit has finished is not under way again.
  if (goesBack && (!isAhead || isStarted) && !files.some((path) => folder.isShared(path))) {
    for (const path of files) outcome.restore(folder, path);
    for (const name of plan.changed().filter(isOperationRef)) plan.set(name, past.values.get(name));
    if (isStarted) outcome.tell(folder, { label: 'remove', subject: underWay, past: 'begun and not finished' });
    if (then && files.length > 0)
      outcome.tell(folder, { label: 'restore', subject: then, past: 'went on', more: 'under way again' });
  } else if (isStarted && isHere)
    outcome.tell(folder, { label: 'conflict', subject: underWay, past: 'begun and not finished', more: LEFT_ALONE });
  const branch = targetOf(plan.values.get('HEAD'));
  const hadHead = past.values.has('HEAD');
  if (isHere && isAhead && hadHead && branch !== undefined && common.folder.whoChanged(branch) === 'other')
    outcome.committedOutside.push({ folder, branch, from: base, to: commitAfter, pool: plan.pool });
  return [resolve(now.values.get('HEAD'), common.folder.refs.now.values), commitAfter];
}
