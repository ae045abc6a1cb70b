// A database and its journals are sound only together, so a change takes all of them or none.
import { inspect, type State } from './state.ts';
import { childrenOf, parentOf } from './tree.ts';

/** SQLite's and DuckDB's. */
const JOURNAL = /(?<=[^/])(?:-journal|-wal|-shm|\.wal)$/;

/** For a journal, its database. For any other path, the path itself. */
export function databaseOf(path: string): string {
  return path.replace(JOURNAL, '');
}

/** The journals in a folder that have something in them. A `-shm` file is only an index. */
function journalsIn(root: string, folder: string): [string, State][] {
  try {
    return childrenOf(root, folder)
      .filter((path) => JOURNAL.test(path) && !path.endsWith('-shm'))
      .map((path): [string, State] => [path, inspect(root, path, { hashed: false })])
      .filter(([, { size }]) => size);
  } catch {
    // It is no folder yet, or closed to us.
    return [];
  }
}

/**
 * Those of the files about to change that would be parted from a journal on disk, each with that journal.
 * `fits` says whether a journal that stays is right for the new state too.
 */
export function partedFromJournals(
  root: string,
  changing: string[],
  fits: (journal: string, state: State) => boolean = () => false,
): Map<string, string> {
  const [paths, databases] = [new Set(changing), new Set(changing.map(databaseOf))];
  const staying = new Map<string, string>();
  for (const folder of new Set(changing.map(parentOf))) {
    for (const [path, state] of journalsIn(root, folder))
      if (databases.has(databaseOf(path)) && !paths.has(path) && !fits(path, state))
        staying.set(databaseOf(path), path);
  }
  const parted = changing.filter((path) => staying.has(databaseOf(path)));
  return new Map(parted.map((path) => [path, staying.get(databaseOf(path)) as string]));
}
