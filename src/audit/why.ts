// `planguard log --why PATH`: which command changed a file, and under which plan.
import { basename, join, resolve } from 'node:path';
import { isWithin } from '../policy/paths.ts';
import { type RunInfo, runFolder } from '../runtime/runs.ts';
import { plainLine, shorten } from '../text/plain.ts';
import { actionOf, counted, formatCount, localTime, shortPath, subjectOf } from './describe.ts';
import { createProcessTree } from './processes.ts';
import { openReader } from './reader.ts';
import type { AuditRecord } from './record.ts';
import { type Paint, runHeading } from './table.ts';

const KEPT_CHANGES = 50;

export interface PlanInForce {
  title: string;
  path?: string;
  version?: number;
  approved: string;
  /** The last step that the agent had reported as done. */
  stepDone?: number;
}

export interface Cause extends AuditRecord {
  chain: string[];
  plan?: PlanInForce;
}

export interface History {
  run: RunInfo;
  /** The latest changes and refusals, oldest first. */
  causes: Cause[];
  earlier: number;
  changed: boolean;
}

function nextPlan(plan: PlanInForce | undefined, { detail = {}, path, time }: AuditRecord): PlanInForce | undefined {
  if (detail.event === 'approved' || detail.event === 'resumed') {
    const version = typeof detail.version === 'number' ? detail.version : undefined;
    return { title: String(detail.title ?? ''), path, version, approved: time };
  }
  if (detail.event === 'step' && plan) return { ...plan, stepDone: Number(detail.step) };
  return detail.event === 'rejected' && detail.withdrawn ? undefined : plan;
}

function touches(record: AuditRecord, target: string, workspace: string): boolean {
  const { kind, path, operation, detail } = record;
  if (kind !== 'write') {
    const files = kind !== 'plan' && kind !== 'checkpoint' && kind !== 'discard' && detail?.files;
    return Array.isArray(files) && files.some((file) => isWithin(resolve(workspace, String(file)), target));
  }
  // Moving a folder moves all that it holds.
  const moves = operation?.startsWith('rename') === true;
  return [path, moves ? detail?.from : undefined].some(
    (name) => typeof name === 'string' && (isWithin(name, target) || (moves && isWithin(target, name))),
  );
}

/** `targets` are the absolute names of one file or folder. */
export function historyOf(run: RunInfo, targets: string[]): History {
  const history: History = { run, causes: [], earlier: 0, changed: false };
  const processes = createProcessTree();
  const reader = openReader(runFolder(run.id));
  const names = [...new Set(targets)];
  const hints = ['"rename', ...new Set(names.map((name) => JSON.stringify(basename(name)).slice(1, -1)))];
  let plan: PlanInForce | undefined;

  for (const line of reader.lines()) {
    if (line.includes('"kind":"write"') && !hints.some((hint) => line.includes(hint))) continue;
    const record = reader.parse(line);
    if (!record || record.quiet) continue;
    if (record.kind === 'plan') plan = nextPlan(plan, record);
    if ((record.kind === 'proposal' || record.kind === 'worktree') && record.path) {
      // The agent works in a copy, where the file has another name.
      const inside = targets.filter((name) => isWithin(name, run.workspace));
      names.push(...inside.map((name) => join(record.path as string, name.slice(run.workspace.length))));
    }
    if (names.some((name) => touches(record, name, run.workspace))) {
      history.changed ||= record.decision !== 'deny';
      const last = history.causes.at(-1);
      const keys = ['kind', 'pid', 'path', 'operation', 'decision', 'mode'] as const;
      if (last && last.plan === plan && record.kind === 'write' && keys.every((key) => last[key] === record[key])) {
        last.count = (last.count ?? 1) + (record.count ?? 1);
      } else history.causes.push({ ...record, chain: processes.chainOf(record), plan });
      if (history.causes.length > KEPT_CHANGES) {
        // Refusals go first, so that retries never hide the change itself.
        const refusal = history.causes.findIndex((cause) => cause.decision === 'deny');
        const dropped = history.causes.splice(refusal >= 0 && refusal < KEPT_CHANGES ? refusal : 0, 1);
        history.earlier += dropped[0]?.count ?? 1;
      }
    }
    processes.add(record);
  }
  return history;
}

function planText(plan: PlanInForce | undefined, workspace: string): string {
  if (!plan) return 'none approved';
  const facts = [
    plan.path && shortPath(plan.path, workspace),
    plan.version && `version ${plan.version}`,
    `approved ${localTime(plan.approved).slice(11)}`,
  ];
  const step = plan.stepDone === undefined ? '' : `, after step ${plan.stepDone}`;
  return `${plainLine(shorten(plan.title, 200))} (${facts.filter(Boolean).join(', ')})${step}`;
}

export function historyText({ run, causes, earlier }: History, paint: Paint): string {
  const lines = [runHeading(run, paint)];
  if (earlier > 0) lines.push(paint('dim', `${counted(earlier, 'earlier record')} left out; --path lists them all.`));
  for (const cause of causes) {
    const blocked = cause.decision === 'deny';
    const action = blocked ? paint('red', `blocked ${actionOf(cause)}`) : paint('yellow', actionOf(cause));
    const subject = `${subjectOf(cause, run.workspace)}${cause.count ? ` ×${formatCount(cause.count)}` : ''}`;
    const mode = cause.kind === 'write' ? paint('dim', `  in ${plainLine(cause.mode)} mode`) : '';
    lines.push('', `${localTime(cause.time).slice(11)}  ${action} ${subject}${mode}`);
    const field = (name: string, text: string) => lines.push(`  ${paint('dim', name.padEnd(8))}${text}`);
    for (const [index, command] of cause.chain.toReversed().entries()) field(index ? 'under' : 'command', command);
    if (blocked) field('cause', plainLine(cause.reason ?? cause.rule ?? ''));
    else field('plan', planText(cause.plan, run.workspace));
  }
  return `${lines.join('\n')}\n`;
}
