// The stored form of an event: one line of JSON.
import { join } from 'node:path';
import type { AuditEntry } from '../runtime/records.ts';
import { shorten } from '../text/plain.ts';
import { maskSecrets, maskTokens, namesSecret } from './mask.ts';

export const LOG_VERSION = 1;

export interface AuditRecord extends Omit<AuditEntry, 'at' | 'mode'> {
  v: number;
  /** ISO 8601, in UTC. */
  time: string;
  run: string;
  mode: string;
}

/** Characters of argv that are kept. A process's other records only recall what its `command` record holds. */
const COMMAND_LIMIT = 128 * 1024;
const RECALL_LIMIT = 512;
const DETAIL_LIMIT = 64 * 1024;

export function logFile(folder: string): string {
  return join(folder, 'audit.jsonl');
}

/** A refusal that the user should hear of. */
export function isBlocked(entry: AuditEntry): boolean {
  return entry.decision === 'deny' && !entry.quiet;
}

/** Git stores each object in four steps, which tell a reader nothing. */
export function isGitObject({ kind, decision, path }: AuditEntry): boolean {
  return kind === 'write' && decision === 'allow' && path?.includes('/.git/objects/') === true;
}

/** Cuts the longest words first, so that padding in one can't push the others out. */
function fit(argv: string[], limit: number): string[] {
  const size = (longest: number) => argv.reduce((sum, word) => sum + Math.min(word.length, longest) + 1, 0);
  let longest = limit;
  while (longest > 128 && size(longest) > limit) longest >>= 1;
  const kept: string[] = [];
  let room = limit;
  for (const word of argv) {
    room -= Math.min(word.length, longest) + 1;
    if (room < 0) return [...kept, `… ${argv.length - kept.length} more`];
    kept.push(shorten(word, longest));
  }
  return kept;
}

function maskDetail(key: string, value: unknown): unknown {
  if (typeof value === 'string' && namesSecret(key)) return '***';
  if (typeof value === 'string') return shorten(key === 'from' ? maskTokens(value) : maskSecrets(value), DETAIL_LIMIT);
  if (key === 'argv' && Array.isArray(value)) return fit(maskSecrets(value.map(String)), COMMAND_LIMIT);
  return typeof value === 'bigint' ? String(value) : value;
}

/** Most values recur from one record to the next. */
function remembering(encode: (text: string) => string): (text: string) => string {
  const seen = new Map<string, string>();
  return (text) => {
    if (text.length > 1024) return encode(text);
    let encoded = seen.get(text);
    if (encoded === undefined) {
      if (seen.size >= 512) seen.clear();
      encoded = encode(text);
      seen.set(text, encoded);
    }
    return encoded;
  };
}

/** Returns a function that turns an entry into its masked line. Each write of a run passes through it. */
export function createEncoder(runId: string): (entry: AuditEntry, mode: string) => string {
  const name = remembering(JSON.stringify);
  const prose = remembering((text) => JSON.stringify(shorten(maskSecrets(text), DETAIL_LIMIT)));
  const recalled = new Map<number | undefined, { argv: string[]; json: string }>();
  let [lastAt, opening] = [Number.NaN, ''];

  function recall(pid: number | undefined, argv: string[]): string {
    const last = recalled.get(pid);
    if (last?.argv === argv) return last.json;
    const same = last?.argv.length === argv.length && last.argv.every((word, index) => word === argv[index]);
    const json = same ? last.json : JSON.stringify(fit(maskSecrets(argv), RECALL_LIMIT));
    if (!last && recalled.size >= 64) recalled.clear();
    recalled.set(pid, { argv, json });
    return json;
  }

  return (entry, mode) => {
    const at = entry.at ?? Date.now();
    if (at !== lastAt) {
      lastAt = at;
      opening = `{"v":${LOG_VERSION},"time":"${new Date(at).toISOString()}","run":${name(runId)}`;
    }
    const { kind, argv, path } = entry;
    let line = `${opening},"mode":${name(entry.mode ?? mode)},"kind":${name(kind)}`;
    if (entry.decision) line += `,"decision":"${entry.decision}"`;
    if (entry.quiet) line += ',"quiet":true';
    if (entry.pid !== undefined) line += `,"pid":${entry.pid}`;
    if (entry.ppid !== undefined) line += `,"ppid":${entry.ppid}`;
    if (argv) {
      const whole = kind === 'command' || entry.pid === undefined;
      line += `,"argv":${whole ? JSON.stringify(fit(maskSecrets(argv), COMMAND_LIMIT)) : recall(entry.pid, argv)}`;
    }
    if (path !== undefined) line += `,"path":${JSON.stringify(path[0] === '/' ? maskTokens(path) : maskSecrets(path))}`;
    if (entry.operation !== undefined) line += `,"operation":${name(entry.operation)}`;
    if (entry.rule !== undefined) line += `,"rule":${name(entry.rule)}`;
    if (entry.reason !== undefined) line += `,"reason":${prose(entry.reason)}`;
    if (entry.count !== undefined && entry.count > 1) line += `,"count":${entry.count}`;
    if (entry.detail) line += `,"detail":${JSON.stringify(entry.detail, maskDetail)}`;
    return `${line}}\n`;
  };
}
