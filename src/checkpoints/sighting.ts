// Takes the state in which the run has left a path.
import { close, openUnnoticed, reopen } from '../linux/files.ts';
import { ERRNO, must } from '../linux/system.ts';
import { describeFile, lease, openPlain, readWhole } from './plain-file.ts';
import { describe, hashOf, NONE, SMALL_FILE, type State } from './state.ts';
import { withEntry } from './tree.ts';

export interface Sighting {
  state: State;
  /** Someone can write the file, so its state is no last one. */
  isOpen: boolean;
}

/** Says whether a file is open for writing, where there are no leases to tell. */
type Guess = (state: State, fd: number) => boolean;

/** Closes the descriptor. While the lease lasts, nobody has the file open for writing. */
function sightFile(fd: number, guess: Guess, evenIfOpen: boolean): Sighting | undefined {
  let state: State | undefined;
  let content: Buffer | undefined;
  let isOpen = false;
  try {
    const leased = lease(fd);
    state = describeFile(fd);
    isOpen = leased === -ERRNO.EAGAIN || (leased !== 0 && state !== undefined && guess(state, fd));
    if (state && (evenIfOpen || !isOpen)) content = readWhole(fd, state, SMALL_FILE);
  } finally {
    close(fd);
  }
  if (state && content) state.hash = hashOf(content);
  return state && { state, isOpen };
}

/** `absolute` is given for what should be a regular file, to which there is a shorter way. */
export function sight(root: string, path: string, guess: Guess, evenIfOpen: boolean, absolute?: string): Sighting {
  try {
    const plain = absolute === undefined ? -1 : openPlain(absolute);
    const found =
      (plain >= 0 && sightFile(plain, guess, evenIfOpen)) ||
      withEntry(root, path, (_, stats, fd) => {
        if (!stats.isFile()) return { state: describe(stats, fd), isOpen: false };
        const opened = must(
          openUnnoticed((flags) => reopen(fd, flags)),
          'reading',
        );
        const file = sightFile(opened, guess, evenIfOpen) as Sighting;
        // A locked file has been opened up for this, and is locked again afterwards.
        const mode = Number(stats.mode) & 0o7777;
        if (file.state.mode !== mode) [file.state.mode, file.state.ctime] = [mode, undefined];
        return file;
      });
    return found ?? { state: NONE, isOpen: false };
  } catch {
    return { state: closedState(root, path), isOpen: false };
  }
}

/** Of what can't be read. */
function closedState(root: string, path: string): State {
  try {
    return withEntry(root, path, (_, stats, fd) => describe(stats, fd)) ?? NONE;
  } catch {
    return { kind: 'other' };
  }
}
