// Decides what a rewind does, and changes nothing.
import { isWithin, nameOf } from '../policy/paths.ts';
import { Failure } from '../runtime/failure.ts';
import { isLive, type RunInfo } from '../runtime/runs.ts';
import { plainLine } from '../text/plain.ts';
import { birthOf, moveKeyOf } from './arrivals.ts';
import { holds, isSound } from './content.ts';
import { isGits } from './coverage.ts';
import { databaseOf, partedFromJournals } from './databases.ts';
import { type Difference, type Differences, differencesSince, mayDiffer, ownPlans } from './differences.ts';
import type { Committed } from './git/committed.ts';
import { planGit } from './git/plan.ts';
import { type Checkpoint, findCheckpoint, historySince, type PathHistory, readCheckpoints } from './history.ts';
import { usesOf } from './in-use.ts';
import { findStanding, fitToTree, linkTwins } from './shape.ts';
import { inspect, isAsLeft, type State } from './state.ts';
import { byPath, type Step } from './steps.ts';
import { ancestorsOf } from './tree.ts';

export type { Difference };

export interface RewindRequest {
  /** A checkpoint's name or number. With none, the latest after which the run changed something. */
  wanted?: string;
  git?: boolean;
}

/** A path that is left as it is. */
export interface Skipped {
  label: 'conflict' | 'in use' | 'not saved' | 'damaged' | 'closed' | 'keep' | 'left out';
  path: string;
  why: string;
}

export interface RewindPlan {
  checkpoint: Checkpoint;
  steps: Step[];
  skipped: Skipped[];
  /** What there is to say about some steps, by path. */
  notes: Map<string, string>;
  gitLines: string[];
}

const EDITED = 'edited outside the run too; left alone';
/** How much a preview reads to find damage. A tiny file costs about as much as a block. */
const MAX_PREVIEW_BYTES = 32 << 20;
const BLOCK = 4096;

/** The steps for the run's own files, less those that can't or must not be taken. */
class Draft {
  readonly steps = new Map<string, Step>();
  readonly skipped = new Map<string, Skipped>();
  readonly notes = new Map<string, string>();
  private readonly found: Differences;

  constructor(found: Differences) {
    this.found = found;
  }

  skip(label: Skipped['label'], path: string, why: string): void {
    this.steps.delete(path);
    if (!this.skipped.has(path)) this.skipped.set(path, { label, path, why });
  }

  add({ path, old, now, isConflict, relinks }: Difference): void {
    const isSameFile = now.shared && old.born !== undefined && now.inode === old.inode && now.born === old.born;
    if (isConflict) this.skip('conflict', path, EDITED);
    else if (old.kind === 'file' && !old.blob) this.skip('not saved', path, 'its old content is not known; left alone');
    else this.steps.set(path, { path, from: now, to: old, relinks, inPlace: isSameFile || undefined });
  }

  followCommit(root: string, { path, branch, wanted }: Committed): void {
    const step = this.steps.get(path);
    const { left, isMixed } = this.found.paths.get(path) ?? {};
    // With no step, an earlier rewind may have taken it back.
    if (!step && (!wanted || !left || isMixed || this.skipped.has(path) || this.found.unreadable.has(path))) return;
    const from = step?.from ?? inspect(root, path);
    if (!step && !isAsLeft(left as State, from)) return;
    const isKnown = from.kind === 'none' || from.hash !== undefined;
    if (wanted && isKnown && from.hash !== wanted.state.hash) {
      this.steps.set(path, { path, from, to: wanted.state, content: wanted.content });
      this.notes.set(path, `as you committed it on ${plainLine(branch)}`);
    } else if (step) this.skip('keep', path, `you committed it on ${plainLine(branch)}, which stays`);
  }

  /** Reads up to so many bytes of what is to be restored, smallest files first. */
  verify(folder: string, bytes: number): void {
    const saved = [...this.steps.values()].filter(({ to, content }) => to.kind === 'file' && !content);
    let rest = bytes;
    for (const { path, to } of saved.sort((a, b) => (a.to.size ?? 0) - (b.to.size ?? 0))) {
      rest -= Math.max(to.size ?? 0, BLOCK);
      if (rest < 0) return;
      if (!isSound(folder, to)) this.skip('damaged', path, `its saved copy in ${folder} is damaged; left alone`);
    }
  }

  respectWriters(root: string, supervisor: number | undefined): void {
    const files = [...this.steps.values()].filter(({ from }) => from.kind === 'file').map(({ path }) => path);
    // A journal may be all that differs, while its database is open.
    const mains = [...this.steps.keys()].filter((path) => databaseOf(path) !== path).map(databaseOf);
    const paths = new Set([
      ...files,
      ...mains.filter((path) => inspect(root, path, { hashed: false }).kind === 'file'),
    ]);
    for (const [path, { how, by }] of usesOf(root, [...paths], supervisor)) {
      const step = this.steps.get(path);
      if (how === 'updated') {
        const problem = `${plainLine(path)} is open in ${by}, and a rewind under it could corrupt it`;
        throw new Failure(`${problem}. Nothing was changed. Stop that process, and rewind again.`);
      }
      if (how === 'outside') this.skip('conflict', path, `open for writing outside the run, in ${by}; left alone`);
      else if (how === 'appended' && step?.to.kind === 'file' && !step.content) step.inPlace = true;
      else this.skip('in use', path, `open in ${by}; stop that, and rewind to this checkpoint again`);
    }
  }

