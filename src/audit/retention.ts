// Deletes finished runs once they are old enough.
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as pause } from 'node:timers/promises';
import { Failure } from '../runtime/failure.ts';
import { hintsFolder, runsFolder } from '../runtime/folders.ts';
import { isLive, type RunInfo, readRunInfo, runFolder, saveFile } from '../runtime/runs.ts';
import { plainLine } from '../text/plain.ts';
import { logFile } from './record.ts';

const DEFAULT_KEEP_DAYS = 30;
const DAY_MS = 86_400_000;
/** Work that the user has not taken or dropped yet, and an apply or a rewind that did not finish. */
const UNFINISHED = ['proposal', 'journal'];
const KEEP_FILE = 'keep-days';
const DOOMED = '.deleted';
export const MEBIBYTE = 1 << 20;
export const SIZE_VARIABLE = 'PLANGUARD_STATE_MIB';

/** How many bytes all runs together may take. */
export function sizeCap(): number {
  return mebibytesIn(SIZE_VARIABLE, 10_240);
}

export function mebibytesIn(variable: string, otherwise: number): number {
  const given = process.env[variable]?.trim() || `${otherwise}`;
  if (/^\d+$/.test(given) && Number(given) >= 4) return Number(given) * MEBIBYTE;
  throw new Failure(`${variable} is "${plainLine(given)}". Set it to a whole number of MiB, 4 or more.`);
}

export interface Retention {
  workspace: string;
  keepDays: number;
}

/** Settings differ between workspaces, so a run notes its own for the others to respect. */
export function noteRetention(folder: string, keepDays: number): void {
  if (keepDays !== DEFAULT_KEEP_DAYS) saveFile(join(folder, KEEP_FILE), `${keepDays}\n`);
}

export function isFinished(run: RunInfo): boolean {
  return run.v === 1 && !isLive(run) && !UNFINISHED.some((name) => existsSync(join(runFolder(run.id), name)));
}

export async function deleteRun(name: string): Promise<void> {
  const folder = runFolder(name.endsWith(DOOMED) ? name : name + DOOMED);
  // Under another name it is no run, so an interrupted deletion leaves none with parts missing.
  if (!name.endsWith(DOOMED)) renameSync(runFolder(name), folder);
  await (await import('node:fs/promises')).rm(folder, { recursive: true, force: true });
}

function isExpired(run: RunInfo, { workspace, keepDays }: Retention): boolean {
  const folder = runFolder(run.id);
  const olderThan = (days: number) => {
    const ended = run.ended ?? statSync(logFile(folder), { throwIfNoEntry: false })?.mtime.toJSON() ?? run.started;
    return Date.now() - Date.parse(ended) > days * DAY_MS;
  };
  if (run.v !== 1 || !olderThan(keepDays) || !isFinished(run)) return false;
  const noted = join(folder, KEEP_FILE);
  return run.workspace === workspace || olderThan(existsSync(noted) ? +readFileSync(noted, 'utf8') : DEFAULT_KEEP_DAYS);
}

/** Looks at up to `limit` runs, oldest first. What can't be deleted now is left for the next time. */
export async function deleteOldRuns(retention: Retention, limit = Number.POSITIVE_INFINITY): Promise<void> {
  for (const name of readdirSync(runsFolder).sort().slice(0, limit)) {
    try {
      if (!name.endsWith(DOOMED)) {
        const run = readRunInfo(name);
        if (limit === Number.POSITIVE_INFINITY) await pause();
        if (!run || !isExpired(run, retention)) continue;
      }
      await deleteRun(name);
    } catch {}
  }
  if (limit !== Number.POSITIVE_INFINITY || !existsSync(hintsFolder)) return;
  for (const file of readdirSync(hintsFolder).map((name) => join(hintsFolder, name))) {
    if (Date.now() - statSync(file).mtimeMs > DEFAULT_KEEP_DAYS * DAY_MS) rmSync(file, { force: true });
    await pause();
  }
}
