import { trackedPaths } from '../checkpoints/git/tracked.ts';
import { ignoreMatcher } from '../checkpoints/ignore.ts';
import { isNamedAsLog } from '../policy/logs.ts';
import { isBelow } from '../policy/paths.ts';
import type { Places } from '../policy/types.ts';

/** Those of the files that are named as logs, and that the workspace's git does not keep. */
export function ignoredLogs(paths: string[], places: Places): string[] {
  const logs = paths.filter(isNamedAsLog);
  if (logs.length === 0) return [];
  const [ignores, tracked] = [ignoreMatcher(places), trackedPaths(places.workspace)];
  return logs.filter((path) => {
    if (!isBelow(path, places.workspace) || places.gitFolders.length === 0) return true;
    const relative = path.slice(places.workspace.length + 1);
    return ignores(relative, false) && !tracked.has(relative);
  });
}