  /** An app that ends without closing its database leaves its last rows in a journal, of which the run knows nothing. */
  respectJournals({ store, time }: Checkpoint): void {
    const isAsItWas = (path: string, now: State) => {
      const { old } = this.found.paths.get(path) ?? {};
      return old ? holds(store, path, now, old) : Number(now.ctime) / 1e6 < time;
    };
    const files = [...this.steps.values()].filter(({ from, to }) => from.kind === 'file' || to.kind === 'file');
    const paths = files.map(({ path }) => path);
    const fits = (path: string, now: State) => this.skipped.has(path) || isAsItWas(path, now);
    for (const [path, journal] of partedFromJournals(store.root, paths, fits))
      this.skip('conflict', path, `${plainLine(nameOf(journal))} was written outside the run; left alone`);
  }

  keepJournalsTogether(): void {
    const mains = new Map([...this.skipped.values()].map((one) => [databaseOf(one.path), one]));
    for (const path of [...this.steps.keys()]) {
      const other = mains.get(databaseOf(path));
      if (other) this.skip('keep', path, `it belongs with ${plainLine(nameOf(other.path))}`);
    }
  }

  /**
   * A moved file that does not return to its old place stays in its new one. Only one from outside the tree gives way
   * to what returns there: one from within may hold the user's edits.
   */
  keepMoved(root: string): void {
    const [byState, byPlace] = [new Map<string, string>(), new Map<string | undefined, string>()];
    const inodes = new Set(this.found.taken.map(({ state }) => state.inode));
    const byBirth = new Map<string, string>();
    for (const { from, path, state } of this.found.taken) {
      byState.set(moveKeyOf(state), from);
      byPlace.set(path, from);
      if (path !== undefined) byBirth.set(`${state.inode}/${state.born}`, from);
    }
    // Within the tree it keeps its inode too, which tells it from a file that was only written at the same moment.
    const byFile = new Map<string, string>();
    for (const path of this.skipped.keys()) {
      const { old, wasRemoved } = this.found.paths.get(path) ?? {};
      if (old?.kind === 'file' && (wasRemoved || old.inode !== this.found.paths.get(path)?.left?.inode))
        byFile.set(`${old.inode}/${moveKeyOf(old)}`, path);
    }
    if (byState.size + byFile.size === 0) return;
    const isReplacedFolder = (folder: string) => !/^(?:none|folder)$/.test(this.steps.get(folder)?.to.kind ?? 'none');
    for (const { path, from, to } of [...this.steps.values()]) {
      const isArrival = from.kind === 'file' && moveKeyOf(from) !== moveKeyOf(to) && !isGits(path);
      const born = from.inode && inodes.has(from.inode) && birthOf(root, path);
      const arrived = byBirth.get(`${from.inode}/${born}`) ?? byPlace.get(path);
      const outside = arrived ?? byState.get(moveKeyOf(from));
      const origin = outside ?? byFile.get(`${from.inode}/${moveKeyOf(from)}`);
      if (!isArrival || origin === undefined) continue;
      const moved = `moved here from ${plainLine(origin)}`;
      const isInTheWay = to.kind !== 'none' || ancestorsOf(path).some(isReplacedFolder);
      const isChanged = arrived !== undefined && !byState.has(moveKeyOf(from));
      if (isInTheWay && outside !== undefined) this.notes.set(path, `what was ${moved} goes to \`planguard kept\``);
      else if (isChanged) this.skip('keep', path, `${moved}, then changed; see \`planguard kept\``);
      else this.skip('keep', path, `${moved}, where it does not return`);
    }
  }

  fit(root: string): Step[] {
    const mayCreate = (folder: string) => this.found.paths.has(folder) || isGits(folder);
    const fit = () => fitToTree(root, [...this.steps.values()], mayCreate);
    let fitted = fit();
    const before = this.steps.size;
    for (const path of fitted.blocked) this.skip('conflict', path, EDITED);
    this.keepJournalsTogether();
    this.keepMoved(root);
    // Another user's folder stays in its new place, and an empty one in the old would pass for it.
    for (const path of fitted.kept) {
      const { owner } = this.steps.get(path)?.from ?? {};
      for (const { path: old, from, to } of owner ? [...this.steps.values()] : []) {
        const isTwin = from.kind === 'none' && nameOf(old) === nameOf(path) && `${to.owner}` === `${owner}`;
        if (isTwin && to.kind === 'folder') this.skip('closed', old, `another user's, and now ${plainLine(path)}`);
      }
    }
    if (this.steps.size < before) fitted = fit();
    for (const path of fitted.blocked) this.skip('conflict', path, EDITED);
    for (const path of fitted.kept.filter((folder) => folder !== '.planguard' && !isGits(folder)))
      this.skip('keep', `${path}/`, 'it holds files that stay');
    return fitted.steps;
  }
}

