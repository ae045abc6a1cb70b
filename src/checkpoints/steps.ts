import * as fs from 'node:fs';
import { firstName, O } from '../linux/files.ts';
import { fsPath } from '../linux/names.ts';
import { must, NR, syscall } from '../linux/system.ts';
import { nameOf } from '../policy/paths.ts';
import { codeOf, messageOf } from '../runtime/failure.ts';
import { plainLine } from '../text/plain.ts';
import { holds, restoreContent } from './content.ts';
import { inspect, type State } from './state.ts';
import { appendRecords, capture, type Store } from './store.ts';
import { atName, childOf, parentOf, withEntry } from './tree.ts';
import { writeXattrs } from './xattrs.ts';

export interface Step {
  path: string;
  from: State;
  to: State;
  /** An earlier or untouched path that the file is a hard link to. */
  twin?: string;
  /** Build output gets its own time back and a source the present, so that no stale output looks fresh. */
  keepsTime?: boolean;
  /** The file is written over and not replaced, so that its other names and its descriptors lead to it still. */
  inPlace?: true;
  /** The content is right, but not which names share it. */
  relinks?: true;
  /** For a `to` that is not in the store yet. */
  content?: Buffer;
  /** For a list of git's refs: the paths of the refs that change with it, and have no file of their own. */
  refs?: string[];
}

export interface Work {
  store: Store;
  /** The name under which a new entry is built, beside its place. */
  temp: string;
  steps: Step[];
  /** Set once the steps are being taken back. */
  undoing?: true;
}

export function byPath(a: { path: string }, b: { path: string }): number {
  return a.path < b.path ? -1 : 1;
}

export function setModeAndOwner(root: string, path: string, { kind, mode, owner, xattrs }: State): void {
  try {
    if (owner && path !== '') atName(root, path, (location) => fs.lchownSync(location, ...owner));
  } catch (error) {
    // Only root can give a file away.
    if (codeOf(error) !== 'EPERM' && codeOf(error) !== 'EINVAL') throw error;
  }
  if (kind === 'link' || mode === undefined) return;
  withEntry(root, path, (_, stats, fd) => stats.isSymbolicLink() || writeXattrs(fd, xattrs));
  withEntry(root, path, (through, stats) => {
    if (!stats.isSymbolicLink() && (Number(stats.mode) & 0o7777) !== mode) fs.chmodSync(through, mode);
  });
}

function setTime({ to, keepsTime }: Step, location: string, set: typeof fs.utimesSync): void {
  const seconds = Number(to.mtime) / 1e9;
  if (keepsTime && seconds >= 0) set(location, seconds, seconds);
}

function writeOver({ store }: Work, step: Step): void {
  withEntry(store.root, step.path, (through, stats) => {
    if (`${stats.ino}` !== step.from.inode) throw new Error('it changed meanwhile');
    if (!(stats.mode & 0o200n)) fs.chmodSync(through, Number(stats.mode) | 0o200);
    restoreContent(store, step.to, through, 'w');
    setTime(step, through, fs.utimesSync);
  });
  setModeAndOwner(store.root, step.path, step.to);
}

/** A kill may have left the file half written, but so may someone have edited it since. */
function keepFirst(store: Store, path: string): void {
  appendRecords(store, [{ t: 'old', path, state: capture(store, path) }]);
}

function linkToTwin({ store }: Work, { twin, to }: Step, temp: string): boolean {
  if (twin === undefined || !holds(store, twin, inspect(store.root, twin), to)) return false;
  try {
    atName(store.root, twin, (source) => atName(store.root, temp, (location) => fs.linkSync(source, location)));
    return true;
  } catch {
    return false;
  }
}

function build(work: Work, step: Step, temp: string): void {
  const { store } = work;
  const { to } = step;
  if (linkToTwin(work, step, temp)) return;
  withEntry(store.root, parentOf(temp), (through, _, folder) => {
    const location = `${through}/${work.temp}`;
    if (to.kind === 'link') fs.symlinkSync(fsPath(to.target as string), location);
    else if (to.kind === 'fifo') must(syscall(NR.mknodat, folder, firstName.setName(work.temp), O.S_IFIFO), 'mkfifo');
    else restoreContent(store, to, location);
    setTime(step, location, fs.lutimesSync);
  });
  setModeAndOwner(store.root, temp, to);
}

