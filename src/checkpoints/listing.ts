// What a rewind or an apply will do, in words.
import { counted } from '../audit/describe.ts';
import { plainLine } from '../text/plain.ts';
import { type Checkpoint, describeCheckpoint } from './history.ts';
import type { RewindPlan } from './rewind-plan.ts';
import type { Step } from './steps.ts';
import { ancestorsOf } from './tree.ts';

/** A folder that comes or goes with more entries than this takes one line. */
const MOST_BELOW = 20;

export function line(label: string, path: string, note?: string): string {
  return `  ${label.padEnd(9)} ${plainLine(path || '.')}${note ? `  (${note})` : ''}`;
}

/** `verbs` are for an entry that appears, and for one that is replaced. */
export function listSteps(steps: Step[], verbs: [string, string]): string[] {
  const whole = new Map<string, number>();
  const wholeAbove = (path: string) => ancestorsOf(path).findLast((folder) => whole.has(folder));
  for (const { path, from, to } of steps) {
    const above = wholeAbove(path);
    if (above !== undefined) whole.set(above, (whole.get(above) as number) + 1);
    else if (from.kind !== to.kind && (from.kind === 'folder' || to.kind === 'folder')) whole.set(path, 0);
  }
  for (const [folder, below] of whole) if (below <= MOST_BELOW) whole.delete(folder);
  return steps
    .filter(({ path }) => wholeAbove(path) === undefined)
    .map(({ path, from, to }) => {
      const verb = to.kind === 'none' ? 'remove' : verbs[from.kind === 'none' ? 0 : 1];
      const slash = (to.kind === 'none' ? from : to).kind === 'folder' && path ? '/' : '';
      const below = whole.get(path);
      return line(verb, path + slash, below ? `with ${counted(below, 'path')} in it` : undefined);
    });
}

export function listRewind({ steps, conflicts, unsaved, kept, rebuilt }: RewindPlan): string[] {
  return [
    ...listSteps(steps, ['restore', 'restore']),
    ...conflicts.map((path) => line('conflict', path, 'edited outside the run too; left alone')),
    ...unsaved.map((path) => line('not saved', path, 'its old content is not known; left alone')),
    ...kept.map((path) => line('keep', `${path}/`, 'it holds files that stay')),
    ...rebuilt.map((path) => line('left out', `${path}/`, 'changed, but not saved: rebuild it with its tool')),
  ];
}

export function summarizeRewind({ checkpoint, steps, conflicts }: RewindPlan): string {
  const left = conflicts.length > 0 ? `, and left ${counted(conflicts.length, 'conflict')} alone` : '';
  if (steps.length === 0) return `Nothing to rewind since ${describeCheckpoint(checkpoint)}${left}.`;
  return `Rewound ${counted(steps.length, 'path')} to ${describeCheckpoint(checkpoint)}${left}.`;
}

export function listCheckpoint({ number, time, name, cause, paths }: Checkpoint): string {
  const when = new Date(time).toTimeString().slice(0, 8);
  const what = plainLine(name === undefined ? cause : `${name} (${cause})`);
  return `${`${number}`.padStart(3)}  ${when}  ${what}${paths > 0 ? `, then ${counted(paths, 'path')} changed` : ''}`;
}
