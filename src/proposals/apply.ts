// Brings a proposal into the workspace, all or nothing.
import { mkdirSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { findRebuiltFolders, gitFolderOf } from '../checkpoints/coverage.ts';
import { databaseOf, partedFromJournals } from '../checkpoints/databases.ts';
import { appliedFolder } from '../checkpoints/history.ts';
import { whereOf } from '../checkpoints/ignore.ts';
import { usesOf } from '../checkpoints/in-use.ts';
import { line, listSteps } from '../checkpoints/listing.ts';
import { fitToTree, linkTwins } from '../checkpoints/shape.ts';
import { inspect, isUnedited } from '../checkpoints/state.ts';
import type { Step } from '../checkpoints/steps.ts';
import { capture, type Store, saveContent } from '../checkpoints/store.ts';
import { transact } from '../checkpoints/transaction.ts';
import { readEntry } from '../checkpoints/tree.ts';
import { type FileChange, isSameVersion, readVersion, type Version } from '../checkpoints/versions.ts';
import { isBelow, isWithin } from '../policy/paths.ts';
import { gitPartOf } from '../policy/scope.ts';
import { codeOf, Failure } from '../runtime/failure.ts';
import { plainLine } from '../text/plain.ts';
import { saveBase } from './bases.ts';
import { mergeVersions } from './merge.ts';
import { keepsFixedLines, LARGEST_WITH_RANGE } from './only.ts';
import type { Proposal } from './proposal.ts';
import { mayHoldOwnPath } from './relocate.ts';
import { type ProposedChange, proposedVersion, scanProposal } from './scan.ts';

const MAX_POINTER_BYTES = 8192;
const CACHE = /^(?:.*?\/)??(?:__pycache__|\.(?:pytest|mypy|ruff)_cache)(?=\/|$)/s;

export interface ApplyPlan {
  steps: Step[];
  versions: Map<string, Version>;
  /** The steps and what is left out, for people. */
  lines: string[];
  /** Changes remain that were not chosen. */
  isPartial: boolean;
  merges: Merge[];
  dotGits: string[];
}

/** From the workspace's file to what it will be. */
interface Merge extends FileChange {
  base: Version;
  proposed: Version;
}

function refuse(problem: string, lines: string[], advice: string): never {
  throw new Failure(`${problem}:\n${lines.join('\n')}\nNothing was changed. ${advice}`, 1);
}

/** The changes at or below the chosen paths, their journals, and the new folders that those need. */
function choose(changes: ProposedChange[], chosen: string[]): ProposedChange[] {
  const isIn = (path: string, one: string) => one === '' || isWithin(path, one) || databaseOf(path) === one;
  const idle = chosen.find((one) => !changes.some(({ path }) => isIn(path, one)));
  if (idle !== undefined) {
    throw new Failure(
      `the proposal does not change ${plainLine(idle || '.')}. \`planguard diff --stat\` lists what it does.`,
    );
  }
  return changes.filter(({ path, real, now }) =>
    chosen.some(
      (one) => isIn(path, one) || (isBelow(one, path) && real.kind !== 'folder' && now.state.kind === 'folder'),
    ),
  );
}

/** The git folder of the workspace's repository that a `.git` file names, if it is a worktree's. */
function worktreeNamedBy({ content }: Version, { workspace }: Proposal): string | undefined {
  const [start, text] = [`gitdir: ${workspace}/`, content?.toString() ?? ''];
  return text.startsWith(start) ? /^(\.git\/worktrees\/\w[\w.-]*)\n$/.exec(text.slice(start.length))?.[1] : undefined;
}

/** Whether the workspace has that git folder, and no other checkout goes on using it. */
function isFreeFor(path: string, worktree: string, { workspace, copy }: Proposal): boolean {
  const named = readEntry(workspace, `${worktree}/gitdir`, MAX_POINTER_BYTES)?.toString().trim();
  const user = named && resolve(workspace, worktree, named);
  if (!user || !isBelow(user, workspace)) return false;
  return relative(workspace, user) === path || inspect(copy, relative(workspace, user)).kind === 'none';
}

/** Why a change must not cross over, and the path to name. An apply is not guarded, and git runs what its folder says. */
function barrierTo({ path, now, movedFrom }: ProposedChange, proposal: Proposal): [string, string] | undefined {
  const reaches = (own: string) => isWithin(path, own) || (isBelow(own, path) && now.state.kind !== 'folder');
  if (proposal.protectedPaths.some(reaches)) return [path, "planguard's own files are never applied"];
  const git = gitFolderOf(path);
  if (git === undefined) return undefined;
  const [real, proposed] = [proposal.workspace, proposal.copy].map((root) => inspect(root, git).kind);
  if (proposed === 'none') return undefined;
  const worktree = path === git && real === 'none' ? worktreeNamedBy(now, proposal) : undefined;
  if (worktree) {
    const why = 'your repository has no such worktree, so this becomes a plain folder';
    return isFreeFor(path, worktree, proposal) ? undefined : [git, why];
  }
  if (real !== 'none' || proposed !== 'folder') return [git, "git's own files are not applied"];
  const part = path.slice(git.length);
  const isUsersOwn = movedFrom !== undefined && movedFrom === gitFolderOf(movedFrom) + part;
  const runsCode = gitPartOf(path, [git]) === 'control' && now.state.kind !== 'folder' && !part.endsWith('.sample');
  return (runsCode || now.state.kind === 'link') && !isUsersOwn
    ? [path, "git's hooks and config are not applied"]
    : undefined;
}

function checkFixedLines({ fixed }: Proposal, changes: ProposedChange[]): void {
  const broken = fixed.filter((lines) => {
    const change = changes.find(({ path }) => path === lines.path);
    const content = change && readVersion(change.now, 2 * LARGEST_WITH_RANGE);
    return change && !(content && keepsFixedLines(lines, content));
  });
  if (broken.length === 0) return;
  const lines = broken.map(({ path, label }) => line('refused', path, `only lines ${label} may change`));
  refuse('the proposal changes lines that --only did not allow', lines, '`planguard diff` shows them.');
}

/** What a process writes to a file that was replaced under it is lost. A database counts as one with its journals. */
function checkNotOpen(workspace: string, steps: Step[]): void {
  const files = [...new Set(steps.map(({ path }) => databaseOf(path)))]
    .flatMap((main) => ['', '-journal', '-wal', '-shm', '.wal'].map((end) => main + end))
    .filter((path) => inspect(workspace, path, { hashed: false }).kind === 'file');
  const lines = [...usesOf(workspace, files, undefined)].map(([path, { by }]) => line('conflict', path, `in ${by}`));
  const advice = 'Stop what has them open and apply again, or take the rest with `planguard apply PATH...`.';
  if (lines.length > 0) refuse('these are open for writing in the workspace', lines, advice);
}

/** A database is corrupt beside a journal from the other side, whichever of the two would cross. */
function checkJournals(proposal: Proposal, steps: Step[]): void {
  const { workspace } = proposal;
  const files = steps.filter(({ from, to }) => from.kind === 'file' || to.kind === 'file');
  const changing = new Set(files.map(({ path }) => path));
  const parted = partedFromJournals(workspace, [...changing]);
  for (const { path, to } of files) {
    const main = databaseOf(path);
    if (changing.has(main) || !to.size || path.endsWith('-shm')) continue;
    const real: Version = { state: inspect(workspace, main, { hashed: false }), at: [workspace, main] };
    if (real.state.kind === 'file' && !isSameVersion(real, proposedVersion(proposal, main))) parted.set(path, main);
  }
  const lines = [...parted].map(([path, other]) => line('conflict', path, `it does not fit your ${plainLine(other)}`));
  const advice = `Take the rest with \`planguard apply PATH...\`. The proposal's are in ${plainLine(proposal.copy)}`;
  if (lines.length > 0) refuse('a database and its journal would come from different sides', lines, advice);
}

function mergeOf({ path, real, base, now: proposed, isConflict }: ProposedChange, workspace: string): Merge[] {
  if (!isConflict || !base || mayHoldOwnPath(path)) return [];
  const old: Version = { state: real, at: [workspace, path] };
  const now = mergeVersions(base, old, proposed);
  return now ? [{ path, old, now, base, proposed }] : [];
}

/** Unless it `mayMerge`, a file that both sides changed is a conflict, whichever lines they touched. */
export function planApply(runId: string, proposal: Proposal, chosen: string[], mayMerge: boolean): ApplyPlan {
  const { changes: all, standing, dotGits } = scanProposal(runId, proposal);
  const picked = chosen.length > 0 ? choose(all, chosen) : all;
  // Both sides may have built: then the workspace keeps its own output, whole.
  const rebuilt = findRebuiltFolders(whereOf(proposal.copy));
  const outputOf = ({ path }: ProposedChange) => rebuilt.of(path, true) ?? CACHE.exec(path)?.[0];
  const builtTwice = new Set(picked.filter(({ isConflict }) => isConflict).map(outputOf));
  const skipped = new Set<string>();
  const crossing = picked.filter((change) => {
    const output = builtTwice.size > 0 ? outputOf(change) : undefined;
    const barrier =
      output && builtTwice.has(output) ? [`${output}/`, 'rebuilt in the workspace too'] : barrierTo(change, proposal);
    if (barrier) skipped.add(line('left out', barrier[0] as string, barrier[1]));
    return !barrier;
  });
  checkFixedLines(proposal, crossing);
  const merges = mayMerge ? crossing.flatMap((change) => mergeOf(change, proposal.workspace)) : [];
  const merged = new Map(merges.map(({ path, now }) => [path, now]));
  const changes = crossing.map((change) => {
    const now = merged.get(change.path);
    return now ? { ...change, now, isConflict: false } : change;
  });

  const wanted = changes.map(({ path, real, now }) => ({ path, from: real, to: now.state }));
  const { steps, blocked, kept } = fitToTree(proposal.workspace, wanted, () => false);
  checkNotOpen(proposal.workspace, steps);
  const conflicts = new Set([...changes.flatMap(({ path, isConflict }) => (isConflict ? path : [])), ...blocked]);
  if (conflicts.size > 0) {
    const lines = [...conflicts].sort().map((path) => line('conflict', path));
    const advice = `Take the rest with \`planguard apply PATH...\`, or merge by hand from ${plainLine(proposal.copy)}`;
    refuse('these have changed in the workspace since the proposal began', lines, advice);
  }
  checkJournals(proposal, steps);
  linkTwins(steps, standing);
  return {
    steps,
    versions: new Map(changes.map(({ path, now }) => [path, now])),
    lines: [
      ...listSteps(
        steps.filter(({ path }) => !merged.has(path)),
        ['add', 'change'],
      ),
      ...merges.map(({ path }) => line('merge', path, 'other lines changed in the workspace')),
      ...kept.map((path) => line('keep', `${path}/`, 'it holds files that stay')),
      ...skipped,
    ],
    isPartial: picked.length < all.length,
    merges,
    dotGits,
  };
}

/** What is applied is what was planned, even if a live run has moved on. */
function saveProposed(store: Store, copy: string, step: Step, { state, content }: Version): Step {
  if (state.kind !== 'file') return step;
  const saved = content ? saveContent(store, state, content) : capture(store, step.path, copy);
  // The copy was made without extended attributes.
  const to = step.from.kind === 'file' ? { ...saved, xattrs: saved.xattrs ?? step.from.xattrs } : saved;
  if (content || isUnedited(state, inspect(copy, step.path, { hashed: false }))) return { ...step, to };
  return refuse('the proposal changed just now', [line('changed', step.path)], 'Apply it again.');
}

function saveBases(runId: string, copy: string, { versions, merges }: ApplyPlan, goesOn: boolean): void {
  const rebuilt = findRebuiltFolders(whereOf(copy));
  for (const [path, version] of goesOn ? versions : []) {
    if (version.state.kind === 'file' && !rebuilt.of(path, false)) saveBase(runId, path, version, version);
  }
  for (const { path, old, now, base, proposed } of merges) {
    saveBase(runId, path, old, base);
    saveBase(runId, path, now, proposed);
  }
}

/** Call it from `exclusively`. The proposal `goesOn` if more of it can be applied later. */
export function performApply(runId: string, proposal: Proposal, plan: ApplyPlan, goesOn: boolean): void {
  const { workspace, copy } = proposal;
  const { steps, versions } = plan;
  const store = { folder: appliedFolder(runId), root: workspace };
  let saved: Step[];
  try {
    mkdirSync(store.folder, { recursive: true, mode: 0o700 });
    saved = steps.map((step) => saveProposed(store, copy, step, versions.get(step.path) as Version));
    saveBases(runId, copy, plan, goesOn);
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw new Failure(
      `can't stage the proposal in ${store.folder} (${codeOf(error)}). Nothing was changed; free some space.`,
    );
  }
  // The question may have waited long.
  checkNotOpen(workspace, steps);
  checkJournals(proposal, steps);
  transact(runId, 'apply', store, saved);
}
