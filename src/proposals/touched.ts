// What was written in a copy since it was made, told by fingerprints alone.
import { type BigIntStats, statSync } from 'node:fs';
import { inspect } from '../checkpoints/state.ts';
import { isWithin } from '../policy/paths.ts';
import { type Entry, readManifest } from './manifest.ts';
import { manifestFile, type Proposal, recordFile } from './proposal.ts';

export function isAsCopied(copy: string, entry: Entry, stats: BigIntStats): boolean {
  const [path, mode, , , , , first, second] = entry;
  if (Number(stats.mode) !== mode) return false;
  if (stats.isFile()) return `${stats.ino}` === first && `${stats.ctimeNs}` === second;
  return !stats.isSymbolicLink() || inspect(copy, path).target === second;
}

export function touchedTest(runId: string, { copy }: Proposal): (path: string, stats: BigIntStats) => boolean {
  const manifest = readManifest(manifestFile(runId));
  // The git folder that the copy of a linked worktree was given is not in the manifest.
  const isDetached = manifest.has('.git') && !manifest.has('.git/HEAD');
  const made = statSync(recordFile(runId), { bigint: true }).mtimeNs;
  return (path, stats) => {
    if (isDetached && isWithin(path, '.git')) return stats.ctimeNs > made;
    const entry = manifest.get(path);
    return !entry || !isAsCopied(copy, entry, stats);
  };
}
