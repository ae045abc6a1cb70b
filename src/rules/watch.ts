import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { watch } from 'chokidar';
import { isWithin } from '../policy/paths.ts';
import { isRulesName } from './sources.ts';

/** An editor's save is several events, and the file may be empty or gone between them. */
const SETTLE_MS = 120;

export interface Watched {
  /** Every rules file in these counts. */
  folders: string[];
  files: string[];
}

function nearestExisting(path: string): string {
  return existsSync(path) ? path : nearestExisting(dirname(path));
}

/** Calls back once at the start and after each change, also of what does not exist yet. Returns how to stop. */
export function watchRules(
  { folders, files }: Watched,
  onChange: () => void,
  onError: (error: unknown) => void,
): () => Promise<void> {
  const targets = [...folders, ...files];
  const matters = (path: string) =>
    targets.some((target) => isWithin(target, path)) ||
    (folders.includes(dirname(path)) && isRulesName(basename(path)));
  const roots = new Set(targets.map((target) => nearestExisting(dirname(target))));
  let timer: NodeJS.Timeout | undefined;
  const changed = () => {
    clearTimeout(timer);
    timer = setTimeout(onChange, SETTLE_MS).unref();
  };
  const watcher = watch([...roots], {
    ignoreInitial: true,
    ignorePermissionErrors: true,
    ignored: (path) => !matters(path),
  });
  watcher.on('all', changed).on('ready', changed).on('error', onError);
  return () => {
    clearTimeout(timer);
    return watcher.close();
  };
}
