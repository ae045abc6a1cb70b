// The fingerprint that each entry had when the proposal began, in the workspace and in the copy. One line of JSON
// holds a batch of entries, and a later entry replaces an earlier one of the same path.
import { readFileSync } from 'node:fs';
import type { State } from '../checkpoints/state.ts';
import { O } from '../linux/files.ts';

export type Entry = [
  path: string,
  /** With the type's bits. */
  mode: number,
  size: number,
  inode: string,
  mtime: string,
  ctime: string,
  /** For a file, the copy's inode and ctime; for a link, the workspace's target and the copy's. */
  first: string,
  second: string,
];

const KINDS: Record<number, State['kind']> = { [O.S_IFDIR]: 'folder', [O.S_IFIFO]: 'fifo' };

export function toLine(entries: Entry[]): string {
  return `${JSON.stringify(entries)}\n`;
}

export function readManifest(file: string): Map<string, Entry> {
  const entries = new Map<string, Entry>();
  const bytes = readFileSync(file);
  for (let at = 0, end = bytes.indexOf(10); end >= 0; at = end + 1, end = bytes.indexOf(10, at)) {
    for (const entry of JSON.parse(bytes.toString('utf8', at, end)) as Entry[]) entries.set(entry[0], entry);
  }
  return entries;
}

/** What the workspace had at the path. */
export function stateOf([, mode, size, inode, mtime, ctime, target]: Entry): State {
  const type = mode & O.S_IFMT;
  if (type === O.S_IFLNK) return { kind: 'link', target };
  if (type === O.S_IFREG) return { kind: 'file', mode: mode & 0o7777, size, inode, mtime, ctime };
  return { kind: KINDS[type] ?? 'other', mode: mode & 0o7777 };
}
