// Decides what a rewind does inside git folders, and changes nothing. A repository that came, went or was replaced is
// rewound as a whole. In any other, refs and the index go back by what they say, so that new commits can stay.

import { isBelow } from '../../policy/paths.ts';
import { messageOf } from '../../runtime/failure.ts';
import { plainLine } from '../../text/plain.ts';
import type { Difference } from '../differences.ts';
import type { Checkpoint, PathHistory } from '../history.ts';
import type { Step } from '../steps.ts';
import type { StoreRecord } from '../store.ts';
import { walk } from '../tree.ts';
import { branchBeingRebased, type Checkout, planCheckout } from './checkout.ts';
import { type Committed, committedFiles, tellOfCommittedFiles } from './committed.ts';
import type { GitFolder } from './folder.ts';
import { readIndex, stagedIn } from './index-file.ts';
import { keptRefs, overtakenIn } from './kept-refs.ts';
import { gitFoldersIn, isCheckedOutHere, splitOff, treeOf } from './layout.ts';
import { ObjectPool } from './lost-objects.ts';
import { LEFT_ALONE, Outcome } from './outcome.ts';
import { partOf } from './parts.ts';
import { RefPlan } from './ref-plan.ts';
import { idsOf, readRefs, tipsIn, usesReftable } from './refs.ts';

const MAX_FILE_LINES = 20;

/** Whether someone outside the run has done more in the folder than look. */
function isUsedByOthers(folder: GitFolder): boolean {
  const matters = (path: string) => partOf(path) !== 'cache' && partOf(path) !== 'lock';
  const isShared = (path: string) =>
    folder.isShared(path, /(?:^|\/)index$/.test(path) ? stagedIn(folder.now.read(path)) : undefined);
  let isUsed = [...folder.differences.keys()].some((path) => matters(path) && isShared(path));
  walk(folder.checkpoint.store.root, folder.path, (inside, stats) => {
    const path = inside.slice(folder.path.length + 1);
    isUsed ||= !stats.isDirectory() && !folder.history.has(path) && matters(path);
    return !isUsed;
  });
  return isUsed;
}

/** As by `rm -rf .git && git init`, and not by moving it away and back. */
function wasReplaced(folder: GitFolder, pool: ObjectPool): boolean {
  return ['objects', 'HEAD'].every((path) => folder.history.get(path)?.wasRemoved) && pool.isAnother();
}

function restoreWhole(folder: GitFolder, outcome: Outcome): void {
  for (const [path, { old }] of folder.differences) {
    if (partOf(path) === 'lock' && old.kind === 'file') outcome.write(folder, path, undefined);
    else outcome.restore(folder, path);
  }
  if (folder.past.kind('objects') !== 'folder') return;
  const pool = new ObjectPool(folder, false);
  const tips = tipsIn(folder.refs.past).filter((id) => pool.provide(id));
  for (const { id } of readIndex(folder.past.read('index'))?.entries ?? []) pool.provideBlob(id);
  const kept = keptRefs(folder, pool, new Map(overtakenIn(folder)), tips, outcome);
  const saved = readRefs(folder.past);
  const unsaved = [...folder.refs.past.values].filter(([name, value]) => saved.values.get(name) !== value);
  const edits = new Map([...unsaved, ...kept].map(([name, value]) => [name, { value }]));
  for (const [path, content] of edits.size > 0 ? saved.filesFor(edits) : []) outcome.write(folder, path, content);
  pool.finish(outcome);
}

