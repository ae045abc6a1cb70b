// One pass over a log, keeping what a person would read. Lists are bounded; totals count everything.
import { hash } from 'node:crypto';
import { homedir } from 'node:os';
import { isWithin } from '../../policy/paths.ts';
import { type RunInfo, runFolder } from '../../runtime/runs.ts';
import { commandLine, wrappedScript } from '../command-line.ts';
import { actionOf, isAttempt, subjectOf } from '../describe.ts';
import { shapeOf } from '../flood.ts';
import { createProcessTree } from '../processes.ts';
import { readRecords } from '../reader.ts';
import type { AuditRecord } from '../record.ts';
import { createTimeline, enterMode, slotAt, type Timeline } from './timeline.ts';

const LIMITS = { causes: 100, refusals: 200, folders: 200, files: 300, commands: 2000, events: 1000, folded: 50 };
/** Once a section has this many rows, each of its groups keeps only a few. */
const SECTION_ROWS = 3000;
const FEW_ROWS = 10;
const MAX_LINES = 4000;
const TEMP_NAME = /\.(?:tmp|lock)\b[^/]*$|\/sed\w{6}$/;

export interface Row {
  time: string;
  pid: number | undefined;
  modes: string[];
  actions: string[];
  subject: string;
  count: number;
  /** Command lines, from the agent down. */
  chain: string[];
  /** What a shell line started, or the other commands that met the same refusal. */
  folded?: Group;
  /** How many of its group's total are folded under it. */
  started?: number;
}

export interface Group {
  rows: Map<string, Row>;
  total: number;
}

export interface Cause extends Group {
  reason: string;
  rule: string;
}

export interface Folder extends Group {
  /** A top-level folder of the workspace, '' for the files beside those, or an absolute path. */
  name: string;
}

export interface Digest {
  run: RunInfo;
  /** What was wrapped. */
  command: string | undefined;
  /** Where the agent worked: the workspace, or its copy. */
  root: string;
  timeline: Timeline;
  causes: Cause[];
  folders: Map<string, Folder>;
  commands: Group;
  events: Group;
  blocked: number;
  changes: number;
  quiet: number;
}

function tally(row: Row, record: AuditRecord): void {
  row.count += record.count ?? 1;
  if (!row.modes.includes(record.mode)) row.modes.push(record.mode);
  const action = actionOf(record);
  if (row.actions.at(-1) !== action) row.actions = [...row.actions.filter((other) => other !== action), action];
}

function keyOf(argv: string[] = []): string {
  const joined = argv.join('\0');
  return joined.length > 1000 ? hash('sha1', joined) : joined;
}

const home = homedir();

function folderOf(path: string, root: string): string {
  const base = [root, home].find((folder) => folder !== '/' && isWithin(path, folder)) ?? '';
  const slash = path.indexOf('/', base.length + 1);
  if (base === root) return slash < 0 ? '' : path.slice(root.length + 1, slash);
  return slash < 0 ? base || '/' : path.slice(0, slash);
}

