// Build output is what git ignores. A build can write ignore files and the index, so each workspace has a record of
// what changed in those while a plan was in force, and such a change widens no later approval.

import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import known from '../../rules/plans/output.json';
import { escapeGlob, expandBraces } from '../policy/globs.ts';
import { fixedPartOf } from '../policy/rule-paths.ts';
import { buildOutputMatcher } from '../policy/scope.ts';
import { codeOf, Failure } from '../runtime/failure.ts';
import { stateFolder } from '../runtime/folders.ts';
import { processBirth, saveFile } from '../runtime/runs.ts';
import { isAmong } from '../trust/names.ts';
import { type IgnoreView, listTrackedMatches, type Pattern, readIgnoreView } from './git-view.ts';
import { existsIn, type Roots } from './scope.ts';

interface IgnoreRecord {
  v: 1;
  /** The processes that have a plan in force. One that was killed stays, until its changes have been seen. */
  builders: { pid: number; birth: string | undefined }[];
  /** What the last look found, and in which tree. */
  seen: { root: string; patterns: Pattern[]; tracked: string[] };
  /** What builds did: the globs that they had git ignore, the `!` globs that they undid, the files that they untracked. */
  added: string[];
  undone: string[];
  untracked: string[];
  /** Folders that have held source, or that a plan named. */
  sourceFolders: string[];
  /** Folders that were ignored from their first day. Under a tool's usual name they count, whoever wrote the pattern. */
  outputFolders: string[];
}

const union = (...lists: string[][]): string[] => [...new Set(lists.flat())];
const keyOf = ({ glob, ignored }: Pattern): string => `${ignored} ${glob}`;
const globsOf = (patterns: Pattern[], ignored: boolean): string[] =>
  patterns.filter((pattern) => pattern.ignored === ignored).map(({ glob }) => glob);

const isThisProcess = ({ pid, birth }: IgnoreRecord['builders'][number]): boolean =>
  pid === process.pid && birth === processBirth(pid);

function without(list: string[], others: string[]): string[] {
  const dropped = new Set(others);
  return list.filter((item) => !dropped.has(item));
}

function recordFile(workspace: string): string {
  return join(stateFolder, 'build-output', `${createHash('sha256').update(workspace).digest('hex')}.json`);
}

function loadRecord({ root, workspace }: Roots): IgnoreRecord {
  const file = recordFile(workspace);
  let record: IgnoreRecord;
  try {
    record = JSON.parse(readFileSync(file, 'utf8'));
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') {
      throw new Failure(
        `can't read ${file} (${codeOf(error) ?? 'it is damaged'}). Check what git ignores, and remove it.`,
      );
    }
    const seen = { root, patterns: [], tracked: [] };
    return { v: 1, builders: [], seen, added: [], undone: [], untracked: [], sourceFolders: [], outputFolders: [] };
  }
  if (record.v !== 1) throw new Failure(`a newer planguard wrote ${file}. Upgrade planguard.`);
  return record;
}

function saveRecord({ workspace }: Roots, record: IgnoreRecord): void {
  const file = recordFile(workspace);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  saveFile(file, `${JSON.stringify(record)}\n`);
}

/** A `!` glob is undone by its removal, and may be by any change of order. */
function undoneGlobs(before: Pattern[], now: Pattern[]): string[] {
  const shared = (these: Pattern[], others: Pattern[]): string => {
    const keys = new Set(others.map(keyOf));
    return these
      .map(keyOf)
      .filter((key) => keys.has(key))
      .join('\0');
  };
  const keepsOrder = shared(before, now) === shared(now, before);
  return without(globsOf(before, false), keepsOrder ? globsOf(now, false) : []);
}

/** Puts what changed since the last look down to a build, if one was under way, and else to the user. */
function noteChanges(record: IgnoreRecord, root: string, view: IgnoreView, tracked: string[]): void {
  const { seen } = record;
  const [ignoredBefore, ignoredNow] = [globsOf(seen.patterns, true), globsOf(view.patterns, true)];
  if (record.builders.length > 0) {
    record.added = union(record.added, without(ignoredNow, ignoredBefore));
    record.undone = union(record.undone, undoneGlobs(seen.patterns, view.patterns));
    record.untracked = union(record.untracked, without(seen.tracked, tracked));
  } else if (seen.root === root) {
    record.added = without(record.added, without(ignoredBefore, ignoredNow));
    record.undone = without(record.undone, without(globsOf(view.patterns, false), globsOf(seen.patterns, false)));
    record.untracked = without(record.untracked, tracked).filter((path) => existsIn(root, path));
    record.sourceFolders = record.sourceFolders.filter((path) => existsIn(root, path));
  }
  record.sourceFolders = union(record.sourceFolders, view.keptFolders);
  record.outputFolders = without(union(record.outputFolders, view.ignoredFolders), record.sourceFolders);
  record.seen = { root, patterns: view.patterns, tracked };
  record.builders = record.builders.filter(({ pid, birth }) => processBirth(pid) === birth);
}

/** Every folder that a plan's globs spell out. */
function foldersNamedBy(globs: string[]): string[] {
  return globs.flatMap(expandBraces).flatMap((glob) => {
    const parts = fixedPartOf(`/${glob}`).split('/').slice(1);
    return parts.map((_, index) => parts.slice(0, index + 1).join('/'));
  });
}

/** What an approval lets a build write besides the plan's files. A tracked file is never among it. */
export async function findBuildOutput(roots: Roots): Promise<Pattern[]> {
  const view = readIgnoreView(roots.root);
  const tracked = await listTrackedMatches(roots, view);
  const record = loadRecord(roots);
  noteChanges(record, roots.root, view, tracked);
  saveRecord(roots, record);
  const added = new Set(record.added);
  const isIgnored = buildOutputMatcher({ files: [], output: view.patterns });
  const isOutput = (folder: string) => isAmong(basename(folder), known.folders) && isIgnored(folder);
  const folders = added.size > 0 ? record.outputFolders.filter(isOutput) : [];
  // A submodule is tracked as one entry.
  const kept = [...record.undone, ...union(tracked, record.untracked).map((path) => `${escapeGlob(path)}/**`)];
  return [
    ...view.patterns.filter(({ glob, ignored }) => !ignored || !added.has(glob)),
    ...folders.map((folder) => ({ glob: `${escapeGlob(folder)}/**`, ignored: true })),
    ...kept.map((glob) => ({ glob, ignored: false })),
  ];
}

/** Call it before this process puts a plan with these files in force. Returns false if it has had one already. */
export function beginBuild(roots: Roots, files: string[]): boolean {
  const record = loadRecord(roots);
  const isNew = !record.builders.some(isThisProcess);
  if (isNew) {
    noteChanges(record, roots.root, readIgnoreView(roots.root), record.seen.tracked);
    record.builders.push({ pid: process.pid, birth: processBirth(process.pid) });
  }
  record.sourceFolders = union(record.sourceFolders, foldersNamedBy(files));
  saveRecord(roots, record);
  return isNew;
}

/** Call it once nothing of the build runs any more. What changes from here on is the user's doing. */
export async function endBuild(roots: Roots): Promise<void> {
  const { builders, seen } = loadRecord(roots);
  if (!builders.some(isThisProcess) || !existsIn(roots.root, '.')) return;
  const view = readIgnoreView(roots.root);
  const tracked = seen.tracked.length > 0 ? await listTrackedMatches(roots, view).catch(() => []) : [];
  const record = loadRecord(roots);
  noteChanges(record, roots.root, view, tracked);
  record.builders = record.builders.filter((builder) => !isThisProcess(builder));
  saveRecord(roots, record);
}
