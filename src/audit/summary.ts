import { shorten } from '../text/plain.ts';
import { actionOf, counted, formatCount, subjectOf } from './describe.ts';
import type { AuditLog } from './writer.ts';

const SHOWN = 3;

/** A few lines for the end of a run in which something was blocked. */
export function exitSummary(log: AuditLog, runId: string, workspace: string): string[] {
  const subjects = new Map<string, number>();
  for (const record of log.firstBlocked()) {
    const subject = shorten(`${actionOf(record)} ${subjectOf(record, workspace)}`, 70);
    subjects.set(subject, (subjects.get(subject) ?? 0) + (record.count ?? 1));
  }
  const shown = [...subjects].slice(0, subjects.size > SHOWN + 1 ? SHOWN : undefined);
  const rest = shown.reduce((left, [, count]) => left - count, log.blocked);
  return [
    `blocked ${counted(log.blocked, 'action')}. Details: planguard log --blocked --run ${runId}`,
    ...shown.map(([subject, count]) => `  ${subject}${count > 1 ? ` ×${formatCount(count)}` : ''}`),
    ...(rest > 0 ? [`  and ${formatCount(rest)} more`] : []),
  ];
}
