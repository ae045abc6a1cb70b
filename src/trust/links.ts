// Whether a tree of the user's own holds, or leads by links at any depth to, a place that a run could write.
import { type Dirent, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { folderOf, nameOf } from '../policy/paths.ts';
import { statusOf } from '../runtime/real-place.ts';
import { isAmong } from './names.ts';
import type { OwnFiles } from './own-files.ts';
import { writableRecord } from './writable.ts';

const MAX_FOLDERS = 100_000;
/** A walk stands for this many times as long as it took, so a large tree slows only the first start. */
const KEPT_FOR = 1000;
/** These hold history and programs, and no library. */
const UNSEARCHED = /\/(\.git|node_modules\/\.bin)$/;

export function list(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** The folders below these that a pattern with wildcards in its parts matches. */
export function matching(tops: string[], pattern: string): string[] {
  const step = (folders: string[], part: string) => {
    const globs = [part];
    return folders.flatMap((folder) =>
      part.includes('*')
        ? list(folder).flatMap(({ name }) => (isAmong(name, globs) ? join(folder, name) : []))
        : [join(folder, part)].filter(statusOf),
    );
  };
  return pattern.split('/').reduce(step, tops);
}

export const isOwnFolder = (own: OwnFiles, path: string): boolean => own.file(`${path}/any`) !== undefined;
export const foldersAbove = (path: string): string[] =>
  path === '/' ? [] : [folderOf(path), ...foldersAbove(folderOf(path))];

/** Node looks on from where a link ends. */
function reachedFrom(real: string, link: string): string[] {
  const isFolder = statusOf(real)?.isDirectory();
  const isScript = !isFolder && /\.[cm]?[jt]s$/.test(real);
  const isOfNode = isScript || /\/node_modules\/(@[^/]+\/)?[^/]+$/.test(link);
  const above = isOfNode ? foldersAbove(real).filter((folder) => nameOf(folder) !== 'node_modules') : [];
  return [
    ...(isFolder ? [real] : isScript ? [folderOf(real)] : []),
    ...above.map((folder) => `${folder}/node_modules`).filter(statusOf),
  ];
}

function walk(own: OwnFiles, top: string): string | undefined {
  const folders = new Set<string>();
  const enter = (folder: string) => isOwnFolder(own, folder) && folders.add(own.file(folder) ?? folder);
  if (!enter(top)) return top;
  for (const folder of folders) {
    if (folders.size > MAX_FOLDERS) return `${top}, which has over ${MAX_FOLDERS} folders to check`;
    for (const entry of list(folder)) {
      const path = `${folder}/${entry.name}`;
      if (entry.isFile() || UNSEARCHED.test(path)) continue;
      // A name that is not UTF-8 can't be followed from here.
      if (entry.name.includes('\ufffd')) return path;
      if (entry.isSymbolicLink()) {
        const real = own.file(path);
        if (real === undefined || !reachedFrom(real, path).every((one) => folders.has(one) || enter(one))) return path;
      } else if (own.isWritable({ path: `${path}/any`, status: undefined })) return path;
      else folders.add(path);
    }
  }
  return undefined;
}

/** The first such place or link. No run can add one to a tree that has none, so a recent walk stands. */
export function writableIn(own: OwnFiles, folder: string): string | undefined {
  const stamp = [`${folder}/`, writableRecord].map((path) => statusOf(path)?.ctimeMs).join();
  const [known, start] = [own.walked.get(folder), performance.now()];
  if (known?.stamp === stamp && known.until > start) return undefined;
  const found = walk(own, folder);
  if (!found) own.walked.set(folder, { stamp, until: start + (performance.now() - start) * KEPT_FOR });
  return found;
}
