// A little space that is set aside, so that a rewind can write its journal on a disk that the run has filled.
import { closeSync, openSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { NR, syscall } from '../linux/system.ts';
import { stateFolder } from '../runtime/folders.ts';

const FILE = join(stateFolder, 'reserve');
const BYTES = 2 << 20;

function isTight(): boolean {
  const { bavail, bsize } = statfsSync(stateFolder);
  return bavail * bsize < 2 * BYTES;
}

/** Returns whether there is one now. */
export function makeReserve(): boolean {
  try {
    if (isTight()) return false;
    const fd = openSync(FILE, 'a', 0o600);
    syscall(NR.fallocate, fd, 0, 0, BYTES);
    closeSync(fd);
    return true;
  } catch {
    return false;
  }
}

export function useReserve(): void {
  try {
    if (isTight()) rmSync(FILE, { force: true });
  } catch {
    // The work that needs the space says what is wrong.
  }
}
