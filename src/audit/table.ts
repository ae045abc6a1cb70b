// The log as a table for people: one line a record.
import type { RunInfo } from '../runtime/runs.ts';
import { plainLine } from '../text/plain.ts';
import { programOf } from './command-line.ts';
import { actionOf, formatCount, isAttempt, localTime, shortPath, stateOf, subjectOf } from './describe.ts';
import type { AuditRecord } from './record.ts';

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };
export type Paint = (style: keyof typeof CODES, text: string) => string;

export function painter(coloured: boolean): Paint {
  return coloured ? (style, text) => (text ? `\x1b[${CODES[style]}m${text}\x1b[0m` : '') : (_, text) => text;
}

export function runHeading(run: RunInfo, paint: Paint): string {
  const facts = `${plainLine(run.agent)} in ${shortPath(run.workspace)}, ${localTime(run.started)}, ${stateOf(run)}`;
  return `${paint('bold', `Run ${run.id}`)}  ${facts}`;
}

function middleOf(record: AuditRecord, paint: Paint): string {
  const denied = record.decision === 'deny';
  const result = !isAttempt(record) ? '' : !denied ? 'allowed' : record.quiet ? 'quiet' : 'blocked';
  const colour = record.quiet ? 'dim' : denied ? 'red' : 'green';
  const actionColour = result === '' ? 'cyan' : record.kind === 'write' ? 'yellow' : 'dim';
  const mode = record.mode === 'none' ? '' : plainLine(record.mode);
  return `  ${mode.padEnd(5)}  ${paint(colour, result.padEnd(7))}  ${paint(actionColour, actionOf(record).padEnd(10))}  `;
}

function causeOf({ decision, reason = '', rule }: AuditRecord, run: RunInfo, paint: Paint): string {
  if (decision !== 'deny') return '';
  const text = `${plainLine(reason)}${rule ? ` [${shortPath(rule, run.workspace)}]` : ''}`.trim();
  return text && `  ${paint('dim', `← ${text}`)}`;
}

function isAlike(a: AuditRecord, b: AuditRecord): boolean {
  const sameAction = a.kind === b.kind && a.operation === b.operation && a.kind !== 'run';
  const sameVerdict = a.decision === b.decision && a.quiet === b.quiet && a.rule === b.rule && a.reason === b.reason;
  return sameAction && sameVerdict && a.mode === b.mode;
}

/** Returns a function from a record to its row. The first row brings the heading, and a new day its date. */
export function createTable(run: RunInfo, paint: Paint): (record: AuditRecord) => string {
  let heading = `${runHeading(run, paint)}\n${paint('dim', 'TIME      MODE   RESULT   ACTION      WHAT')}\n`;
  let day = localTime(run.started).slice(0, 10);
  // Most rows repeat these parts of the row before.
  let last: AuditRecord | undefined;
  let [middle, cause] = ['', ''];

  return (record) => {
    if (!last || !isAlike(record, last)) [middle, cause] = [middleOf(record, paint), causeOf(record, run, paint)];
    last = record;
    const time = localTime(record.time);
    let row = heading;
    heading = '';
    if (!time.startsWith(day)) {
      day = time.slice(0, 10);
      row += `${paint('bold', day)}\n`;
    }
    const subject = subjectOf(record, run.workspace);
    row += paint('dim', time.slice(11)) + middle + (isAttempt(record) ? subject : paint('cyan', subject));
    if (record.count) {
      row += paint('bold', `${record.detail?.flood ? ' and the like' : ''} ×${formatCount(record.count)}`);
    }
    if (record.argv?.length && record.kind !== 'command' && isAttempt(record)) {
      row += paint('dim', `  (${programOf(record.argv)})`);
    }
    return `${row}${cause}\n`;
  };
}

/** `--run` takes the numbers of one workspace's list. */
export function runsTable(runs: RunInfo[], paint: Paint, isNumbered: boolean): string {
  const rows = [
    ['RUN', 'STARTED', 'STATE', 'AGENT', 'WORKSPACE'],
    ...runs.map((run) => [
      run.id,
      localTime(run.started),
      stateOf(run),
      plainLine(run.agent),
      shortPath(run.workspace),
    ]),
  ];
  const widths = [0, 1, 2, 3].map((column) => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  const lines = rows.map((row, index) => {
    const number = isNumbered ? [`${index || '#'}`.padStart(`${runs.length}`.length)] : [];
    const line = [...number, ...row.map((cell, column) => cell.padEnd(widths[column] ?? 0))].join('  ');
    return index === 0 ? paint('dim', line) : row[2] === 'live' ? paint('green', line) : line;
  });
  return `${lines.join('\n')}\n`;
}
