// A file that is about to lose its only name is given one in the store, which costs neither time nor space.
// Its hash is worked out afterwards.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { AT_FDCWD, AT_SYMLINK_FOLLOW, firstName, hasNoWriter, secondName } from '../linux/files.ts';
import { NR, syscall } from '../linux/system.ts';
import { partsOf } from './chunks.ts';
import { hashFile } from './content.ts';
import { newName } from './pack.ts';
import { Digest, type State, sameBytes } from './state.ts';
import type { Store } from './store.ts';

/** Nothing else can change it afterwards. Holes are quicker to skip than to hash. */
export function isMovable(through: string, stats: fs.BigIntStats): boolean {
  const isPlain = stats.isFile() && stats.nlink === 1n && stats.blocks * 1024n >= stats.size;
  return isPlain && (stats.mode & 0o400n) !== 0n && hasNoWriter(through);
}

export function asMoved(state: State): State {
  return { ...state, blob: newName('file'), moved: true };
}

/** False if it can't be, as on another filesystem. */
export function linkInto({ folder }: Store, { blob = '' }: State, through: string): boolean {
  const [from, to] = [firstName.setName(through), secondName.setName(join(folder, blob))];
  return syscall(NR.linkat, AT_FDCWD, from, AT_FDCWD, to, AT_SYMLINK_FOLLOW) === 0;
}

/** Notes the hash of a moved file, and has equal files share their space. Yields after each chunk. */
export function* seal({ folder }: Store, blob: string): Generator<void> {
  const [file, digest] = [join(folder, blob), new Digest()];
  const fd = fs.openSync(file, 'r');
  try {
    for (const part of partsOf(fd, fs.fstatSync(fd).size)) yield digest.add(part);
  } finally {
    fs.closeSync(fd);
  }
  const hash = digest.end();
  fs.symlinkSync(hash, hashFile(folder, blob));
  const first = join(folder, `same-${hash}`);
  if (!fs.existsSync(first)) return fs.linkSync(file, first);
  if (!sameBytes(first, file)) return;
  fs.linkSync(first, `${file}.same`);
  fs.renameSync(`${file}.same`, file);
}
