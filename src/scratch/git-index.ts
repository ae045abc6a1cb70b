import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  futimesSync,
  openSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { folderOf } from '../policy/paths.ts';
import type { Places } from '../policy/types.ts';

const MAX_INDEX_BYTES = 256 << 20;
/** More than ever run at once. */
const MAX_COPIES = 16;

function withFile<Result>(path: string, flags: number, use: (file: number) => Result): Result {
  const file = openSync(path, flags | constants.O_NOFOLLOW | constants.O_NONBLOCK, 0o600);
  try {
    return use(file);
  } finally {
    closeSync(file);
  }
}

/** Whether git finds the workspace's repository from this folder. */
export function isInWorkspaceRepository(cwd: string, { workspace, gitFolders }: Places): boolean {
  let top = cwd;
  while (top !== '/' && !existsSync(`${top}/.git`)) top = folderOf(top);
  return top === workspace && gitFolders.length > 0;
}

/**
 * A copy of the workspace's git index in the run's TMPDIR; undefined when the folder is in another repository.
 * It joins `copies`, of which the oldest go.
 */
export function copyGitIndex(cwd: string, places: Places, copies: string[]): string | undefined {
  if (!isInWorkspaceRepository(cwd, places)) return undefined;
  const { gitFolders, temp } = places;
  const copy = `${temp}/git-index-${crypto.randomUUID()}`;
  try {
    if (copies.push(copy) > MAX_COPIES) rmSync(copies.shift() as string, { force: true });
    return withFile(`${gitFolders[0]}/index`, constants.O_RDONLY, (index) => {
      const status = fstatSync(index);
      if (!status.isFile() || status.size > MAX_INDEX_BYTES) return undefined;
      withFile(copy, constants.O_WRONLY | constants.O_CREAT | constants.O_EXCL, (file) => {
        writeFileSync(file, readFileSync(index));
        // git doubts the entries that are as new as the index.
        futimesSync(file, status.atime, status.mtime);
      });
      return copy;
    });
  } catch {
    return undefined;
  }
}
