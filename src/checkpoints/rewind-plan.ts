// Decides what a rewind does, and changes nothing.
import { Failure } from '../runtime/failure.ts';
import type { RunInfo } from '../runtime/runs.ts';
import { gitFolderOf } from './coverage.ts';
import { type Checkpoint, findCheckpoint, historySince, type PathHistory, readCheckpoints } from './history.ts';
import { fitToTree, linkTwins } from './shape.ts';
import { inspect, isIdentical, isUnedited, type State } from './state.ts';
import type { Step } from './steps.ts';
import { holds } from './store.ts';

export interface RewindPlan {
  checkpoint: Checkpoint;
  steps: Step[];
  /** Edited by someone else too. */
  conflicts: string[];
  /** Changed with no copy of the old content. */
  unsaved: string[];
  /** Folders that the run made, and that hold something else now. */
  kept: string[];
  rebuilt: string[];
}

/** A path that the run changed, and that differs now from what it was. */
export interface Difference {
  path: string;
  old: State;
  now: State;
  isConflict: boolean;
}

function isRunsOwn({ left, isMixed }: PathHistory, now: State, until: number): boolean {
  if (isMixed) return false;
  return left ? isUnedited(left, now) : Number(now.ctime ?? 0) / 1e6 < until + 1;
}

/** Commits and refs stay. A git folder is rewound only as a whole: if the run destroyed it, or made it in a subfolder. */
function staysAsItIs(git: string, paths: Map<string, PathHistory>, differences: Difference[], root: string): boolean {
  const [old, now] = [paths.get(git)?.old, inspect(root, git)];
  if (now.kind !== 'folder' && old?.kind !== 'folder') return old?.kind === 'none' && git === '.git';
  const isTouched = () => differences.some(({ path, isConflict }) => isConflict && gitFolderOf(path) === git);
  if (old && old.kind !== 'folder') return git === '.git' || isTouched();
  return inspect(root, `${git}/HEAD`).kind !== 'none' && now.kind === 'folder';
}

export function differencesSince(checkpoint: Checkpoint): {
  differences: Difference[];
  paths: Map<string, PathHistory>;
  rebuilt: string[];
  /** By inode, a name under which a file with hard links is as it was. */
  standing: Map<string, string>;
} {
  const { store, until } = checkpoint;
  const { paths, rebuilt } = historySince(checkpoint);
  const standing = new Map<string, string>();
  const all: Difference[] = [];
  for (const [path, history] of paths) {
    const { old, left, isMixed } = history;
    const now = inspect(store.root, path);
    if (old.kind === 'other') continue;
    if (holds(store, path, now, old)) {
      if (old.shared && now.inode === old.inode) standing.set(old.inode as string, path);
    } else if (isMixed || !left || !isIdentical(old, left)) {
      all.push({ path, old, now, isConflict: !isRunsOwn(history, now, until) });
    }
  }
  const gitFolders = new Set(all.flatMap(({ path }) => gitFolderOf(path) ?? []));
  const staying = new Set<string | undefined>(
    [...gitFolders].filter((git) => staysAsItIs(git, paths, all, store.root)),
  );
  return { differences: all.filter(({ path }) => !staying.has(gitFolderOf(path))), paths, rebuilt, standing };
}

function planFor(checkpoint: Checkpoint): RewindPlan {
  const { differences, paths, rebuilt, standing } = differencesSince(checkpoint);
  const [wanted, conflicts, unsaved]: [Step[], string[], string[]] = [[], [], []];
  for (const { path, old, now, isConflict } of differences) {
    if (isConflict) conflicts.push(path);
    else if (old.kind === 'file' && !old.blob) unsaved.push(path);
    else wanted.push({ path, from: now, to: old });
  }
  const { steps, blocked, kept } = fitToTree(checkpoint.store.root, wanted, (folder) => paths.has(folder));
  linkTwins(steps, standing);
  return {
    checkpoint,
    steps,
    conflicts: [...conflicts, ...blocked].sort(),
    unsaved: unsaved.sort(),
    kept: kept.filter((folder) => folder !== '.planguard').sort(),
    rebuilt,
  };
}

/** With no checkpoint named, the plan is for the latest one after which the run changed something. */
export function planRewind(run: RunInfo, wanted?: string): RewindPlan {
  const checkpoints = readCheckpoints(run);
  if (wanted !== undefined) return planFor(findCheckpoint(checkpoints, wanted));
  let plan: RewindPlan | undefined;
  for (const checkpoint of checkpoints.filter(({ paths }) => paths > 0).reverse()) {
    plan = planFor(checkpoint);
    if (plan.steps.length + plan.conflicts.length + plan.unsaved.length + plan.rebuilt.length > 0) break;
  }
  const last = checkpoints.at(-1);
  if (!last) throw new Failure(`run ${run.id} has no checkpoints, so there is nothing to rewind.`);
  return plan ?? planFor(last);
}
