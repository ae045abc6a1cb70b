import { createInterface } from 'node:readline/promises';
import { Failure } from '../runtime/failure.ts';
import { RUN_VARIABLE } from '../runtime/names.ts';
import { isLive, listRuns, type RunInfo, readRunInfo } from '../runtime/runs.ts';
import { findWorkspace } from '../runtime/workspace.ts';
import { plainLine } from '../text/plain.ts';

export const RUN_OPTION = [
  '--run <run>',
  "its number in `log --runs`, a part of its id, or its agent (default: this workspace's live run, else its latest)",
] as const;

/** Asks on the terminal; undefined when there is none. */
export async function askLine(prompt: string): Promise<string | undefined> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return undefined;
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  try {
    return (await lines.question(prompt)).trim();
  } catch {
    return '';
  } finally {
    lines.close();
  }
}

/** Lets the user choose among several runs; off a terminal, fails with the list. */
export async function chooseRun(runs: RunInfo[], problem: string): Promise<RunInfo> {
  const list = runs
    .map(
      (run, index) =>
        `  ${process.stdin.isTTY ? `${index + 1}) ` : ''}${run.id}  ${plainLine(run.agent)}  started ${run.started}`,
    )
    .join('\n');
  const chosen = runs[Number(await askLine(`${problem}:\n${list}\nWhich one? `)) - 1];
  if (!chosen) throw new Failure(`${problem}. Name one with --run ID:\n${list}`);
  return chosen;
}

/** By its number in this workspace's list, by its agent, or by a part of its id. */
async function findRun(name: string): Promise<RunInfo> {
  const here = listRuns(findWorkspace());
  const isNumber = /^\d{1,3}$/.test(name);
  const ofAgent = here.filter(({ agent }) => agent === name);
  const live = ofAgent.filter(isLive);
  const byId = (runs: RunInfo[]) => (name === '' ? [] : runs.filter(({ id }) => id.includes(name)));
  const tries = isNumber
    ? [here.filter((_, at) => at + 1 === Number(name))]
    : [live, ofAgent.slice(0, 1), byId(listRuns())];
  const [run, ...others] = tries.find((found) => found.length > 0) ?? [];
  if (!run) throw new Failure(`there is no run ${plainLine(name)}. \`planguard log --runs\` lists them.`);
  return others.length > 0 ? chooseRun([run, ...others], `several runs fit ${plainLine(name)}`) : run;
}

/** The run that a command acts on. */
export async function pickRun(id: string | undefined): Promise<RunInfo> {
  if (id !== undefined) return readRunInfo(id) ?? findRun(id);
  const workspace = findWorkspace();
  const runs = listRuns(workspace);
  const live = runs.filter(isLive);
  if (live.length > 1) return chooseRun(live, 'this workspace has several live runs');
  const run = live[0] ?? runs[0] ?? readRunInfo(process.env[RUN_VARIABLE] ?? '');
  if (!run) throw new Failure(`there is no run in ${plainLine(workspace)}. Start one with \`planguard -- COMMAND\`.`);
  return run;
}

export async function pickLiveRun(id: string | undefined): Promise<RunInfo> {
  const run = await pickRun(id);
  if (!isLive(run)) throw new Failure(`run ${run.id} has ended. Start one with \`planguard -- COMMAND\`.`);
  return run;
}
