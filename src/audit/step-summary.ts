// A run in Markdown, for a CI job's summary page. All that came from the agent stands in code spans and blocks.

import { isWithin } from '../policy/paths.ts';
import type { Run } from '../runtime/run.ts';
import { codeBlock, codeSpan } from '../text/markdown.ts';
import { shorten } from '../text/plain.ts';
import { actionOf, counted, formatCount, shortPath, subjectOf } from './describe.ts';
import { readRecords } from './reader.ts';
import { isBlocked } from './record.ts';

/** GitHub drops a summary of more than 1 MB. */
const MAX_LINES = 100;
const MAX_LINE = 300;

class Tally {
  total = 0;
  private readonly lines = new Map<string, number>();

  add(line: string, count = 1): void {
    this.total += count;
    if (this.lines.has(line) || this.lines.size < MAX_LINES) this.lines.set(line, (this.lines.get(line) ?? 0) + count);
  }

  section(title: string): string[] {
    const rows = [...this.lines].map(
      ([line, count]) => `${shorten(line, MAX_LINE)}${count > 1 ? ` ×${formatCount(count)}` : ''}`,
    );
    const rest = [...this.lines.values()].reduce((left, count) => left - count, this.total);
    return rows.length > 0
      ? [`#### ${title}`, codeBlock(rows.join('\n')), ...(rest > 0 ? [`And ${formatCount(rest)} more.`] : [])]
      : [];
  }
}

export function stepSummary({ id, folder, options, policyInput }: Run): string {
  const { workspace } = policyInput.places;
  const [blocked, changes, modes, changed] = [new Tally(), new Tally(), new Set<string>(), new Set<string>()];
  let commands = 0;
  for (const record of readRecords(folder)) {
    const { kind, decision, path = '', count } = record;
    modes.add(record.mode);
    if (isBlocked(record)) {
      blocked.add(
        `${actionOf(record)} ${shorten(subjectOf(record, workspace), MAX_LINE / 2)}: ${record.reason?.replace(/\s+/g, ' ') ?? record.rule}`,
        count,
      );
    } else if (decision === 'allow' && kind === 'command') commands++;
    else if (decision === 'allow' && kind === 'write' && isWithin(path, workspace) && !path.includes('/.git/'))
      changed.add(path);
  }
  for (const path of changed) changes.add(shortPath(path, workspace));
  const agent = codeSpan(shorten(options.command[0] ?? '', MAX_LINE));
  const parts = [
    `### planguard: ${blocked.total > 0 ? `blocked ${counted(blocked.total, 'action')}` : 'nothing was blocked'}`,
    `Run ${id} of ${agent}, in ${[...modes].map(codeSpan).join(' and ')} mode: ${counted(commands, 'command')}, and ${counted(changes.total, 'path')} written in the workspace.`,
    ...blocked.section('Blocked'),
    ...changes.section('Written'),
  ];
  return `\n${parts.join('\n\n')}\n`;
}
