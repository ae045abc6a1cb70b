// What `planguard log` and `planguard report` do.
import { basename, dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { counted, shortPath } from '../audit/describe.ts';
import { createFilter, type FilterOptions } from '../audit/filter.ts';
import { whileLive } from '../audit/follow.ts';
import { openReader } from '../audit/reader.ts';
import { isGitObject } from '../audit/record.ts';
import { digestRun } from '../audit/report/digest.ts';
import { reportPage } from '../audit/report/page.ts';
import { saveReport } from '../audit/report/save.ts';
import { createTable, painter, runsTable } from '../audit/table.ts';
import { historyOf, historyText } from '../audit/why.ts';
import { isWithin } from '../policy/paths.ts';
import { callRun } from '../runtime/channel.ts';
import { Failure } from '../runtime/failure.ts';
import { INSIDE_VARIABLE } from '../runtime/names.ts';
import { resolveExisting } from '../runtime/places.ts';
import { isLive, listRuns, type RunInfo, runFolder } from '../runtime/runs.ts';
import { say } from '../runtime/say.ts';
import { findWorkspace } from '../runtime/workspace.ts';
import { pickRun } from './pick-run.ts';
import { print } from './print.ts';

interface LogOptions extends FilterOptions {
  follow?: boolean;
  json?: boolean;
  why?: string;
  runs?: boolean;
  run?: string;
}

const OUTPUT_CHARACTERS = 32 * 1024;
const FLUSH_WAIT_MS = 1000;

const paint = painter(process.stdout.isTTY === true && process.stdout.hasColors());

function jsonLines(values: unknown[]): string {
  return values.map((value) => `${JSON.stringify(value)}\n`).join('');
}

/** Has a live run write out what it holds. A suspended run can't answer, and the inside of a run can't ask. */
async function catchUp(run: RunInfo): Promise<void> {
  if (!isLive(run) || process.env[INSIDE_VARIABLE]) return;
  await callRun(run, 'flush', undefined, AbortSignal.timeout(FLUSH_WAIT_MS)).catch(() => {});
}

async function showRuns({ all, json }: LogOptions): Promise<void> {
  const runs = listRuns(all ? undefined : findWorkspace());
  if (json) return print(jsonLines(runs.map(({ birth, ...run }) => ({ ...run, live: isLive({ birth, ...run }) }))));
  if (runs.length > 0) return print(runsTable(runs, paint, !all));
  say(all ? 'There are no runs yet.' : 'This workspace has no runs. Add --all for those of every workspace.');
}

/** Goes back through the workspace's runs to the last one that changed the path. */
async function showWhy(path: string, options: LogOptions): Promise<void> {
  const absolute = resolve(path);
  const names = [join(resolveExisting(dirname(absolute)), basename(absolute)), resolveExisting(absolute)];
  const here = findWorkspace();
  const isRelevant = ({ workspace }: RunInfo) => workspace === here || names.some((name) => isWithin(name, workspace));
  const runs = options.run === undefined ? listRuns().filter(isRelevant) : [];
  if (runs.length === 0) runs.push(await pickRun(options.run));
  let separator = '';
  for (const run of runs) {
    await catchUp(run);
    const history = historyOf(run, names);
    if (history.causes.length === 0) continue;
    await print(options.json ? jsonLines(history.causes) : separator + historyText(history, paint));
    if (history.changed) return;
    separator = '\n';
  }
  const where = options.run === undefined ? `this workspace's ${counted(runs.length, 'run')}` : `run ${options.run}`;
  say(`${separator}No change to ${shortPath(absolute, runs[0]?.workspace)} is on record in ${where}.`);
  process.exitCode = 1;
}

async function showRecords(options: LogOptions): Promise<void> {
  const run = await pickRun(options.run);
  const end = run.ended === undefined && isLive(run) ? Date.now() : Date.parse(run.ended ?? run.started);
  const filter = createFilter(options, new Date((Date.parse(run.started) + end) / 2));
  await catchUp(run);
  const reader = openReader(runFolder(run.id));
  const row = createTable(run, paint);
  const isBrief = !options.json && !options.all && !options.path;
  let matched = false;
  for await (const _ of whileLive(run.id)) {
    let output = '';
    for (const line of reader.lines()) {
      const record = line.includes(filter.containing) && reader.parse(line);
      if (!record || !filter.matches(record)) continue;
      if (isBrief && isGitObject(record)) continue;
      matched = true;
      output += options.json ? `${line}\n` : row(record);
      if (output.length >= OUTPUT_CHARACTERS) {
        await print(output);
        output = '';
      }
    }
    await print(output);
    if (!options.follow) break;
  }
  if (reader.damaged > 0) say(`planguard: skipped ${counted(reader.damaged, 'damaged line')} in the log.`);
  if (!matched && !options.json) say(filter.whyEmpty(`run ${run.id}`));
}

export function showLog(options: LogOptions): Promise<void> {
  if (options.why === '') throw new Failure('--why needs the path of a file or folder.');
  if (options.why !== undefined) return showWhy(options.why, options);
  return options.runs ? showRuns(options) : showRecords(options);
}

export async function writeReport(options: { out?: string; run?: string }): Promise<void> {
  const run = await pickRun(options.run);
  await catchUp(run);
  const page = reportPage(digestRun(run));
  if (options.out === '-' || options.out === '/dev/stdout') return print(page);
  const file = resolve(options.out ?? join(runFolder(run.id), 'report.html'));
  saveReport(file, page);
  await print(`${process.stdout.isTTY ? pathToFileURL(file) : file}\n`);
}
