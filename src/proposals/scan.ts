// Finds what a proposal changes by comparing its copy with the manifest, so the user's own edits to the copy count.
import { existsSync } from 'node:fs';
import { isPlan } from '../checkpoints/coverage.ts';
import {
  appliedFolder,
  checkpointsFolder,
  checkpointsIn,
  historySince,
  type PathHistory,
} from '../checkpoints/history.ts';
import { inspect, isIdentical, isUnedited, NONE, type State } from '../checkpoints/state.ts';
import { byPath } from '../checkpoints/steps.ts';
import { readEntry, walk } from '../checkpoints/tree.ts';
import { type FileChange, hasContent, isSameVersion, savedVersion, type Version } from '../checkpoints/versions.ts';
import { O } from '../linux/files.ts';
import { isWithin, nameOf } from '../policy/paths.ts';
import { Failure } from '../runtime/failure.ts';
import { readBase } from './bases.ts';
import { type Entry, readManifest, stateOf } from './manifest.ts';
import { manifestFile, type Proposal } from './proposal.ts';
import { LARGEST_RELOCATED, mayHoldOwnPath, moveContent } from './relocate.ts';
import { isAsCopied } from './touched.ts';

export interface ProposedChange extends FileChange {
  /** What the workspace has now. */
  real: State;
  /** That is no longer what the proposal began from. */
  isConflict: boolean;
  /** For a conflict: what both sides began from, if that is known. */
  base?: Version;
  /** Where this very file was when the proposal began, if it only moved. */
  movedFrom?: string;
}

export interface Scan {
  changes: ProposedChange[];
  /** By inode in the copy, an unchanged name of a file with hard links. */
  standing: Map<string, string>;
  /** The copy's folders named `.git`. */
  dotGits: string[];
}

/** What the copy has at a path, as the workspace should get it. */
export function proposedVersion({ copy, workspace }: Proposal, path: string, entry?: Entry): Version {
  const state = inspect(copy, path, { hashed: false });
  if (state.target !== undefined) {
    const target = isWithin(state.target, copy) ? workspace + state.target.slice(copy.length) : state.target;
    return { state: { ...state, target: state.target === entry?.[7] ? entry[6] : target } };
  }
  const written = mayHoldOwnPath(path) ? readEntry(copy, path, LARGEST_RELOCATED) : undefined;
  const content = written && moveContent(written, copy, workspace);
  return content ? { state: { ...state, size: content.length }, content } : { state, at: [copy, path] };
}

function historyIn(folder: string): { paths: Map<string, PathHistory>; version(state: State): Version } | undefined {
  const [first] = checkpointsIn(folder, false);
  return first && { paths: historySince(first).paths, version: (state) => savedVersion(first.store, state) };
}

/** Tells the copy's files that an apply has taken as they are now, whatever the workspace's have beyond that. */
export function takenTest(runId: string, proposal: Proposal): (path: string) => boolean {
  const applied = historyIn(appliedFolder(runId))?.paths;
  return (path) => {
    const taken = applied?.has(path) ? readBase(runId, path, applied.get(path)?.left?.hash) : undefined;
    return taken !== undefined && isSameVersion(taken, proposedVersion(proposal, path));
  };
}

export function scanProposal(runId: string, proposal: Proposal): Scan {
  const { copy, workspace } = proposal;
  if (!existsSync(copy))
    throw new Failure(`the proposal's copy, ${copy}, is gone. Drop it with \`planguard discard\`.`);
  const manifest = readManifest(manifestFile(runId));
  const isLeftOut = (path: string) => isPlan(path) || (isWithin(path, '.git') && manifest.has('.git'));
  const applied = historyIn(appliedFolder(runId))?.paths;
  const histories = [...new Set([proposal.id, runId])].flatMap((id) => historyIn(checkpointsFolder(id)) ?? []);
  const standing = new Map<string, string>();
  const candidates = new Set(['', ...manifest.keys()]);
  const dotGits: string[] = [];
  walk(copy, '', (path, stats) => {
    if (stats.isDirectory() && nameOf(path) === '.git') dotGits.push(path);
    if (isLeftOut(path)) return false;
    const entry = manifest.get(path);
    if (!entry || !isAsCopied(copy, entry, stats) || applied?.has(path)) candidates.add(path);
    else candidates.delete(path);
    return true;
  });

  /** The checkpoints of the copy hold the content that a file began with, whatever the workspace has by now. */
  const baseOf = (path: string, entry: Entry | undefined): Version => {
    const state = entry ? stateOf(entry) : NONE;
    for (const { paths, version } of state.kind === 'file' ? histories : []) {
      const old = paths.get(path)?.old;
      if (old?.inode === entry?.[6] && old?.mtime === state.mtime && old?.size === state.size)
        return version(old as State);
    }
    return { state };
  };
  const origins = new Map<string, string>();
  for (const path of candidates) {
    const entry = manifest.get(path);
    if (entry && (entry[1] & O.S_IFMT) === O.S_IFREG) origins.set(`${entry[6]}/${entry[7]}`, path);
  }

  const changes: ProposedChange[] = [];
  for (const path of [...candidates].filter((one) => !isLeftOut(one))) {
    const entry = manifest.get(path);
    const now = proposedVersion(proposal, path, entry);
    const real: Version = {
      state: inspect(workspace, path, { hashed: Boolean(applied?.has(path)) }),
      at: [workspace, path],
    };
    if (now.state.kind === 'other' || isSameVersion(real, now)) {
      if (now.state.shared) standing.set(now.state.inode as string, path);
      continue;
    }
    const [first, brought] = [baseOf(path, entry), applied?.get(path)?.left];
    const taken = readBase(runId, path, brought?.hash);
    const base = taken ?? first;
    const isFirst = isIdentical(entry ? stateOf(entry) : NONE, real.state) || isSameVersion(first, real);
    const isKnown = isFirst || (taken ? isSameVersion(taken, real) : brought && isUnedited(brought, real.state));
    // With no saved content, a file that only got another name is told by its inode and time.
    const isUntouched = !hasContent(base) && entry && isUnedited({ ...base.state, inode: entry[6] }, now.state);
    if (!isKnown && (isSameVersion(base, now) || isUntouched)) continue;
    const old = isKnown || (base.state.kind === 'file' && !hasContent(base)) ? real : base;
    const movedFrom = origins.get(`${now.state.inode}/${now.state.ctime}`);
    changes.push({
      path,
      old,
      now,
      real: real.state,
      isConflict: !isKnown,
      base: old === base ? base : undefined,
      movedFrom,
    });
  }
  return { changes: withoutBarePlansFolder(changes).sort(byPath), standing, dotGits };
}

function withoutBarePlansFolder(changes: ProposedChange[]): ProposedChange[] {
  if (changes.some(({ path }) => path.startsWith('.planguard/'))) return changes;
  return changes.filter(({ path, now }) => path !== '.planguard' || now.state.kind !== 'folder');
}
