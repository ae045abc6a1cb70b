// A change to a file with hard links is a change at each of its names.
import type { FileStatus } from '../linux/files.ts';
import { walk } from './tree.ts';

export interface Aliases {
  add(inode: string, path: string): void;
  /** Every name of the file in the tree, and perhaps some that it had earlier. */
  of(path: string, status: FileStatus): string[];
  /** Allows one more search of the tree. */
  refresh(): void;
}

export function trackAliases(root: string, covers: (path: string, isFolder: boolean) => boolean): Aliases {
  const names = new Map<string, Set<string>>();
  let isSearched = false;
  const add = (inode: string, path: string) => void names.set(inode, (names.get(inode) ?? new Set<string>()).add(path));
  const search = () =>
    walk(root, '', (path, stats) => {
      if (stats.isFile() && stats.nlink > 1 && covers(path, false)) add(`${stats.ino}`, path);
      return stats.isDirectory() && covers(path, true);
    });
  return {
    add,
    of(path, { inode, links }) {
      if (covers(path, false)) add(`${inode}`, path);
      if (!isSearched && (names.get(`${inode}`)?.size ?? 0) < links) {
        isSearched = true;
        search();
      }
      return [...(names.get(`${inode}`) ?? [])];
    },
    refresh() {
      isSearched = false;
    },
  };
}
