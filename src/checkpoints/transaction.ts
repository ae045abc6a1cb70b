// Changes a tree all or nothing. Both sides of every step are saved, and the steps written to a journal, before the
// first is taken. Each can be taken twice, so that after a kill the next command simply takes them all again.
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { appendRecord } from '../audit/writer.ts';
import { firstName, O } from '../linux/files.ts';
import { fsPath } from '../linux/names.ts';
import { must, NR, syscall } from '../linux/system.ts';
import { nameOf } from '../policy/paths.ts';
import { codeOf, Failure, messageOf } from '../runtime/failure.ts';
import type { AuditEntry } from '../runtime/records.ts';
import { runFolder, saveFile } from '../runtime/runs.ts';
import { say } from '../runtime/say.ts';
import { plainLine } from '../text/plain.ts';
import { ignoreMatcher, whereOf } from './ignore.ts';
import { inspect, isUnedited, type State } from './state.ts';
import { blobFile, capture, checkVersion, holds, logOf, openLog, type Store, toLines } from './store.ts';
import { ancestorsOf, atName, childOf, parentOf, withEntry } from './tree.ts';

export interface Step {
  path: string;
  from: State;
  to: State;
  /** An earlier or untouched path that the file is a hard link to. */
  twin?: string;
  /** Build output gets its own time back and a source the present, so that no stale output looks fresh. */
  keepsTime?: boolean;
}

interface Journal {
  v: 1;
  kind: 'rewind' | 'apply';
  store: Store;
  time: number;
  /** The length of the store's log before this transaction. */
  logSize: number;
  /** The name under which a new entry is built, beside its place. */
  temp: string;
  steps: Step[];
  /** Set once the steps are being taken back. */
  undoing?: true;
}

export function byPath(a: { path: string }, b: { path: string }): number {
  return a.path < b.path ? -1 : 1;
}

function journalFile(runId: string): string {
  return join(runFolder(runId), 'journal');
}

function setModeAndOwner(root: string, path: string, { kind, mode, owner }: State): void {
  try {
    if (owner && path !== '') atName(root, path, (location) => fs.lchownSync(location, ...owner));
  } catch (error) {
    // Only root can give a file away.
    if (codeOf(error) !== 'EPERM' && codeOf(error) !== 'EINVAL') throw error;
  }
  if (kind === 'link' || mode === undefined) return;
  withEntry(root, path, (through, stats) => {
    if (!stats.isSymbolicLink() && (Number(stats.mode) & 0o7777) !== mode) fs.chmodSync(through, mode);
  });
}

function linkToTwin({ store }: Journal, { twin, to }: Step, temp: string): boolean {
  if (twin === undefined || !holds(store, twin, inspect(store.root, twin), to)) return false;
  try {
    atName(store.root, twin, (source) => atName(store.root, temp, (location) => fs.linkSync(source, location)));
    return true;
  } catch {
    return false;
  }
}

function build(journal: Journal, step: Step, temp: string): void {
  const { store } = journal;
  const { to } = step;
  if (linkToTwin(journal, step, temp)) return;
  withEntry(store.root, parentOf(temp), (through, _, folder) => {
    const location = `${through}/${journal.temp}`;
    if (to.kind === 'link') fs.symlinkSync(fsPath(to.target as string), location);
    else if (to.kind === 'fifo')
      must(syscall(NR.mknodat, folder, firstName.setName(journal.temp), O.S_IFIFO), 'mkfifo');
    else fs.copyFileSync(blobFile(store, to), location, O.COPYFILE_EXCL | O.COPYFILE_FICLONE);
    const seconds = Number(to.mtime) / 1e9;
    if (step.keepsTime && seconds >= 0) fs.lutimesSync(location, seconds, seconds);
  });
  setModeAndOwner(store.root, temp, to);
}

function put(journal: Journal, step: Step, now: State): void {
  const { root } = journal.store;
  if (step.to.kind === 'folder') {
    if (now.kind !== 'folder') atName(root, step.path, (location) => fs.mkdirSync(location, 0o700));
    setModeAndOwner(root, step.path, step.to);
    return;
  }
  const temp = childOf(parentOf(step.path), journal.temp);
  build(journal, step, temp);
  atName(root, temp, (location) => {
    const folder = location.toString().slice(0, -journal.temp.length);
    fs.renameSync(location, fsPath(folder + nameOf(step.path)));
  });
}

function removeTemps({ store, steps, temp }: Journal): void {
  for (const folder of new Set(steps.map(({ path }) => parentOf(path)))) {
    const path = childOf(folder, temp);
    if (withEntry(store.root, path, () => true)) atName(store.root, path, fs.unlinkSync);
  }
}

/** Whether the old entry has to go first: a rename replaces anything but a folder, with anything but a folder. */
function needsRemoval({ from, to }: Step): boolean {
  return from.kind !== 'none' && (to.kind === 'none' || (from.kind === 'folder') !== (to.kind === 'folder'));
}

