// A fork is unseen, so a subshell has no record of its own. This links a record to the nearest process that has one.
import { statOf } from '../linux/processes.ts';
import type { AuditEntry } from '../runtime/records.ts';
import type { Caller } from './plugin.ts';

const MAX_KNOWN = 65536;
const MAX_DEPTH = 8;

const started = new Set<number>([process.pid]);

export function noteAncestor(entry: AuditEntry, { pid, ppid }: Caller): void {
  let ancestor: number | undefined = ppid;
  for (let depth = 0; depth < MAX_DEPTH && ancestor && !started.has(ancestor); depth++)
    ancestor = statOf(ancestor)?.parent;
  if (ancestor && ancestor !== ppid && started.has(ancestor)) entry.detail = { ...entry.detail, ancestor };
  if (entry.kind !== 'command' || entry.decision !== 'allow') return;
  if (started.size >= MAX_KNOWN) started.clear();
  started.add(pid);
}
