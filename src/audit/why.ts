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
const FOLLOWED_MOVES = 3;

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
  /** The proposal's copy or the worktree, if the agent worked in one. */
  copy?: string;
  /** The latest changes and refusals, oldest first. */
  causes: Cause[];
  earlier: number;
  changed: boolean;
}

function nextPlan(plan: PlanInForce | undefined, { detail = {}, path, time }: AuditRecord): PlanInForce | undefined {
  if (detail.event === 'approved' || detail.event === 'resumed') {
    const version = typeof detail.version === 'number' ? detail.version : undefined;
    const stepDone = Array.isArray(detail.done) ? detail.done.at(-1) : undefined;
    return { title: String(detail.title ?? ''), path, version, approved: time, stepDone };
  }
  if (detail.event === 'step' && plan) return { ...plan, stepDone: Number(detail.step) };
  return detail.withdrawn ? undefined : plan;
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

/** A name that the file had until it was moved, at the log's offset `until`, by the process `mover`. */
interface Name {
  path: string;
  until: number;
  mover?: number;
}

function addCause(history: History, cause: Cause): void {
  const { causes } = history;
  history.changed ||= cause.decision !== 'deny';
  const last = causes.at(-1);
  const keys = ['kind', 'pid', 'path', 'operation', 'decision', 'mode', 'plan'] as const;
  if (last && cause.kind === 'write' && keys.every((key) => last[key] === cause[key])) {
    last.count = (last.count ?? 1) + (cause.count ?? 1);
  } else if (causes.push(cause) > KEPT_CHANGES) {
    // Refusals go first, so that retries never hide the change itself.
    const refusal = causes.findIndex(({ decision }) => decision === 'deny');
    history.earlier += causes.splice(refusal >= 0 && refusal < KEPT_CHANGES ? refusal : 0, 1)[0]?.count ?? 1;
  }
}

/** One pass over the log. `former` is where the last of the names came from, if it was moved there. */
function scan(run: RunInfo, given: Name[]): { history: History; former?: Name } {
  const history: History = { run, causes: [], earlier: 0, changed: false };
  const processes = createProcessTree();
  const reader = openReader(runFolder(run.id));
  const names = [...given];
  const oldest = given.at(-1)?.until;
  // Only a line with one of these can be about the file, what it holds, or a folder above it.
  const hints = ['"rename', ...new Set(names.map(({ path }) => JSON.stringify(basename(path)).slice(1, -1)))];
  let plan: PlanInForce | undefined;
  let former: Name | undefined;

  for (const line of reader.lines()) {
    if (line.includes('"kind":"write"') && !hints.some((hint) => line.includes(hint))) continue;
    const record = reader.parse(line);
    if (!record || (record.quiet && record.decision === 'deny')) continue;
    const { kind, path, pid, decision, detail } = record;
    if (kind === 'plan') plan = nextPlan(plan, record);
    if (kind === 'proposal' && path) {
      // The agent works in a copy, where the file has another name.
      history.copy = path;
      const inside = given.filter((name) => isWithin(name.path, run.workspace));
      names.push(...inside.map((name) => ({ ...name, path: join(path, name.path.slice(run.workspace.length)) })));
    }
    const name = names.find((name) => reader.position < name.until && touches(record, name.path, run.workspace));
    // A program's own temp file is a part of its write, not another cause.
    if (name && (name.mover === undefined || name.mover !== pid)) {
      addCause(history, { ...record, chain: processes.chainOf(record), plan });
      const from = decision === 'allow' && record.operation === 'rename-to' && detail?.from;
      if (typeof from === 'string' && path && name.until === oldest && isWithin(name.path, path)) {
        former = { path: from + name.path.slice(path.length), until: reader.position, mover: pid };
      }
    }
    processes.add(record);
  }
  return { history, former };
}

/** `targets` are the absolute names of one file or folder. It is followed back through its last few moves. */
export function historyOf(run: RunInfo, targets: string[]): History {
  const names: Name[] = [...new Set(targets)].map((path) => ({ path, until: Number.POSITIVE_INFINITY }));
  for (let moves = 0; ; moves++) {
    const { history, former } = scan(run, names);
    if (!former || moves === FOLLOWED_MOVES) return history;
    names.push(former);
  }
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

export function historyText({ run, copy, causes, earlier }: History, paint: Paint): string {
  const lines = [runHeading(run, paint)];
  if (copy) lines.push(paint('dim', `The agent worked in ${shortPath(copy)}.`));
  if (earlier > 0) lines.push(paint('dim', `${counted(earlier, 'earlier record')} left out; --path lists them all.`));
  for (const cause of causes) {
    const blocked = cause.decision === 'deny';
    const action = blocked ? paint('red', `blocked ${actionOf(cause)}`) : paint('yellow', actionOf(cause));
    const subject = `${subjectOf(cause, copy ?? run.workspace)}${cause.count ? ` ×${formatCount(cause.count)}` : ''}`;
    const mode = cause.kind === 'write' ? paint('dim', `  in ${plainLine(cause.mode)} mode`) : '';
    lines.push('', `${localTime(cause.time).slice(11)}  ${action} ${subject}${mode}`);
    const field = (name: string, text: string) => lines.push(`  ${paint('dim', name.padEnd(8))}${text}`);
    for (const [index, command] of cause.chain.toReversed().entries()) field(index ? 'under' : 'command', command);
    if (blocked) field('cause', plainLine(cause.reason ?? cause.rule ?? ''));
    else if (cause.kind === 'write') field('plan', planText(cause.plan, run.workspace));
  }
  return `${lines.join('\n')}\n`;
}
