// One file whose content is compared. Its new content is only ever a copy that planguard has read and checked.

import { realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { readRegularFile } from '../agents/documents.ts';
import { AT_FDCWD, statusAt } from '../linux/files.ts';
import { fsPath } from '../linux/names.ts';
import { replaceFile } from '../runtime/replace-file.ts';
import { type Entries, UNREADABLE } from './entries.ts';

export interface WatchedFile {
  path: string;
  read(content: Buffer): Entries;
  /** Whether the user has had this entry, so that it may come back, as with a branch or a stash. */
  isKnown(entry: string, runs: boolean): boolean;
  /** Whether this entry may go unasked. */
  mayGo(entry: string): boolean;
  /** Git runs it only while it is executable. */
  isHook: boolean;
  /** The writer is the agent, and the user is there to answer its own dialogs. */
  hasDialogs: boolean;
  /** What it holds until the first content is accepted. */
  starts: string;
}

export const isExecutable = (path: string): boolean => ((statusAt(AT_FDCWD, path)?.mode ?? 0) & 0o100) !== 0;

export function entriesNow({ path, read }: WatchedFile): Entries {
  return read(readRegularFile(fsPath(path)) ?? Buffer.alloc(0));
}

/** What this content and mode would change that is not harmless, for people. */
export function changesBy(
  file: WatchedFile,
  content: Buffer,
  mode: number,
  before: Entries = entriesNow(file),
): string[] {
  const after = file.read(content);
  const runs = file.isHook && (mode & 0o111) !== 0;
  const wakes = runs && !isExecutable(file.path);
  const isFree = (entry: string, kind: string) =>
    kind === 'additions' || (kind === 'dialogs' && file.hasDialogs) || file.isKnown(entry, runs);
  const added = [...after].filter(([entry, kind]) => (wakes || !before.has(entry)) && !isFree(entry, kind));
  // Agents replace a broken file with a clean one.
  const removed = [...before.keys()].filter(
    (entry) => !after.has(entry) && !entry.startsWith(UNREADABLE) && !file.mayGo(entry),
  );
  const show = (verb: string, entry: string) =>
    entry.includes('\n')
      ? [
          `${verb}:`,
          ...entry
            .trimEnd()
            .split('\n')
            .map((line) => `  ${line}`),
        ]
      : `${verb} ${entry}`;
  return [...removed.flatMap((entry) => show('remove', entry)), ...added.flatMap(([entry]) => show('set', entry))];
}

/** No link leads the path elsewhere. The broker's thread makes every change, so none can appear meanwhile. */
export function mustBeInPlace(path: string): void {
  const folder = Buffer.from(fsPath(dirname(path)));
  if (!realpathSync.native(folder, 'buffer').equals(folder)) throw new Error('its folder has been moved');
}

export function replace(path: string, content: Buffer, mode: number): void {
  mustBeInPlace(path);
  replaceFile(path, content, { mode: mode & 0o777, flush: true });
}
