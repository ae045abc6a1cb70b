// git knows an unchanged file by its inode and times, which a copy does not have. A read-only mode keeps git from
// noting the new ones, so each `git status` would read every file.
import { lstatSync, lutimesSync } from 'node:fs';
import { join } from 'node:path';
import { gitFolderOf } from '../checkpoints/coverage.ts';
import { digestFor } from '../checkpoints/git/bytes.ts';
import { withStats } from '../checkpoints/git/index-file.ts';
import { childOf, parentOf, readEntry } from '../checkpoints/tree.ts';
import { O } from '../linux/files.ts';
import { decodeName, encodeName, fsPath } from '../linux/names.ts';
import { replaceFile } from './copy.ts';
import type { Entry } from './manifest.ts';
import { mayHoldOwnPath } from './relocate.ts';
import { treeOf } from './repositories.ts';

const LARGEST = 256 << 20;
/** Offsets in an entry of the index. A time is its seconds, then its nanoseconds. */
const [CTIME, MTIME, INODE, MODE, UID, GID, SIZE] = [0, 8, 20, 24, 28, 32, 36];

const low = (value: string | number | bigint): number => Number(BigInt.asUintN(32, BigInt(value)));
const timeAt = (stat: Buffer, at: number): string =>
  `${stat.readUInt32BE(at)}${`${stat.readUInt32BE(at + 4)}`.padStart(9, '0')}`;

function setTime(stat: Buffer, at: number, nanoseconds: string): void {
  stat.writeUInt32BE(low(nanoseconds.slice(0, -9)), at);
  stat.writeUInt32BE(Number(nanoseconds.slice(-9)), at + 4);
}

function carryFile(stat: Buffer, entry: Entry, written: number): boolean {
  const [path, , size, inode, mtime, ctime, newInode, newCtime] = entry;
  // git itself trusts no time from the second in which it wrote the index.
  if ((stat.readUInt32BE(MTIME) + 1) * 1000 > written || mayHoldOwnPath(path)) return false;
  if (timeAt(stat, MTIME) !== mtime || timeAt(stat, CTIME) !== ctime) return false;
  if (stat.readUInt32BE(INODE) !== low(inode) || stat.readUInt32BE(SIZE) !== low(size)) return false;
  stat.writeUInt32BE(low(newInode), INODE);
  setTime(stat, CTIME, newCtime);
  return true;
}

/** The copy's link may have another target, which must not get into a commit. */
function carryLink(stat: Buffer, id: Buffer, entry: Entry, written: number, copy: string): boolean {
  const [link, target] = [fsPath(childOf(copy, entry[0])), encodeName(entry[6])];
  if (!digestFor(id.length, Buffer.concat([Buffer.from(`blob ${target.length}\0`), target])).equals(id)) return false;
  const earlier = new Date(written - 2000);
  lutimesSync(link, earlier, earlier);
  const { ino, size, ctimeNs, mtimeNs, uid, gid } = lstatSync(link, { bigint: true });
  for (const [at, value] of [
    [INODE, ino],
    [UID, uid],
    [GID, gid],
    [SIZE, size],
  ] as const)
    stat.writeUInt32BE(low(value), at);
  setTime(stat, CTIME, `${ctimeNs}`);
  setTime(stat, MTIME, `${mtimeNs}`);
  return true;
}

/** `written` is when git wrote the index, in milliseconds. */
function carryIndex(copy: string, git: string, written: number, manifest: Map<string, Entry>): void {
  const tree = treeOf(copy, git);
  let carried = 0;
  const index = withStats(readEntry(copy, `${git}/index`, LARGEST), (name, stat, id) => {
    const entry = manifest.get(childOf(tree, decodeName(Buffer.from(name, 'latin1'))));
    const type = stat.readUInt32BE(MODE) & O.S_IFMT;
    if (!entry || (entry[1] & O.S_IFMT) !== type || type === O.S_IFDIR) return;
    if (type === O.S_IFLNK ? carryLink(stat, id, entry, written, copy) : carryFile(stat, entry, written)) carried++;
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