function put(work: Work, step: Step, now: State): void {
  const { root } = work.store;
  if (step.to.kind === 'folder') {
    if (now.kind !== 'folder') atName(root, step.path, (location) => fs.mkdirSync(location, 0o700));
    setModeAndOwner(root, step.path, step.to);
    return;
  }
  const temp = childOf(parentOf(step.path), work.temp);
  build(work, step, temp);
  atName(root, temp, (location) => {
    const folder = location.toString().slice(0, -work.temp.length);
    fs.renameSync(location, fsPath(folder + nameOf(step.path)));
    // Between two names of one file, a rename does nothing.
    if (step.twin !== undefined) fs.rmSync(location, { force: true });
  });
}

export function removeTemps({ store, steps, temp }: Work): void {
  for (const folder of new Set(steps.map(({ path }) => parentOf(path)))) {
    const path = childOf(folder, temp);
    if (withEntry(store.root, path, () => true)) atName(store.root, path, fs.unlinkSync);
  }
}

/** Whether the old entry has to go first: a rename replaces anything but a folder, with anything but a folder. */
function needsRemoval({ from, to }: Step): boolean {
  return from.kind !== 'none' && (to.kind === 'none' || (from.kind === 'folder') !== (to.kind === 'folder'));
}

function reversed({ path, from, to, inPlace }: Step): Step {
  return { path, from: inPlace ? { ...to, inode: from.inode } : to, to: from, inPlace };
}

/** Writing over a file changes it under all its names, so that waits until those that go are gone. */
function orderOf({ inPlace, twin }: Step, writtenOver: Set<string | undefined>): number {
  return writtenOver.has(twin) ? 2 : inPlace ? 1 : 0;
}

/** Takes the steps that are still to take. A path that is in neither of its two states is someone else's now. */
export function perform(work: Work, onProblem: (path: string, problem: string) => void): void {
  const { store, undoing } = work;
  const steps = undoing ? work.steps.map(reversed) : work.steps;
  const writtenOver = new Set(steps.flatMap(({ path, inPlace }) => (inPlace ? path : [])));
  const stuck = new Set<string>();
  const attempt = (step: Step, take: (now: State, isOld: boolean) => boolean) => {
    let problem = 'it changed meanwhile';
    try {
      const now = inspect(store.root, step.path);
      const isOld = step.from.kind === 'folder' ? now.kind === 'folder' : holds(store, step.path, now, step.from);
      if (stuck.has(step.path) || take(now, isOld)) return;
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
  for (const step of steps
    .filter(({ to }) => to.kind !== 'none')
    .sort((a, b) => orderOf(a, writtenOver) - orderOf(b, writtenOver))) {
    attempt(step, (now, isOld) => {
      if (holds(store, step.path, now, step.to) && !(step.relinks && now.inode === step.from.inode)) return true;
      const isHalfWritten = step.inPlace && now.inode === step.from.inode;
      if (isHalfWritten && !isOld) keepFirst(store, step.path);
      const isFree = isHalfWritten || (now.kind === 'none' && needsRemoval(step));
      if (!isOld && !isFree && !(now.kind === 'folder' && step.to.kind === 'folder')) return false;
      if (isHalfWritten) writeOver(work, step);
      else put(work, step, now);
      return true;
    });
  }
}

/** Takes the remaining steps, past any that fail, and returns a line for each of those. */
export function performRest(work: Work, stuck: Set<string>): string[] {
  const problems: string[] = [];
  removeTemps(work);
  perform(work, (path, problem) => {
    stuck.add(path);
    problems.push(`  ${plainLine(path)}: ${problem}`);
    removeTemps({ ...work, steps: work.steps.filter((step) => step.path === path) });
  });
  return problems;
}
