// Refs as files: one for each, over those in `packed-refs`.
import { decodeName, encodeName } from '../../linux/names.ts';
import type { Files } from './files.ts';
import { isRefName, isRefValue, packedRefsIn } from './ref-names.ts';
import type { LogEntry, Refs } from './refs.ts';

const PACKED = 'packed-refs';
const PACKED_HEADER = /^# pack-refs with:.*\n/;
const LOG_LINE = /^([0-9a-f]{40,64}) ([0-9a-f]{40,64}) ([^\n]*)\n/gm;

function textOf(files: Files, path: string): string {
  return decodeName(files.read(path) ?? Buffer.alloc(0));
}

function logFile(entries: LogEntry[]): Buffer {
  return Buffer.from(entries.map(({ from, to, text }) => `${from} ${to} ${text}\n`).join(''), 'latin1');
}

export function readLooseRefs(files: Files): Refs {
  const packedText = textOf(files, PACKED);
  const packed = packedRefsIn(files.read(PACKED));
  const values = new Map(packed.map(({ name, id }) => [name, id]));
  const damaged: string[] = [];
  const paths = ['HEAD', 'refs'];
  for (const path of paths) {
    const kind = files.kind(path);
    if (kind === 'folder') for (const child of files.list(path)) paths.push(child);
    if (kind !== 'file' || !isRefName(path)) continue;
    const value = textOf(files, path).trim();
    if (isRefValue(value)) values.set(path, value);
    else {
      values.delete(path);
      damaged.push(path);
    }
  }

  return {
    values,
    logOf: (name) =>
      [...(files.read(`logs/${name}`)?.toString('latin1') ?? '').matchAll(LOG_LINE)].map(
        ([, from, to, text]) => ({ from, to, text }) as LogEntry,
      ),
    touchedLogs: ({ differences }) =>
      [...differences.keys()].flatMap((path) =>
        path.startsWith('logs/') && isRefName(path.slice(5)) ? path.slice(5) : [],
      ),
    filesFor(edits) {
      const result = new Map<string, Buffer | undefined>(damaged.map((name) => [name, undefined]));
      for (const [name, { value, log }] of edits) {
        if (value === undefined) result.set(name, undefined).set(`logs/${name}`, undefined);
        else if (value !== values.get(name)) result.set(name, encodeName(`${value}\n`));
        if (value !== undefined && log) result.set(`logs/${name}`, logFile(log));
      }
      const staying = packed.filter(({ name }) => !edits.has(name) || edits.get(name)?.value !== undefined);
      const text = (PACKED_HEADER.exec(packedText)?.[0] ?? '') + staying.map((one) => one.text).join('');
      if (text !== packedText) result.set(PACKED, text ? encodeName(text) : undefined);
      return result;
    },
  };
}
