// A git folder's HEAD, refs and reflogs, in either of git's two ways of storing them.
import { OBJECT_ID } from './bytes.ts';
import type { Files } from './files.ts';
import type { GitFolder } from './folder.ts';
import { readLooseRefs } from './loose-refs.ts';
import { readReftable } from './reftable.ts';

export interface LogEntry {
  from: string;
  to: string;
  /** `NAME <EMAIL> TIME ZONE`, a tab and the message, as latin1. */
  text: string;
  /** Made up for a stash that has a ref and no log. */
  isUnlogged?: true;
}

/** No value removes the ref and its log. No log leaves the log as it is. */
export interface RefEdit {
  value?: string;
  log?: LogEntry[];
}

export interface Refs {
  /** An object's id, or `ref: NAME`. A damaged ref is left out. */
  values: Map<string, string>;
  /** Oldest first. */
  logOf(name: string): LogEntry[];
  /** The refs whose logs the run may have changed. */
  touchedLogs(folder: GitFolder): string[];
  /** The files that make these edits, with no content for one to remove. Also mends what git could not read. */
  filesFor(edits: Map<string, RefEdit>): Map<string, Buffer | undefined>;
}

export function usesReftable(files: Files): boolean {
  return files.kind('reftable') === 'folder';
}

export function readRefs(files: Files, isReftable = usesReftable(files)): Refs {
  return isReftable ? readReftable(files) : readLooseRefs(files);
}

export function targetOf(value: string | undefined): string | undefined {
  return value?.startsWith('ref: ') ? value.slice(5) : undefined;
}

/** The commit that a value of HEAD stands for. */
export function resolve(value: string | undefined, values: Map<string, string>): string | undefined {
  const target = targetOf(value);
  const found = target === undefined ? value : values.get(target);
  return targetOf(found) === undefined ? found : undefined;
}

/** Newest last. Each stash but the newest is known only to the log. */
export function stashesIn(refs: Refs): LogEntry[] {
  const [entries, to] = [refs.logOf('refs/stash'), resolve(refs.values.get('refs/stash'), refs.values)];
  if (to === undefined) return [];
  return entries.at(-1)?.to === to ? entries : [...entries, { ...logEntry(undefined, to, 'stash'), isUnlogged: true }];
}

export function logEntry(from: string | undefined, to: string, message: string): LogEntry {
  const text = `planguard <planguard> ${Math.floor(Date.now() / 1000)} +0000\t${message}`;
  return { from: from ?? '0'.repeat(to.length), to, text };
}

export function idsOf(values: Iterable<string | undefined>): string[] {
  return [...new Set(values)].filter((value) => OBJECT_ID.test(value ?? '')) as string[];
}

/** All that the refs keep alive, but for their logs. */
export function tipsIn(refs: Refs): string[] {
  return idsOf([...refs.values.values(), ...stashesIn(refs).map(({ to }) => to)]);
}
