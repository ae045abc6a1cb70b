// Keeps a flood of refusals from filling the log. Each refusal lies in four nested groups, and each group has an
// allowance of bytes that slowly refills. A flood uses up only the narrowest group that holds it, so other refusals
// are still written in full. What is not written is counted.
import type { AuditEntry } from '../runtime/records.ts';

const KB = 1024;
/** From narrow to wide: names that differ only in numbers, one folder, one program, the whole run. */
const ALLOWANCES = [256 * KB, 1024 * KB, 3072 * KB, 9216 * KB];
const REFILL_MS = 60 * 60 * 1000;
/** A group that ran dry stays shut until it has room for a typical record again. */
const REOPEN_BYTES = KB;
const MAX_GROUPS = 20_000;
const SMALL_BYTES = 16 * KB;

interface Group {
  level: number;
  bytes: number;
  at: number;
}

export interface FloodGate {
  /** The refusal's line, or undefined when it was only counted. */
  admit(entry: AuditEntry, mode: string): string | undefined;
  /** One line for each count since the last call. */
  takeCounts(): string[];
}

/** The same for names that differ only in numbers. */
export function shapeOf(name: string): string {
  return name.slice(-256).replace(/\d[\da-f]*/g, '0');
}

function groupsOf(entry: AuditEntry, cause: string): string[] {
  const program = `${cause}\0${entry.argv?.[0]?.slice(-64)}`;
  const isCommand = entry.kind === 'command';
  const target = (isCommand ? entry.argv?.slice(1, 4).join(' ') : entry.path) ?? '';
  const shape = shapeOf(target);
  const folder = isCommand ? shape.split(' ', 1)[0] : shape.slice(0, shape.lastIndexOf('/') + 1);
  // Routine probes never use up the room of real refusals.
  return [`0${program}\0${shape}`, `1${program}\0${folder}`, `2${program}`, entry.quiet ? 'quiet' : 'all'];
}

export function createFloodGate(encode: (entry: AuditEntry, mode: string) => string): FloodGate {
  const groups = new Map<string, Group>();
  const counts = new Map<string, { last: AuditEntry; mode: string; at: number; count: number }>();

  function room(key: string, level: number, at: number): number {
    const allowance = (ALLOWANCES[level] as number) / (key === 'quiet' ? 3 : 1);
    const group = groups.get(key);
    if (!group) return allowance;
    return Math.min(allowance, group.bytes + (Math.max(0, at - group.at) * allowance) / REFILL_MS);
  }

  function forgetSmallGroups(at: number): void {
    for (const [key, { level }] of groups) {
      if ((ALLOWANCES[level] as number) - room(key, level, at) < SMALL_BYTES) groups.delete(key);
    }
  }

  return {
    admit(entry, mode) {
      const at = entry.at ?? Date.now();
      const cause = `${entry.mode ?? mode}\0${entry.kind}\0${entry.rule}\0${entry.quiet === true}`;
      const keys = groupsOf(entry, cause);
      const dry = keys.findLast((key, level) => room(key, level, at) < REOPEN_BYTES);
      if (dry !== undefined) {
        const key = `${cause}\0${dry}`;
        counts.set(key, { last: entry, mode, at, count: (counts.get(key)?.count ?? 0) + (entry.count ?? 1) });
        return undefined;
      }
      const line = encode(entry, mode);
      const size = Buffer.byteLength(line);
      if (groups.size > MAX_GROUPS) forgetSmallGroups(at);
      for (const [level, key] of keys.entries()) groups.set(key, { level, bytes: room(key, level, at) - size, at });
      return line;
    },
    takeCounts() {
      const lines = [...counts.values()].map(({ last, mode, at, count }) => {
        const detail = count > (last.count ?? 1) ? { ...last.detail, flood: true } : last.detail;
        return encode({ ...last, at, count, detail }, mode);
      });
      counts.clear();
      return lines;
    },
  };
}