/** For a folder that is not there at both times. Returns whether it is dealt with. */
function planComingOrGoing(folder: GitFolder, mayGo: boolean, outcome: Outcome): boolean {
  const [wasThere, isThere] = [folder.past, folder.now].map((files) => files.kind('') === 'folder');
  if (wasThere && isThere) return false;
  if (!folder.differences.has('')) return true;
  const isNew = folder.past.kind('') === 'none';
  const past = isNew ? 'new' : folder.now.kind('') === 'none' ? 'deleted' : 'replaced';
  const subject = /\/worktrees\/[^/]+$/.test(folder.path) ? 'worktree' : wasThere || isThere ? 'repository' : 'link';
  if (isThere ? isUsedByOthers(folder) : folder.isShared('')) {
    outcome.tell(folder, {
      label: isNew ? 'keep' : 'conflict',
      subject,
      past,
      more: 'used outside the run too; left alone',
    });
    const tree = isNew && isThere ? treeOf(folder) : undefined;
    if (tree) outcome.keptTrees.push(tree);
  } else if (isNew && isThere && !mayGo) {
    outcome.tell(folder, {
      label: 'keep',
      subject,
      past,
      more: subject === 'worktree' ? 'it lies outside the workspace' : '`rewind --git` removes it',
    });
  } else {
    restoreWhole(folder, outcome);
    outcome.tell(folder, { label: isNew ? 'remove' : 'restore', subject, past });
  }
  return true;
}

/** Hooks, config and the like are rewound like any file, and what git needs to work comes back. */
function planFiles(folder: GitFolder, outcome: Outcome): void {
  let told = 0;
  for (const [path, { old, now }] of [...folder.differences].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const part = partOf(path);
    const isFolder = old.kind === 'folder' || now.kind === 'folder';
    const isMissed = now.kind === 'none' && old.kind !== 'none';
    const isDamaged = old.kind === 'file' && folder.history.get(path)?.byOthers;
    const isWanted =
      part === 'file' ||
      (part === 'lock' && old.kind === 'none') ||
      (part === 'data' && (isMissed || isDamaged)) ||
      (part === 'cache' && isDamaged && !isMissed && !folder.isShared(path)) ||
      (old.kind === 'folder' && (now.kind === 'folder' || /^(?:objects|refs|reftable)$/.test(path))) ||
      // In a repository of reftables, these only make older versions of git stop.
      (usesStubs(folder, path) && old.kind === 'file');
    if (!isWanted) continue;
    const past = isMissed ? 'deleted' : old.kind === 'none' ? 'new' : 'changed';
    const report = { subject: `${isFolder ? 'folder' : 'file'} ${path || '.git'}`, past };
    const isShared = folder.isShared(path);
    if (!isShared && !outcome.restore(folder, path)) continue;
    if (isFolder && past !== 'changed' && part === 'file') continue;
    if (isShared) outcome.tell(folder, { ...report, label: 'conflict', more: LEFT_ALONE });
    else if (++told <= MAX_FILE_LINES)
      outcome.tell(folder, { ...report, label: past === 'new' ? 'remove' : 'restore' });
  }
  if (told > MAX_FILE_LINES)
    outcome.tell(folder, { label: 'restore', subject: 'files', past: `${told - MAX_FILE_LINES} more changed` });
}

function usesStubs(folder: GitFolder, path: string): boolean {
  return (path === 'HEAD' || path === 'refs/heads') && usesReftable(folder.past);
}

