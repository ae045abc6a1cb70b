import { posix } from 'node:path';
import type { WriteRequest } from './types.ts';

/** For an absolute path. Most need no change, which a pattern finds out far sooner than node:path. */
export function normalized(path: string): string {
  return /\/\/|\/\.\.?(\/|$)/.test(path) ? posix.normalize(path) : path;
}

/** Whether an absolute path is the folder or lies below it. */
export function isWithin(path: string, folder: string): boolean {
  if (path.length <= folder.length) return path === folder || folder === '/';
  // Each write asks this a dozen times, and startsWith is several times slower.
  return (path[folder.length] === '/' && path.slice(0, folder.length) === folder) || folder === '/';
}

export function isBelow(path: string, folder: string): boolean {
  return path !== folder && isWithin(path, folder);
}

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

export function folderOf(path: string): string {
  return path.slice(0, path.lastIndexOf('/')) || '/';
}

export function mayPlaceLink({ operation, isFolder }: WriteRequest): boolean {
  return operation === 'symlink' || operation === 'link' || (operation === 'rename-to' && !isFolder);
}