/** Takes the steps that are still to take. A path that is in neither of its two states is someone else's now. */
function perform(journal: Journal, onProblem: (path: string, problem: string) => void): void {
  const { store, undoing } = journal;
  const steps = undoing ? journal.steps.map(({ path, from, to }) => ({ path, from: to, to: from })) : journal.steps;
  const stuck = new Set<string>();
  const attempt = (step: Step, work: (now: State, isOld: boolean) => boolean) => {
    let problem = 'it changed meanwhile';
    try {
      const now = inspect(store.root, step.path);
      const isOld = step.from.kind === 'folder' ? now.kind === 'folder' : holds(store, step.path, now, step.from);
      if (stuck.has(step.path) || work(now, isOld)) return;
    } catch (error) {
      problem = codeOf(error) ?? messageOf(error);
    }
    stuck.add(step.path);
    onProblem(step.path, problem);
  };
  for (const step of steps.filter(needsRemoval).reverse()) {
    attempt(step, (now, isOld) => {
      if (isOld) atName(store.root, step.path, now.kind === 'folder' ? fs.rmdirSync : fs.unlinkSync);
      return isOld || now.kind === 'none' || step.to.kind !== 'none';
    });
  }
  for (const step of steps.filter(({ to }) => to.kind !== 'none')) {
    attempt(step, (now, isOld) => {
      if (holds(store, step.path, now, step.to)) return true;
      const isFree = now.kind === 'none' && needsRemoval(step);
      if (!isOld && !isFree && !(now.kind === 'folder' && step.to.kind === 'folder')) return false;
      put(journal, step, now);
      return true;
    });
  }
}

/** Takes the remaining steps, past any that fail, and returns a line for each of those. */
function performRest(journal: Journal, stuck: Set<string>): string[] {
  const problems: string[] = [];
  removeTemps(journal);
  perform(journal, (path, problem) => {
    stuck.add(path);
    problems.push(`  ${plainLine(path)}: ${problem}`);
    removeTemps({ ...journal, steps: journal.steps.filter((step) => step.path === path) });
  });
  return problems;
}

/** Logs the transaction as changes after a checkpoint of its own, so that it can be rewound. */
function conclude(runId: string, journal: Journal, stuck: Set<string>): void {
  const { store, steps, kind, time } = journal;
  const records = steps
    .filter(({ path }) => !stuck.has(path))
    .flatMap(({ path, from }) => [
      { t: 'old', path, state: from },
      { t: 'left', path, state: inspect(store.root, path) },
    ]);
  fs.truncateSync(logOf(store), journal.logSize);
  fs.appendFileSync(logOf(store), toLines([{ t: 'checkpoint', time, cause: `before ${kind}` }, ...records]));
  fs.rmSync(journalFile(runId));
}

/** A locked folder is opened up while a step in it is taken. As a step of its own, it is locked again after a kill. */
function lockedFolders(root: string, steps: Step[]): Step[] {
  const folders = new Set(steps.flatMap(({ path }) => ancestorsOf(path)));
  for (const { path } of steps) folders.delete(path);
  return [...folders].flatMap((path) => {
    const state = inspect(root, path);
    return state.kind === 'folder' && ~(state.mode as number) & 0o700 ? [{ path, from: state, to: state }] : [];
  });
}

function writeJournal(runId: string, kind: Journal['kind'], store: Store, planned: Step[]): Journal {
  try {
    fs.closeSync(openLog(store));
    const isOutput = ignoreMatcher(whereOf(store.root));
    const steps = planned.map((step) => {
      const from = capture(store, step.path);
      if (!isUnedited(step.from, from)) throw new Error(`${plainLine(step.path)} changed meanwhile`);
      return { ...step, from, keepsTime: step.to.kind === 'file' && isOutput(step.path, false) };
    });
    const journal: Journal = {
      v: 1,
      kind,
      store,
      time: Date.now(),
      logSize: fs.statSync(logOf(store)).size,
      temp: `.planguard-${randomUUID()}`,
      steps: [...steps, ...lockedFolders(store.root, steps)].sort(byPath),
    };
    saveFile(journalFile(runId), JSON.stringify(journal));
    return journal;
  } catch (error) {
    const cause = plainLine(messageOf(error));
    throw new Failure(`can't take a checkpoint before the ${kind} (${cause}). Nothing was changed; try again.`);
  }
}

/** Call it from `exclusively`. Each step's `to` is already in the store. */
export function transact(runId: string, kind: Journal['kind'], store: Store, steps: Step[]): void {
  const journal = writeJournal(runId, kind, store, steps);
  const stuck = new Set<string>();
  try {
    perform(journal, (path, problem) => {
      throw new Error(`can't change ${plainLine(path)} (${problem})`);
    });
  } catch (error) {
    journal.undoing = true;
    removeTemps(journal);
    // On a full disk this may fail. The journal then still says "go on", and the next command does.
    saveFile(journalFile(runId), JSON.stringify(journal));
    const problems = performRest(journal, stuck);
    conclude(runId, journal, stuck);
    const outcome = problems.length > 0 ? `but for:\n${problems.join('\n')}` : 'and nothing has changed.';
    throw new Failure(`${messageOf(error)}. The ${kind} was undone, ${outcome} Fix that and try again.`);
  }
  conclude(runId, journal, stuck);
}

export function auditEntryOf(kind: Journal['kind'], reason: string, steps: Step[]): AuditEntry {
  return { kind, reason, detail: { files: steps.map(({ path }) => path) } };
}

/** Finishes the run's transaction, if one was interrupted. */
export function resume(runId: string): void {
  const file = journalFile(runId);
  if (!fs.existsSync(file)) return;
  const journal: Journal = JSON.parse(fs.readFileSync(file, 'utf8'));
  checkVersion(journal.v, file);
  const stuck = new Set<string>();
  const problems = performRest(journal, stuck);
  conclude(runId, journal, stuck);
  const reason = `${journal.undoing ? 'undid' : 'finished'} an interrupted ${journal.kind}`;
  appendRecord(runId, auditEntryOf(journal.kind, reason, journal.steps));
  say(`planguard: ${reason} in ${plainLine(journal.store.root)}.`);
  if (problems.length > 0) say(`These were left as they are:\n${problems.join('\n')}`);
}
