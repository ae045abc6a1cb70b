// What a rewind does about files that some process has open for writing.
import { listProc, tryLease } from '../linux/files.ts';
import { markOf, statOf } from '../linux/processes.ts';
import { ERRNO } from '../linux/system.ts';
import { roleInAnyRun } from '../runtime/marks.ts';
import { plainLine } from '../text/plain.ts';
import { withEntry } from './tree.ts';
import { processesBelow, writersOf } from './writers.ts';

export interface Use {
  /**
   * `outside`: someone else's. `appended`: whatever the run writes later lands at the end of what is restored.
   * `written`: it would land at a stale place. `updated`: a command may keep part of the content in its memory, and
   * rely on files that it has closed.
   */
  how: 'outside' | 'appended' | 'written' | 'updated';
  /** For people. */
  by: string;
}

/** `supervisor` is that of the run, if it is live. */
export function usesOf(root: string, paths: string[], supervisor: number | undefined): Map<string, Use> {
  const leases = new Map(paths.map((path) => [path, withEntry(root, path, tryLease)]));
  const open = paths.filter((path) => leases.get(path) !== 0);
  const uses = new Map<string, Use>();
  if (open.length === 0) return uses;
  const own = new Set(supervisor === undefined ? [] : processesBelow(supervisor));
  const all = writersOf(root, open, listProc('.') ?? []);
  for (const path of open) {
    const writers = all.get(path) ?? [];
    const outsider = writers.find(({ pid }) => !own.has(pid));
    // The agent itself can't be stopped without ending the run.
    const updater = writers.find(
      ({ pid, how }) => (how === 'update' || how === 'map') && roleInAnyRun(markOf(pid)) !== 'agent',
    );
    const writer = outsider ?? updater ?? writers.find(({ how }) => how !== 'append') ?? writers[0];
    const how = outsider ? 'outside' : updater ? 'updated' : writer?.how === 'append' ? 'appended' : 'written';
    if (writer) uses.set(path, { how, by: `${plainLine(statOf(writer.pid)?.name ?? '?')}, process ${writer.pid}` });
    else if (leases.get(path) === -ERRNO.EAGAIN) uses.set(path, { how: 'outside', by: 'a hidden process' });
  }
  return uses;
}
