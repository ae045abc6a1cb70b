import { plainLine } from '../text/plain.ts';
import type { Checkpoint } from './history.ts';
import { differencesSince } from './rewind-plan.ts';
import { byPath } from './steps.ts';
import { type Changes, savedVersion } from './versions.ts';

export function rebuiltNote(folder: string): string {
  return `${plainLine(folder)}/ changed too, and is not shown: a tool rebuilds it.`;
}

/** What the run changed after a checkpoint, as the files are now. */
export function changesSince(checkpoint: Checkpoint): Changes {
  const { store } = checkpoint;
  const { differences, rebuilt } = differencesSince(checkpoint);
  const files = differences.sort(byPath).map(({ path, old, now }) => ({
    path,
    old: savedVersion(store, old),
    now: { state: now, at: [store.root, path] as [string, string] },
  }));
  const conflicts = differences.filter(({ isConflict }) => isConflict);
  const notes = conflicts.map(({ path }) => `${plainLine(path)} was edited outside the run too, and shows both.`);
  return { files, notes: [...notes, ...rebuilt.map(rebuiltNote)] };
}
