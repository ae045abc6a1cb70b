// The files of a git folder. No git runs here, as it would run what the folder's hooks and config name.
import { closeSync, openSync, readFileSync, readSync } from 'node:fs';
import { childOf, childrenOf, withEntry } from '../tree.ts';

export const MAX_FILE_BYTES = 1 << 30;

export interface Range {
  start: number;
  length: number;
}

/** Paths start at the git folder. */
export interface Files {
  kind(path: string): 'none' | 'file' | 'folder' | 'other';
  list(folder: string): string[];
  /** Undefined unless it is a file. */
  read(path: string, range?: Range): Buffer | undefined;
}

function readRange(file: string, { start, length }: Range): Buffer {
  const fd = openSync(file, 'r');
  try {
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(fd, bytes, 0, length, start));
  } finally {
    closeSync(fd);
  }
}

export function presentFiles(root: string, git: string): Files {
  return {
    kind: (path) =>
      withEntry(root, childOf(git, path), (_, stats) =>
        stats.isFile() ? 'file' : stats.isDirectory() ? 'folder' : 'other',
      ) ?? 'none',
    list: (folder) => childrenOf(root, childOf(git, folder)).map((path) => path.slice(git ? git.length + 1 : 0)),
    read: (path, range) =>
      withEntry(root, childOf(git, path), (through, stats) => {
        if (!stats.isFile()) return undefined;
        if (range) return readRange(through, range);
        return stats.size <= MAX_FILE_BYTES ? readFileSync(through) : undefined;
      }),
  };
}
