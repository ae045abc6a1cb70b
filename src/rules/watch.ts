import { existsSync, statSync, watch as watchEntries } from 'node:fs';
import { basename, dirname } from 'node:path';
import { isRulesName } from './sources.ts';

/** An editor's save is several events, and the file may be empty or gone between them. */
const SETTLE_MS = 120;

/** A rules file or folder, or else the first missing entry on the way to it. When these differ, watch anew. */
export interface Watched {
  path: string;
  inode: number | undefined;
}

export function findWatched(targets: string[]): Watched[] {
  const firstMissing = (path: string): string => (existsSync(dirname(path)) ? path : firstMissing(dirname(path)));
  return [...new Set(targets.map(firstMissing))].map((path) => ({
    path,
    inode: existsSync(path) ? statSync(path).ino : undefined,
  }));
}

/** Calls back once at the start and after each change. Resolves to the way to stop. */
export async function watchRules(
  watched: Watched[],
  onChange: () => void,
  onError: (error: unknown) => void,
): Promise<() => Promise<void>> {
  let timer: NodeJS.Timeout | undefined;
  const changed = () => {
    clearTimeout(timer);
    timer = setTimeout(onChange, SETTLE_MS).unref();
  };
  const watchers: { close(): unknown }[] = [];

  // chokidar would list the whole parent at each event there, and that may be a workspace in mid-build.
  for (const { path } of watched) {
    try {
      watchers.push(
        watchEntries(dirname(path), (_, name) => name === basename(path) && changed()).on('error', onError),
      );
    } catch (error) {
      onError(error);
    }
  }
  const present = watched.filter(({ inode }) => inode !== undefined).map(({ path }) => path);
  if (present.length > 0) {
    const { watch } = await import('chokidar');
    const ignored = (path: string) => !present.includes(path) && !isRulesName(basename(path));
    watchers.push(
      watch(present, { ignoreInitial: true, depth: 0, ignored })
        .on('all', changed)
        .on('ready', changed)
        .on('error', onError),
    );
  }
  changed();
  return async () => {
    clearTimeout(timer);
    await Promise.all(watchers.map((watcher) => watcher.close()));
  };
}
