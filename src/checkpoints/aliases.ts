// A change to a file with hard links is a change at each of its names.
import { walk } from './tree.ts';

export interface Aliases {
  linked(source: string, path: string): void;
  moved(from: string, to: string): void;
  /** Every name of the file in the tree, and perhaps some that it had earlier. */
  of(path: string): string[];
  /** Allows one more search of the tree. */
  refresh(): void;
}

export function trackAliases(root: string, covers: (path: string) => boolean): Aliases {
  /** Names that are, or were, of one file share a set. */
  let groups = new Map<string, Set<string>>();
  let isSearched = false;
  const linked = (source: string, path: string) => {
    const group = groups.get(source) ?? new Set([source]);
    for (const name of groups.get(path) ?? [path]) groups.set(name, group.add(name));
    groups.set(source, group);
  };
  const search = () => {
    const first = new Map<bigint, string>();
    walk(root, '', (path, stats) => {
      if (stats.isFile() && stats.nlink > 1 && covers(path)) {
        if (!first.has(stats.ino)) first.set(stats.ino, path);
        linked(first.get(stats.ino) as string, path);
      }
      return stats.isDirectory() && covers(path);
    });
  };
  return {
    linked(source, path) {
      if (isSearched) linked(source, path);
    },
    moved(from, to) {
      if (groups.has(from)) linked(from, to);
    },
    of(path) {
      if (!isSearched) search();
      isSearched = true;
      return [...(groups.get(path) ?? [])];
    },
    refresh() {
      groups = new Map();
      isSearched = false;
    },
  };
}
