// Reads a log of any size in constant memory.
import { closeSync, openSync, readSync } from 'node:fs';
import { codeOf, Failure } from '../runtime/failure.ts';
import { type AuditRecord, LOG_VERSION, logFile } from './record.ts';

const CHUNK_BYTES = 64 * 1024;
const MAX_LINE_BYTES = 16 * 1024 * 1024;
const NEWLINE = 10;

export interface LogReader {
  /** The whole lines added since the last call. A last line with no end is left for the next. */
  lines(): Generator<string>;
  /** Undefined for a line that a crash cut off, or that is no record. */
  parse(line: string): AuditRecord | undefined;
  /** How many such lines there were. */
  readonly damaged: number;
  /** The offset of the first line that is still to be read. */
  readonly position: number;
}

function isRecord(value: Partial<AuditRecord> | null): value is AuditRecord {
  return (
    typeof value?.time === 'string' &&
    typeof value.kind === 'string' &&
    typeof value.mode === 'string' &&
    (value.argv === undefined || Array.isArray(value.argv))
  );
}

export function openReader(folder: string, position = 0): LogReader {
  const file = logFile(folder);
  let buffer = Buffer.allocUnsafe(CHUNK_BYTES);

  const reader = {
    damaged: 0,
    position,
    *lines(): Generator<string> {
      let descriptor: number;
      try {
        descriptor = openSync(file, 'r');
      } catch (error) {
        if (codeOf(error) === 'ENOENT') return;
        throw new Failure(`can't read the audit log ${file} (${codeOf(error)}). Check its owner.`);
      }
      try {
        for (;;) {
          const size = readSync(descriptor, buffer, 0, buffer.length, reader.position);
          const end = buffer.subarray(0, size).lastIndexOf(NEWLINE);
          if (end >= 0) {
            // Each line gets a string of its own: one cut from a chunk's would keep the chunk alive.
            for (let start = 0; start <= end; ) {
              const stop = buffer.indexOf(NEWLINE, start);
              reader.position += stop + 1 - start;
              if (stop > start) yield buffer.toString('utf8', start, stop);
              start = stop + 1;
            }
          } else if (size < buffer.length) return;
          else if (size < MAX_LINE_BYTES) buffer = Buffer.allocUnsafe(size * 4);
          else reader.position += size;
        }
      } finally {
        closeSync(descriptor);
      }
    },
    parse(line: string): AuditRecord | undefined {
      let record: Partial<AuditRecord> | null = null;
      try {
        record = JSON.parse(line);
      } catch {}
      if (Number(record?.v) > LOG_VERSION) {
        throw new Failure(`${file} has version ${Number(record?.v)} of the log format. Update planguard to read it.`);
      }
      if (isRecord(record)) return record;
      reader.damaged++;
      return undefined;
    },
  };
  return reader;
}

/** The records in a run's folder, oldest first. `containing` skips, unparsed, the lines that lack that text. */
export function* readRecords(folder: string, containing = ''): Generator<AuditRecord> {
  const reader = openReader(folder);
  for (const line of reader.lines()) {
    const record = line.includes(containing) && reader.parse(line);
    if (record) yield record;
  }
}
