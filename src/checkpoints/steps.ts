import * as fs from 'node:fs';
import { firstName, O } from '../linux/files.ts';
import { fsPath } from '../linux/names.ts';
import { must, NR, syscall } from '../linux/system.ts';
import { nameOf } from '../policy/paths.ts';
import { codeOf, messageOf } from '../runtime/failure.ts';
import { plainLine } from '../text/plain.ts';
import { inspect, type State } from './state.ts';
import { holds, restoreContent, type Store } from './store.ts';
import { atName, childOf, parentOf, withEntry } from './tree.ts';

export interface Step {
  path: string;
  from: State;
  to: State;
  /** An earlier or untouched path that the file is a hard link to. */
  twin?: string;
  /** Build output gets its own time back and a source the present, so that no stale output looks fresh. */
  keepsTime?: boolean;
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
    const seconds = Number(to.mtime) / 1e9;
    if (step.keepsTime && seconds >= 0) fs.lutimesSync(location, seconds, seconds);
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

/** Takes the steps that are still to take. A path that is in neither of its two states is someone else's now. */
export function perform(work: Work, onProblem: (path: string, problem: string) => void): void {
  const { store, undoing } = work;
  const steps = undoing ? work.steps.map(({ path, from, to }) => ({ path, from: to, to: from })) : work.steps;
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
  for (const step of steps.filter(({ to }) => to.kind !== 'none')) {
    attempt(step, (now, isOld) => {
      if (holds(store, step.path, now, step.to)) return true;
      const isFree = now.kind === 'none' && needsRemoval(step);
      if (!isOld && !isFree && !(now.kind === 'folder' && step.to.kind === 'folder')) return false;
      put(work, step, now);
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
