// Keeps what a rewind or an apply removes or replaces. Where it can, it moves the file, which needs no free space.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { hashFile } from './content.ts';
import { asMoved, isMovable, linkInto, seal } from './moved.ts';
import { describe, hashOf, isUnedited, SMALL_FILE, type State } from './state.ts';
import type { Step } from './steps.ts';
import { capture, flush, type Store } from './store.ts';
import { contentOf, withEntry } from './tree.ts';

/** Past this, moved files are checked by their size and time alone. */
const MAX_HASHED_BYTES = 1 << 30;

/** A file that can be moved only gets its name in the store here. */
export function saveReplaced(store: Store, { path, inPlace }: Step): State {
  const { dev } = fs.statSync(store.folder, { bigint: true });
  const moved = withEntry(store.root, path, (through, stats, fd) => {
    if (inPlace || stats.dev !== dev || !isMovable(through, stats)) return undefined;
    const hash = stats.size <= SMALL_FILE ? hashOf(contentOf(through)) : undefined;
    return asMoved({ ...describe(stats, fd), hash });
  });
  return moved ?? capture(store, path);
}

/** Call it once the journal names the files, and before the first step. */
export function moveReplaced(store: Store, steps: Step[]): void {
  for (const { path, from } of steps.filter((step) => step.from.moved)) {
    const file = join(store.folder, from.blob as string);
    if (fs.existsSync(file)) continue;
    withEntry(store.root, path, (through, stats, fd) => {
      if (!isUnedited(from, describe(stats, fd)) || linkInto(store, from, through)) return;
      // The file is another user's, or on another mount of the same filesystem.
      fs.copyFileSync(through, `${file}.partial`, fs.constants.COPYFILE_FICLONE);
      const copy = fs.openSync(`${file}.partial`, 'r');
      fs.fsyncSync(copy);
      fs.closeSync(copy);
      fs.renameSync(`${file}.partial`, file);
      if (!from.hash) for (const _ of seal(store, from.blob as string));
    });
  }
  flush(store.folder);
}

/** Gives back the files whose step was never taken, and returns their paths. */
export function finishMoves(store: Store, steps: Step[]): Set<string> {
  const unmoved = new Set<string>();
  let hashed = 0;
  for (const { path, from } of steps.filter((step) => step.from.moved)) {
    const blob = from.blob as string;
    const kept = fs.statSync(join(store.folder, blob), { bigint: true, throwIfNoEntry: false });
    if (!kept || withEntry(store.root, path, (_, { ino, dev }) => ino === kept.ino && dev === kept.dev)) {
      fs.rmSync(join(store.folder, blob), { force: true });
      unmoved.add(path);
    } else if (!from.hash && !fs.lstatSync(hashFile(store.folder, blob), { throwIfNoEntry: false })) {
      hashed += from.size as number;
      if (hashed <= MAX_HASHED_BYTES) for (const _ of seal(store, blob));
    }
  }
  return unmoved;
}
