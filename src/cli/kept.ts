import { mkdirSync, realpathSync } from 'node:fs';
import { counted, localTime } from '../audit/describe.ts';
import { MEBIBYTE } from '../audit/retention.ts';
import { appendRecord } from '../audit/writer.ts';
import { copyOut, dropKept, type Kept, keptOf } from '../checkpoints/kept.ts';
import { line } from '../checkpoints/listing.ts';
import { exclusively } from '../checkpoints/recover.ts';
import type { State } from '../checkpoints/state.ts';
import { isWithin } from '../policy/paths.ts';
import { codeOf, Failure, messageOf, ONLY_THE_USER } from '../runtime/failure.ts';
import { INSIDE_VARIABLE } from '../runtime/names.ts';
import { listRuns } from '../runtime/runs.ts';
import { say } from '../runtime/say.ts';
import { findWorkspace } from '../runtime/workspace.ts';
import { plainLine } from '../text/plain.ts';
import { confirm, printLines } from './confirm.ts';

const MAX_NAMED = 3;

function keptHere(): Kept[] {
  const all = listRuns(findWorkspace()).flatMap((run) => {
    try {
      return keptOf(run);
    } catch (error) {
      say(`planguard: run ${run.id} is left out: ${plainLine(messageOf(error))}`);
      return [];
    }
  });
  return all.sort((a, b) => a.time - b.time);
}

function summaryOf({ time, cause, files, run }: Kept, index: number): string {
  const names = [...files.keys()].slice(0, MAX_NAMED).map(plainLine).join(', ');
  const more = files.size > MAX_NAMED ? ` and ${counted(files.size - MAX_NAMED, 'other file')}` : '';
  return `${`${index + 1}`.padStart(3)}  ${localTime(new Date(time).toJSON())}  run ${run}  ${cause}: ${names}${more}`;
}

async function dropFiles({ run, store }: Kept, files: [string, State][], yes?: boolean): Promise<void> {
  const moved = files.filter(([, state]) => state.moved);
  const size = `${Math.ceil(moved.reduce((sum, [, state]) => sum + (state.size ?? 0), 0) / MEBIBYTE)} MiB`;
  if (!yes) await confirm(`Delete ${counted(moved.length, 'kept file')} (${size}) for good?`);
  await exclusively(run, () => dropKept(store, moved));
  const reason = `Deleted ${counted(moved.length, 'kept file')} (${size}).`;
  appendRecord(run, { kind: 'discard', reason, detail: { files: moved.map(([path]) => path) } });
  printLines([reason]);
}

export async function keptCommand(
  number: string | undefined,
  paths: string[],
  { to, drop, yes }: { to?: string; drop?: boolean; yes?: boolean },
): Promise<void> {
  if (process.env[INSIDE_VARIABLE]) throw new Failure(ONLY_THE_USER);
  const all = keptHere();
  if (number === undefined && to === undefined && !drop) {
    const advice = '`planguard kept NUMBER` lists its files, and `--to FOLDER` copies them out.';
    return printLines(all.length > 0 ? [...all.map(summaryOf), advice] : ['Nothing is kept for this workspace.']);
  }
  const kept = all[Number(number) - 1];
  if (!kept) throw new Failure('name an entry by its number. `planguard kept` lists them.');
  const wanted = paths.map((path) => path.replace(/^\.\/|\/$/g, ''));
  const idle = wanted.find((one) => ![...kept.files.keys()].some((path) => isWithin(path, one)));
  if (idle !== undefined)
    throw new Failure(`there is no ${plainLine(idle)} in it. \`planguard kept ${number}\` lists its files.`);
  const files = [...kept.files].filter(([path]) => wanted.length === 0 || wanted.some((one) => isWithin(path, one)));
  if (drop) return dropFiles(kept, files, yes);
  if (to === undefined) return printLines(files.map(([path]) => plainLine(path)));

  let folder: string;
  try {
    mkdirSync(to, { recursive: true });
    folder = realpathSync.native(to);
  } catch (error) {
    throw new Failure(`can't make the folder ${plainLine(to)} (${codeOf(error)}). Name another.`);
  }
  const problems = files.flatMap(([path, state]) => {
    try {
      copyOut(kept.store, path, state, folder);
      return [];
    } catch (error) {
      return line('skipped', path, codeOf(error) === 'EEXIST' ? 'one is there already' : plainLine(messageOf(error)));
    }
  });
  printLines([...problems, `Copied ${counted(files.length - problems.length, 'file')} to ${plainLine(folder)}.`]);
  if (problems.length > 0) throw new Failure(`${counted(problems.length, 'file')} could not be copied.`, 1);
}
