import { join } from 'node:path';
import { decodeName } from '../../linux/names.ts';
import { findGitFolders } from '../../runtime/workspace.ts';
import { presentFiles } from './files.ts';
import { readIndex, SUBMODULE } from './index-file.ts';

const MAX_SUBMODULE_DEPTH = 8;

/** The paths in the index of the repository at `root`, and in those of its submodules. */
export function trackedPaths(root: string, depth = 0): Set<string> {
  const tracked = new Set<string>();
  const [git] = findGitFolders(root);
  if (git === undefined || depth > MAX_SUBMODULE_DEPTH) return tracked;
  const files = presentFiles(git, '');
  const index = readIndex(files.read('index'));
  const shared = index?.shared ? readIndex(files.read(index.shared)) : undefined;
  for (const entry of [...(index?.entries ?? []), ...(shared?.entries ?? [])]) {
    const path = decodeName(Buffer.from(entry.path, 'latin1'));
    if (/(?:^|\/)\.{0,2}(?:\/|$)/.test(path)) continue;
    tracked.add(path);
    if (entry.mode === SUBMODULE)
      for (const inner of trackedPaths(join(root, path), depth + 1)) tracked.add(`${path}/${inner}`);
  }
  return tracked;
}