function planFor(run: RunInfo, checkpoint: Checkpoint, { git }: RewindRequest, verifies: boolean): RewindPlan {
  const { store } = checkpoint;
  const found = differencesSince(checkpoint);
  const draft = new Draft(found);
  for (const difference of found.differences) if (!isGits(difference.path)) draft.add(difference);
  const inGit = found.differences.filter(({ path, relinks }) => isGits(path) && !relinks);
  const ofGit = planGit(checkpoint, inGit, found.paths, { git });
  for (const step of ofGit.steps) draft.steps.set(step.path, step);
  for (const file of ofGit.committed) draft.followCommit(store.root, file);
  for (const tree of ofGit.keptTrees) {
    const going = [...draft.steps.values()].filter(({ path, to }) => to.kind === 'none' && isWithin(path, tree));
    for (const { path } of going) draft.steps.delete(path);
    if (going.length > 0) draft.skip('keep', `${tree}/`, 'the files of a checkout that stays');
  }
  for (const [path, why] of ofGit.unreadable) draft.skip('damaged', path, `${why} It is left alone`);
  for (const [path, code] of found.unreadable) draft.skip('closed', path, `it can't be read: ${code}; left alone`);
  for (const path of found.rebuilt)
    draft.skip('left out', `${path}/`, 'changed, but not saved: rebuild it with its tool');
  draft.verify(store.folder, verifies ? Number.POSITIVE_INFINITY : MAX_PREVIEW_BYTES);
  draft.respectWriters(store.root, isLive(run) ? run.pid : undefined);
  draft.respectJournals(checkpoint);
  const fitted = draft.fit(store.root);
  const files = fitted.filter(({ path }) => !isGits(path));
  findStanding(store.root, files, found.standing);
  linkTwins(files, found.standing);
  const twins = new Set(files.map(({ twin }) => twin));
  // With no twin left to join, a file that is right needs no step.
  const steps = fitted.filter(
    ({ path, relinks, from, twin }) => !relinks || from.shared || twin !== undefined || twins.has(path),
  );
  return {
    checkpoint,
    steps,
    skipped: [...draft.skipped.values()].sort(byPath),
    notes: draft.notes,
    gitLines: ofGit.lines,
  };
}

/** `git status` rewrites the index, and stages nothing by that. */
function isRefreshed({ old, left }: PathHistory): boolean {
  return old.meaning !== undefined && old.meaning === left?.meaning;
}

/** A plan costs as much as all that follows its checkpoint, so it is made only if this turn left something. */
function turnsThatMatter(checkpoints: Checkpoint[]): (checkpoint: Checkpoint) => boolean {
  const plans = new Set(checkpoints.slice(0, 1).flatMap((first) => [...ownPlans(first)]));
  return (checkpoint) => {
    const { store } = checkpoint;
    const { paths, rebuilt } = historySince(checkpoint, checkpoint.end);
    const differing = [...paths].filter(([path, history]) => {
      if (plans.has(path) || !mayDiffer(history) || isRefreshed(history)) return false;
      try {
        const now = inspect(store.root, path);
        return now.shared !== history.old.shared || !holds(store, path, now, history.old);
      } catch {
        return true;
      }
    });
    return rebuilt.length > 0 || differing.length > 0;
  };
}

/** What is damaged is left out. Without `verifies`, only the smaller files are checked for that. */
export function planRewind(run: RunInfo, request: RewindRequest, verifies = false): RewindPlan {
  const checkpoints = readCheckpoints(run);
  const planOf = (checkpoint: Checkpoint) => planFor(run, checkpoint, request, verifies);
  if (request.wanted !== undefined) return planOf(findCheckpoint(checkpoints, request.wanted));
  const last = checkpoints.at(-1);
  if (!last) throw new Failure(`run ${run.id} has no checkpoints, so there is nothing to rewind.`);
  const matters = turnsThatMatter(checkpoints);
  // After a rewind that left new commits, `--git` finishes it, where a plain one would undo it.
  const isRewindToFinish = ({ cause }: Checkpoint) => request.git && cause === 'before rewind';
  const changed = checkpoints.filter(({ paths }) => paths > 0);
  // The turns that a rewind has undone are no place to go back to: that would bring their files back.
  let undoneFrom = Number.POSITIVE_INFINITY;
  for (const checkpoint of changed.toReversed()) {
    if (checkpoint.number >= undoneFrom) continue;
    let goal: Checkpoint | undefined;
    if (isRewindToFinish(checkpoint)) {
      undoneFrom = checkpoint.target ?? undoneFrom;
      goal = checkpoints.find((one) => one.number === checkpoint.target && !isRewindToFinish(one));
    } else if (matters(checkpoint)) goal = checkpoint;
    const plan = goal && planOf(goal);
    if (plan && plan.steps.length + plan.skipped.length > 0) return plan;
  }
  return planOf(changed.find((one) => !isRewindToFinish(one)) ?? last);
}