export function digestRun(run: RunInfo): Digest {
  const digest: Digest = {
    run,
    command: undefined,
    root: run.workspace,
    timeline: createTimeline(Date.parse(run.started)),
    causes: [],
    folders: new Map(),
    commands: { rows: new Map(), total: 0 },
    events: { rows: new Map(), total: 0 },
    blocked: 0,
    changes: 0,
    quiet: 0,
  };
  const processes = createProcessTree();
  const listedTargets = new Set<string>();
  const shapes = new Map<string, number>();
  const used = { refusals: 0, files: 0, commands: 0, events: 0, folded: 0 };
  /** The rows of the latest shell lines. */
  const lineRows = new Map<number | undefined, Row>();

  function add(section: keyof typeof used, group: Group, key: string, record: AuditRecord): Row | undefined {
    group.total += record.count ?? 1;
    let row = group.rows.get(key);
    if (!row) {
      if (group.rows.size >= (used[section] < SECTION_ROWS ? LIMITS[section] : FEW_ROWS)) return undefined;
      const chain = section === 'refusals' || section === 'files' ? processes.chainOf(record) : [];
      const subject = subjectOf(record, digest.root) + (record.detail?.flood ? ' and the like' : '');
      row = { time: record.time, pid: record.pid, modes: [], actions: [], subject, count: 0, chain };
      if (section === 'files') row.chain = chain.slice(-1);
      group.rows.set(key, row);
      used[section]++;
    }
    tally(row, record);
    return row;
  }

  function causeOf({ reason = '', rule = '' }: Pick<AuditRecord, 'reason' | 'rule'>, mayAdd: boolean): Cause {
    let cause = digest.causes.find((known) => known.rule === rule && known.reason === reason);
    if (!cause && !mayAdd) return causeOf({ reason: 'other causes' }, true);
    if (!cause) {
      cause = { reason, rule, rows: new Map(), total: 0 };
      digest.causes.push(cause);
    }
    return cause;
  }

  function addRefusal(record: AuditRecord): void {
    const cause = causeOf(record, digest.causes.length < LIMITS.causes);
    const target = record.kind === 'command' ? '' : (record.path ?? record.operation ?? '');
    const isNew = !listedTargets.has(target);
    // Names that differ only in numbers get a few rows, so that they leave room for others.
    const shape = isNew && cause.rows.size < LIMITS.refusals && !record.count ? shapeOf(target) : '';
    const alike = shapes.get(shape) ?? 0;
    if (isNew && (cause.rows.size >= LIMITS.refusals || alike >= FEW_ROWS)) {
      cause.total += record.count ?? 1;
      return;
    }
    const row = add('refusals', cause, `${record.detail?.flood}\0${target || keyOf(record.argv)}`, record);
    if (!row) return;
    listedTargets.add(target);
    if (shape) shapes.set(shape, alike + 1);
    if (target && record.argv) fold(row, { ...record, kind: 'command' });
  }

  function fold(row: Row, record: AuditRecord): void {
    row.folded ??= { rows: new Map(), total: 0 };
    add('folded', row.folded, keyOf(record.argv), record);
  }

  /** What a shell line starts goes under that line. */
  function addCommand(record: AuditRecord): void {
    const line = processes.lineOf(record);
    const above = line === undefined ? undefined : lineRows.get(line);
    processes.add(record);
    const script = wrappedScript(record.argv ?? []);
    if (above && processes.lineOf(record) === line) {
      digest.commands.total++;
      above.started = (above.started ?? 0) + 1;
      fold(above, record);
      return;
    }
    // An agent's set-up around the same line differs each time.
    const row = add('commands', digest.commands, keyOf(script === undefined ? record.argv : [script]), record);
    if (lineRows.size >= MAX_LINES) lineRows.delete(lineRows.keys().next().value);
    if (row) lineRows.set(processes.lineOf(record), row);
  }

  function addChange(record: AuditRecord, path: string): void {
    let name = folderOf(path, digest.root);
    if (!digest.folders.has(name) && digest.folders.size >= LIMITS.folders)
      name = isWithin(path, digest.root) ? '' : '/';
    const folder: Folder = digest.folders.get(name) ?? { name, rows: new Map(), total: 0 };
    digest.folders.set(name, folder);
    const from = String(record.operation === 'rename-to' && record.detail?.from);
    const temp = TEMP_NAME.test(from) ? folder.rows.get(from) : undefined;
    if (temp && temp.pid === record.pid) {
      // A write by way of a temp file is one change, under the final name.
      folder.rows.delete(from);
      folder.total -= temp.count;
      used.files--;
      add('files', folder, path, { ...record, operation: 'open', detail: undefined });
    } else add('files', folder, path, record);
  }

  let [lastTime, at] = ['', digest.timeline.start];
  for (const record of readRecords(runFolder(run.id))) {
    const { kind, time, path, argv, count = 1 } = record;
    if (time !== lastTime) [lastTime, at] = [time, Date.parse(time)];
    // What is done to a run after its end, such as a rewind, is listed but not drawn.
    const isLate = run.ended !== undefined && time > run.ended;
    const slot = slotAt(digest.timeline, isLate ? digest.timeline.end : at);
    if (digest.timeline.spans.length === 0) enterMode(digest.timeline, record.mode, digest.timeline.start);
    if (record.quiet) digest.quiet += count;
    else if (record.decision === 'deny') {
      digest.blocked += count;
      slot.blocked += count;
      addRefusal(record);
    } else if (kind === 'write' && path !== undefined) {
      digest.changes += count;
      slot.changes += count;
      addChange(record, path);
    } else if (kind === 'command' && argv) {
      slot.commands += count;
      addCommand(record);
      continue;
    } else {
      if (kind === 'mode') enterMode(digest.timeline, String(record.detail?.to ?? record.mode), at);
      if (kind === 'run' && argv) digest.command ??= commandLine(argv);
      if (kind === 'proposal' && path) digest.root = path;
      add('events', digest.events, isAttempt(record) ? `${kind}\0${path}` : String(digest.events.total), record);
    }
    processes.add(record);
  }
  if (run.ended !== undefined) slotAt(digest.timeline, Date.parse(run.ended));
  return digest;
}
