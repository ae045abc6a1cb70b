// What a rewind or an apply will do, in words.
import { counted } from '../audit/describe.ts';
import { plainLine } from '../text/plain.ts';
import { isGits } from './coverage.ts';
import { type Checkpoint, describeCheckpoint } from './history.ts';
import type { RewindPlan } from './rewind-plan.ts';
import type { Step } from './steps.ts';
import { logOf } from './store.ts';
import { ancestorsOf } from './tree.ts';

/** A folder that comes or goes with more entries than this takes one line. */
const MAX_BELOW = 20;

export function line(label: string, path: string, note?: string): string {
  return `  ${label.padEnd(9)} ${plainLine(path || '.')}${note ? `  (${note})` : ''}`;
}

/** `verbs` are for an entry that appears, and for one that is replaced. */
export function listSteps(steps: Step[], verbs: [string, string], notes?: RewindPlan['notes']): string[] {
  const whole = new Map<string, number>();
  const wholeAbove = (path: string) => ancestorsOf(path).findLast((folder) => whole.has(folder));
  for (const { path, from, to } of steps) {
    const above = wholeAbove(path);
    if (above !== undefined) whole.set(above, (whole.get(above) as number) + 1);
    else if (from.kind !== to.kind && (from.kind === 'folder' || to.kind === 'folder')) whole.set(path, 0);
  }
  for (const [folder, below] of whole) if (below <= MAX_BELOW) whole.delete(folder);
  return steps
    .filter(({ path }) => wholeAbove(path) === undefined)
    .map(({ path, from, to }) => {
      const verb = to.kind === 'none' ? 'remove' : verbs[from.kind === 'none' ? 0 : 1];
      const slash = (to.kind === 'none' ? from : to).kind === 'folder' && path ? '/' : '';
      const below = whole.get(path);
      return line(verb, path + slash, below ? `with ${counted(below, 'path')} in it` : notes?.get(path));
    });
}

export interface RewindReport {
  lines: string[];
  summary: string;
  /** Something that was saved could not be read back. */
  isDamaged: boolean;
}

export function listRewind({ steps, skipped, notes, gitLines, checkpoint }: RewindPlan): string[] {
  const shown = steps.filter(({ path }) => !isGits(path));
  const damage = checkpoint.damagedLines > 0 ? [line('damaged', logOf(checkpoint.store), damageNote(checkpoint))] : [];
  return [
    ...listSteps(shown, ['restore', 'restore'], notes),
    ...skipped.map(({ label, path, why }) => line(label, path, why)),
    ...gitLines,
    ...damage,
  ];
}

export function damageNote({ damagedLines }: Checkpoint): string {
  return `${counted(damagedLines, 'line')} of it can't be read, so some changes may be missed`;
}

export function summarizeRewind({ checkpoint, steps, skipped }: RewindPlan): string {
  const conflicts = skipped.filter(({ label }) => label === 'conflict').length;
  const left = conflicts > 0 ? `left ${counted(conflicts, 'conflict')} alone` : '';
  if (steps.length === 0) return `Nothing to rewind since ${describeCheckpoint(checkpoint)}${left && `; ${left}`}.`;
  const files = steps.filter(({ path }) => !isGits(path)).length;
  const parts = [files > 0 && counted(files, 'path'), files < steps.length && "git's state"].filter(Boolean);
  return `Rewound ${parts.join(' and ')} to ${describeCheckpoint(checkpoint)}${left && `, and ${left}`}.`;
}

export function reportOf(plan: RewindPlan): RewindReport {
  const keeps = plan.steps.some(({ from }) => from.kind === 'file');
  return {
    lines: listRewind(plan),
    summary: summarizeRewind(plan) + (keeps ? ' `planguard kept` has what it replaced.' : ''),
    isDamaged: plan.checkpoint.damagedLines > 0 || plan.skipped.some(({ label }) => label === 'damaged'),
  };
}

export function listCheckpoint({ number, time, name, cause, label, paths }: Checkpoint): string {
  const when = new Date(time).toTimeString().slice(0, 8);
  const what = plainLine(name !== undefined ? `${name} (${cause})` : label ? `${cause} "${label}"` : cause);
  return `${`${number}`.padStart(3)}  ${when}  ${what}${paths > 0 ? `, then ${counted(paths, 'path')} changed` : ''}`;
}
