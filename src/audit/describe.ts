// Records in words. Everything returned here is one line of plain text, whatever the agent put in the record.
import { homedir } from 'node:os';
import { isWithin } from '../policy/paths.ts';
import { isLive, type RunInfo } from '../runtime/runs.ts';
import { plainLine, shorten } from '../text/plain.ts';
import { commandLine } from './command-line.ts';
import type { AuditRecord } from './record.ts';

const home = homedir();
const REASON_LENGTH = 1000;

const VERBS: Record<string, string> = {
  open: 'write',
  unlink: 'delete',
  'rename-from': 'rename',
  'rename-to': 'rename',
  times: 'touch',
};

/** What was done or tried, in a word. */
export function actionOf({ kind, operation, detail }: AuditRecord): string {
  if (kind === 'write' && operation) return VERBS[operation] ?? plainLine(operation);
  if (kind === 'run') return plainLine(String(detail?.event ?? 'start'));
  return kind === 'command' ? 'run' : plainLine(kind);
}

/** Relative inside the workspace, and with `~` for the home folder. */
export function shortPath(path: string, workspace?: string): string {
  if (workspace !== undefined && workspace !== '/' && isWithin(path, workspace)) {
    return plainLine(path.slice(workspace.length + 1)) || '.';
  }
  return plainLine(home !== '/' && isWithin(path, home) ? `~${path.slice(home.length)}` : path);
}

/** Whether the record is a verdict on something that a process tried, and not an event of the run itself. */
export function isAttempt(record: AuditRecord): boolean {
  return record.decision === 'deny' || (record.decision === 'allow' && record.kind !== 'mode');
}

function eventOf({ kind, mode, argv, path, reason, detail = {} }: AuditRecord, workspace: string): string {
  const { event, from, to = mode, by, exitStatus } = detail;
  if (kind === 'mode') return plainLine(`${from ? `${from} → ` : ''}${to}${by ? `, by ${by}` : ''}`);
  if (kind === 'run' && event === 'exit') return plainLine(`status ${exitStatus}`);
  if (kind === 'run' && argv) return commandLine(argv);
  if (reason)
    return plainLine(
      shorten(kind === 'checkpoint' && detail.name ? `${detail.name}: ${reason}` : reason, REASON_LENGTH),
    );
  const parts = [event, detail.name ?? detail.title].filter(Boolean).map((part) => plainLine(String(part)));
  return [...parts, ...(path ? [shortPath(path, workspace)] : []), ...(argv ? [commandLine(argv)] : [])].join(' ');
}

/** What the record is about: a command line, a path, an address, or an event. */
export function subjectOf(record: AuditRecord, workspace: string): string {
  if (!isAttempt(record)) return eventOf(record, workspace);
  const { kind, argv, path, operation, detail } = record;
  if (kind === 'command' && argv) return commandLine(argv);
  if (path === undefined) return plainLine(operation ?? (kind === 'network' ? 'a socket' : ''));
  const target = shortPath(path, workspace);
  return typeof detail?.from === 'string' ? `${shortPath(detail.from, workspace)} → ${target}` : target;
}

export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

let lastSecond = '';
let lastLocal = '';

/** `YYYY-MM-DD HH:MM:SS` in the user's time zone. */
export function localTime(time: string): string {
  if (lastSecond === '' || !time.startsWith(lastSecond)) {
    const date = new Date(time);
    const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
    lastLocal = (shifted.toJSON() ?? '????-??-?? ??:??:??').slice(0, 19).replace('T', ' ');
    lastSecond = time.slice(0, 19);
  }
  return lastLocal;
}

export function durationText(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  if (seconds < 60) return seconds === 0 ? '<1s' : `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export function stateOf(run: RunInfo): string {
  if (run.ended !== undefined) return `exit ${Number(run.exitStatus)}`;
  return isLive(run) ? 'live' : 'killed';
}
