import { closeSync, fstatSync, openSync, readSync, writeFileSync } from 'node:fs';
import { codeOf, Failure, messageOf } from '../runtime/failure.ts';
import type { AuditEntry } from '../runtime/records.ts';
import type { RunSetup } from '../runtime/run.ts';
import { runFolder } from '../runtime/runs.ts';
import { createFloodGate } from './flood.ts';
import { type AuditRecord, createEncoder, isBlocked, logFile } from './record.ts';

const BATCH_CHARACTERS = 64 * 1024;
const BATCH_MS = 20;
const COUNTS_MS = 5000;
const RECALLED_REFUSALS = 300;

export interface AuditLog {
  /** Masks the entry and queues it. `mode` counts unless the entry names its own. */
  write(entry: AuditEntry, mode: string): void;
  /** Writes out all that is queued or counted. The log does this by itself: call it only for a waiting reader. */
  flush(): void;
  close(): void;
  /** How many refusals there were, routine probes aside. */
  readonly blocked: number;
  /** The first few hundred of them, as stored. */
  firstBlocked(): AuditRecord[];
}

const logState = (): { log?: AuditLog } => ({});

export function keepLog(run: RunSetup, log: AuditLog): void {
  run.stateOf(logState).log = log;
}

export function logOf(run: RunSetup): AuditLog | undefined {
  return run.stateOf(logState).log;
}

function writeProblem(file: string, error: unknown): string {
  const code = codeOf(error) ?? messageOf(error);
  return ['ENOSPC', 'EDQUOT', 'EFBIG'].includes(code)
    ? `there is no room for the audit log ${file} (${code}). Free some space, or set XDG_STATE_HOME to another disk.`
    : `can't write the audit log ${file} (${code}). Check its folder's owner and disk.`;
}

/** Opens the file for appending, and ends a line that a crash cut off. */
function openFile(file: string): number {
  try {
    const descriptor = openSync(file, 'a+', 0o600);
    const { size } = fstatSync(descriptor);
    const last = Buffer.from('\n');
    if (size > 0) readSync(descriptor, last, 0, 1, size - 1);
    if (last.toString() !== '\n') writeFileSync(descriptor, '\n');
    return descriptor;
  } catch (error) {
    throw new Failure(writeProblem(file, error));
  }
}

/** `onFailure` is called once, when a write fails. Nothing is written after that, so the run must end. */
export function openLog(folder: string, runId: string, onFailure: (message: string) => void): AuditLog {
  const file = logFile(folder);
  const descriptor = openFile(file);
  const encode = createEncoder(runId);
  const gate = createFloodGate(encode);
  let state: 'open' | 'failed' | 'closed' = 'open';
  const blockedLines: string[] = [];
  let queued = '';
  let batchTimer: NodeJS.Timeout | undefined;
  let countsTimer: NodeJS.Timeout | undefined;

  function writeQueued(): void {
    clearTimeout(batchTimer);
    batchTimer = undefined;
    const text = queued;
    queued = '';
    if (state !== 'open' || text === '') return;
    try {
      writeFileSync(descriptor, text);
    } catch (error) {
      state = 'failed';
      onFailure(writeProblem(file, error));
    }
  }

  function queueCounts(): void {
    clearTimeout(countsTimer);
    countsTimer = undefined;
    queued += gate.takeCounts().join('');
  }

  const log = {
    blocked: 0,
    firstBlocked: () => blockedLines.map((line) => JSON.parse(line)),
    write(entry: AuditEntry, mode: string): void {
      if (isBlocked(entry)) log.blocked += entry.count ?? 1;
      if (state !== 'open') return;
      // A count belongs before the flip or the exit that ended its flood.
      if (entry.kind === 'mode' || entry.kind === 'run') queueCounts();
      const line = entry.decision === 'deny' ? gate.admit(entry, mode) : encode(entry, mode);
      if (line === undefined) {
        countsTimer ??= setTimeout(log.flush, COUNTS_MS).unref();
        return;
      }
      if (isBlocked(entry) && blockedLines.length < RECALLED_REFUSALS) blockedLines.push(line);
      queued += line;
      if (queued.length >= BATCH_CHARACTERS) writeQueued();
      else batchTimer ??= setTimeout(writeQueued, BATCH_MS).unref();
    },
    flush(): void {
      queueCounts();
      writeQueued();
    },
    close(): void {
      if (state === 'closed') return;
      log.flush();
      state = 'closed';
      closeSync(descriptor);
    },
  };
  return log;
}

/** Adds one record to a run's log from outside its supervisor, as when a finished run is rewound. */
export function appendRecord(runId: string, entry: AuditEntry, folder: string = runFolder(runId)): void {
  const log = openLog(folder, runId, (message) => {
    throw new Failure(message);
  });
  log.write(entry, 'none');
  log.close();
}