function planRepository(folder: GitFolder, isOuterHere: boolean, movesBack: boolean, outcome: Outcome): void {
  const isMain = folder.path === '.git';
  if (planComingOrGoing(folder, !isMain || movesBack, outcome)) return;
  const pool = new ObjectPool(folder);
  const isReplaced = wasReplaced(folder, pool);
  if (isReplaced) {
    const isUsed = isUsedByOthers(folder);
    const isStuck = isUsed && usesReftable(folder.past) !== usesReftable(folder.now);
    outcome.tell(folder, {
      label: isStuck ? 'conflict' : 'restore',
      subject: 'repository',
      past: 'replaced by another',
      more: isStuck ? LEFT_ALONE : 'rewind again to get the other back',
    });
    if (!isUsed) restoreWhole(folder, outcome);
    if (!isUsed || isStuck) return;
  }

  const common: Checkout = {
    folder,
    plan: new RefPlan(folder, pool, outcome),
    isHere: isCheckedOutHere(folder, isOuterHere),
  };
  const checkouts = [common];
  const submodules = splitOff(folder, 'modules').map((inner) => [inner, common.isHere] as const);
  for (const worktree of splitOff(folder, 'worktrees')) {
    const isHere = isCheckedOutHere(worktree, false);
    if (planComingOrGoing(worktree, isHere, outcome)) {
      if (outcome.steps.get(worktree.path)?.to.kind === 'none')
        common.plan.endanger(worktree.refs.now.values.get('HEAD'), 'HEAD');
      else for (const id of tipsIn(worktree.refs.past)) pool.provide(id);
      continue;
    }
    checkouts.push({ folder: worktree, plan: new RefPlan(worktree, pool, outcome), isHere });
    submodules.push(...splitOff(worktree, 'modules').map((inner) => [inner, isHere] as const));
  }

  const rebased = checkouts.flatMap((one) => (one.isHere && branchBeingRebased(one.folder)) || []);
  const isForced = movesBack || isReplaced;
  common.plan.planBranches((name) => isForced || rebased.includes(name));
  common.plan.planStashes(isForced);
  const heads = checkouts.map((one) => planCheckout(one, common, outcome));
  const endangered = new Map(checkouts.flatMap(({ plan }) => [...plan.endangered]));
  // HEAD is no lasting name.
  const tips = idsOf([...common.plan.values].flatMap(([name, value]) => (name.startsWith('refs/') ? value : [])));
  for (const [name, id] of keptRefs(folder, pool, endangered, tips, outcome)) common.plan.set(name, id);
  pool.finish(outcome);
  for (const [place, one] of checkouts.entries()) {
    planFiles(one.folder, outcome);
    one.plan.finish(heads[place] as [string, string]);
  }
  for (const [inner, isHere] of submodules) planRepository(inner, isHere, movesBack, outcome);
}

function isLatestRewind({ cause, records, end }: Checkpoint): boolean {
  const isRefChange = (record: StoreRecord) => record.t === 'old' && /(?:^|\/)(?:refs\/|HEAD$)/.test(record.path);
  return cause === 'before rewind' && !records.slice(end).some(isRefChange);
}

export interface GitPlan {
  steps: Step[];
  /** Nothing is to be removed from these folders: they hold new checkouts that stay. */
  keptTrees: string[];
  /** The run's files that are to fit the user's commits. */
  committed: Committed[];
  /** For `rewind`. */
  lines: string[];
  /** For `diff`. */
  notes: string[];
  /** The git folders that are left alone, because something of theirs could not be read. */
  unreadable: Map<string, string>;
}

export function planGit(
  checkpoint: Checkpoint,
  differences: Difference[],
  paths: Map<string, PathHistory>,
  options: { git?: boolean },
): GitPlan {
  const [planned, unreadable] = [new Map<GitFolder, Outcome>(), new Map<string, string>()];
  const committed: Committed[] = [];
  // To undo a rewind is to take back what it did to the refs, too.
  const movesBack = options.git === true || isLatestRewind(checkpoint);
  for (const folder of differences.length > 0 ? gitFoldersIn(checkpoint, paths, differences) : []) {
    const outcome = new Outcome();
    try {
      if (folder.differences.size > 0) planRepository(folder, !folder.path.startsWith('/'), movesBack, outcome);
      if (options.git) for (const file of committedFiles(outcome, paths)) committed.push(file);
      else tellOfCommittedFiles(outcome, paths);
      planned.set(folder, outcome);
    } catch (error) {
      unreadable.set(folder.path, plainLine(messageOf(error)));
    }
  }
  const keptTrees = [...planned.values()].flatMap((outcome) => outcome.keptTrees);
  // A checkout that stays needs its `.git` file, and the repositories in it.
  const outcomes = [...planned].map(([{ path, past }, outcome]) =>
    past.kind('') === 'none' && outcome.steps.size > 0 && keptTrees.some((tree) => isBelow(path, tree))
      ? { steps: new Map<string, Step>(), lines: [], notes: outcome.notes }
      : outcome,
  );
  const unknown = [...unreadable].map(([path, why]) => `what happened in ${plainLine(path)} is not known: ${why}`);
  return {
    steps: outcomes.flatMap(({ steps }) => [...steps.values()]),
    keptTrees,
    committed,
    lines: outcomes.flatMap(({ lines }) => lines),
    notes: [...outcomes.flatMap(({ notes }) => notes), ...unknown],
    unreadable,
  };
}
