// Keeps the state folder under a size, by deleting the oldest finished runs.
import { lstatSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as pause } from 'node:timers/promises';
import { runsFolder } from '../runtime/folders.ts';
import { readRunInfo, runFolder, saveFile } from '../runtime/runs.ts';
import { counted } from './describe.ts';
import { logFile } from './record.ts';
import { deleteRun, isFinished, MEBIBYTE, SIZE_VARIABLE } from './retention.ts';

const MAX_NAMED = 3;

interface Usage {
  bytes: number;
  /** By inode, the size of each file that other runs may hold too. */
  shared: Record<string, number>;
}

/** Stops once it has found `enough` bytes. */
function measure(folder: string, enough = Number.POSITIVE_INFINITY, usage: Usage = { bytes: 0, shared: {} }): Usage {
  try {
    for (const name of readdirSync(folder)) {
      if (usage.bytes >= enough) break;
      const stats = lstatSync(join(folder, name), { throwIfNoEntry: false });
      if (stats?.isFile() && stats.nlink > 1) usage.shared[stats.ino] = stats.blocks * 512;
      else usage.bytes += (stats?.blocks ?? 0) * 512;
      if (stats?.isDirectory()) measure(join(folder, name), enough, usage);
    }
  } catch {
    // What can't be listed can't be deleted either.
  }
  return usage;
}

/** A finished run is measured again only once its log has grown, as by a rewind. */
function finishedUsage(folder: string): Usage {
  const [file, logSize] = [join(folder, 'size'), statSync(logFile(folder), { throwIfNoEntry: false })?.size];
  try {
    const noted = JSON.parse(readFileSync(file, 'utf8'));
    if (noted.logSize === logSize && noted.bytes >= 0 && noted.shared) return noted;
  } catch {}
  const usage = measure(folder);
  try {
    saveFile(file, JSON.stringify({ ...usage, logSize }));
  } catch {}
  return usage;
}

/** Whether a run is too small to be worth a look at all the others. */
export function isSlight(folder: string, cap: number): boolean {
  const slight = Math.min(MEBIBYTE, cap / 1000);
  const { bytes, shared } = measure(folder, slight);
  return Object.values(shared).reduce((sum, size) => sum + size, bytes) < slight;
}

/** Returns what to tell the user. */
export async function capState(cap: number): Promise<string[]> {
  const runs: { id: string; usage: Usage; mayGo: boolean }[] = [];
  for (const id of readdirSync(runsFolder).sort().reverse()) {
    const run = readRunInfo(id);
    const mayGo = run !== undefined && isFinished(run);
    runs.push({ id, mayGo, usage: mayGo ? finishedUsage(runFolder(id)) : measure(runFolder(id)) });
    await pause();
  }
  const counts = new Set<string>();
  const sizeOf = ({ usage }: (typeof runs)[number]) =>
    Object.entries(usage.shared).reduce(
      (sum, [inode, size]) => sum + (counts.has(inode) ? 0 : counts.add(inode) && size),
      usage.bytes,
    );
  const staying = runs.filter(({ mayGo }) => !mayGo).reduce((sum, run) => sum + sizeOf(run), 0);
  // One huge run must not take the past of every workspace with it.
  let room = Math.max(cap - staying, cap / 4);
  const doomed: string[] = [];
  for (const [index, run] of runs.filter(({ mayGo }) => mayGo).entries()) {
    const size = sizeOf(run);
    room -= index === 0 ? Math.min(size, room) : size;
    if (room < 0) doomed.unshift(run.id);
  }
  for (const id of doomed) await deleteRun(id);
  const limit = `the limit of ${cap / MEBIBYTE} MiB, which ${SIZE_VARIABLE} sets`;
  const named = doomed.slice(0, MAX_NAMED).join(', ') + (doomed.length > MAX_NAMED ? ', ...' : '');
  return [
    ...(doomed.length > 0 ? [`deleted ${counted(doomed.length, 'old run')} (${named}) to keep to ${limit}.`] : []),
    ...(staying > cap ? [`unfinished runs take ${Math.ceil(staying / MEBIBYTE)} MiB, which is over ${limit}.`] : []),
  ];
}
