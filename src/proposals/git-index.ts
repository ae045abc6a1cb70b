// git knows an unchanged file by its inode and times, which a copy does not have. A read-only mode keeps git from
// noting the new ones, so each `git status` would read every file.
import { join } from 'node:path';
import { gitFolderOf } from '../checkpoints/coverage.ts';
import { withStats } from '../checkpoints/git/index-file.ts';
import { childOf, parentOf, readEntry } from '../checkpoints/tree.ts';
import { O } from '../linux/files.ts';
import { decodeName, fsPath } from '../linux/names.ts';
import { replaceFile } from './copy.ts';
import type { Entry } from './manifest.ts';
import { mayHoldOwnPath } from './relocate.ts';
import { treeOf } from './repositories.ts';

const LARGEST = 256 << 20;
/** Offsets in an entry of the index. A time is its seconds, then its nanoseconds. */
const [CTIME, MTIME, INODE, SIZE] = [0, 8, 20, 36];

const low = (value: string | number): number => Number(BigInt.asUintN(32, BigInt(value)));
const timeAt = (stat: Buffer, at: number): string =>
  `${stat.readUInt32BE(at)}${`${stat.readUInt32BE(at + 4)}`.padStart(9, '0')}`;

/** `written` is when git wrote the index, in milliseconds. */
function carryIndex(copy: string, git: string, written: number, manifest: Map<string, Entry>): void {
  const tree = treeOf(copy, git);
  let carried = 0;
  const index = withStats(readEntry(copy, `${git}/index`, LARGEST), (name, stat) => {
    const entry = manifest.get(childOf(tree, decodeName(Buffer.from(name, 'latin1'))));
    // git itself trusts no time from the second in which it wrote the index.
    if (!entry || (stat.readUInt32BE(MTIME) + 1) * 1000 > written) return;
    const [path, mode, size, inode, mtime, ctime, newInode, newCtime] = entry;
    if ((mode & O.S_IFMT) !== O.S_IFREG || mayHoldOwnPath(path)) return;
    if (timeAt(stat, MTIME) !== mtime || timeAt(stat, CTIME) !== ctime) return;
    if (stat.readUInt32BE(INODE) !== low(inode) || stat.readUInt32BE(SIZE) !== low(size)) return;
    stat.writeUInt32BE(low(newInode), INODE);
    stat.writeUInt32BE(low(newCtime.slice(0, -9)), CTIME);
    stat.writeUInt32BE(Number(newCtime.slice(-9)), CTIME + 4);
    carried++;
  });
  const isWritable = ((manifest.get(git)?.[1] ?? 0) & 0o200) !== 0;
  if (index && carried > 0 && isWritable) replaceFile(fsPath(join(copy, git, 'index')), index);
}

/**
 * Has git take for unchanged in the copy what it took for unchanged in the workspace. The index of a linked worktree is
 * not in the manifest, so its time comes as `written`.
 */
export function carryIndexes(copy: string, manifest: Map<string, Entry>, written: number | undefined): void {
  if (written !== undefined && !manifest.has('.git/index')) carryIndex(copy, '.git', written, manifest);
  for (const [path, , , , mtime] of manifest.values())
    if (path.endsWith('/index') && gitFolderOf(path))
      carryIndex(copy, parentOf(path), Number(mtime.slice(0, -6)), manifest);
}
