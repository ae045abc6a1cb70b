// The options of `planguard log`, as a test of records.
import { join, resolve } from 'node:path';
import { escapeGlob } from '../policy/globs.ts';
import { pathMatcher } from '../policy/path-map.ts';
import { isWithin } from '../policy/paths.ts';
import { Failure } from '../runtime/failure.ts';
import { resolveExisting } from '../runtime/places.ts';
import { plainLine } from '../text/plain.ts';
import { actionOf } from './describe.ts';
import type { AuditRecord } from './record.ts';

export interface FilterOptions {
  blocked?: boolean;
  all?: boolean;
  since?: string;
  until?: string;
  kind?: string[];
  mode?: string[];
  path?: string[];
}

export interface Filter {
  /** Text that every matching line holds, so that the others need no parsing. */
  containing: string;
  matches(record: AuditRecord): boolean;
  /** What to tell the user when nothing matched. */
  whyEmpty(where: string): string;
}

const UNITS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Takes an age (`10m`), a time of day, or an ISO date. Without a zone, it is local time. */
function parseTime(text: string, reference = new Date(), now = Date.now()): string {
  const age = /^(\d+(?:\.\d+)?) ?([smhd])$/i.exec(text.trim());
  const clock = /^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?$/.exec(text.trim());
  const iso = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d.*))?$/i.exec(text.trim());
  let date = new Date(Number.NaN);
  if (age) date = new Date(now - Number(age[1]) * (UNITS[age[2]?.toLowerCase() ?? ''] as number));
  if (iso && new Date(`${iso[1]}T00:00Z`).toJSON()?.startsWith(iso[1] as string)) {
    date = new Date(`${iso[1]}T${iso[2] ?? '00:00'}`);
  }
  if (clock) {
    // The occurrence nearest to the reference, so that a run over midnight reads as it looks.
    date = new Date(reference);
    date.setHours(Number(clock[1]), Number(clock[2]), Number(clock[3] ?? 0), 0);
    date.setDate(date.getDate() - Math.round((date.getTime() - reference.getTime()) / (UNITS.d as number)));
  }
  if (!/^\d{4}-/.test(date.toJSON() ?? '')) {
    throw new Failure(`"${plainLine(text)}" is not a time. Give an age (10m, 2h, 3d), 14:30, or 2027-01-31 14:30.`);
  }
  return date.toISOString();
}

/** A file, a folder with all below it, or a glob. A relative one starts at the current folder. */
function pathTest(given: string): (path: string) => boolean {
  const literal = [resolve(given), resolveExisting(given)];
  const parts = given.split('/');
  const firstGlob = parts.findIndex((part) => /[*?[{]/.test(part));
  const folder = resolveExisting(`${parts.slice(0, firstGlob).join('/')}${firstGlob > 0 ? '/' : ''}.`);
  const matchesGlob = pathMatcher(firstGlob < 0 ? [] : [join(escapeGlob(folder), ...parts.slice(firstGlob))]);
  return (path) => literal.some((name) => isWithin(path, name)) || matchesGlob(path);
}

/** `middle` is a moment in the run, which tells what day a time of day means. */
export function createFilter(options: FilterOptions, middle: Date): Filter {
  const [since, until] = [options.since, options.until].map((text) =>
    text === undefined ? undefined : parseTime(text, middle),
  );
  const [kinds, modes] = [options.kind, options.mode].map((lists) =>
    lists?.flatMap((list) => list.toLowerCase().split(',')).map((name) => name.trim()),
  );
  const paths = options.path?.map(pathTest);
  const isWanted = (path: unknown) => typeof path === 'string' && paths?.some((test) => test(path));
  const seenKinds = new Set<string>();
  const hasKind = (record: AuditRecord) => {
    seenKinds.add(record.kind);
    return kinds?.includes(record.kind) || kinds?.includes(actionOf(record));
  };
  return {
    containing: options.blocked ? '"deny"' : '',
    matches: (record) =>
      Boolean(
        (options.all || !record.quiet) &&
          (!options.blocked || record.decision === 'deny') &&
          (since === undefined || record.time >= since) &&
          (until === undefined || record.time <= until) &&
          (!modes || modes.includes(record.mode.toLowerCase())) &&
          (!paths || isWanted(record.path) || isWanted(record.detail?.from)) &&
          (!kinds || hasKind(record)),
      ),
    whyEmpty(where) {
      if (kinds && seenKinds.size > 0) {
        return plainLine(
          `There is no record of kind ${kinds.join(' or ')} in ${where}. It has: ${[...seenKinds].join(', ')}.`,
        );
      }
      const isPlain = options.blocked && !(since ?? until ?? kinds ?? modes ?? paths);
      return `${isPlain ? 'Nothing was blocked' : 'No record matches'} in ${where}.`;
    },
  };
}
