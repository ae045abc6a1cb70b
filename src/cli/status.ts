// planguard status, mode, answer and doctor.
import { relative } from 'node:path';
import type { Command } from 'commander';
import type { WaitingPrompt } from '../runtime/answers.ts';
import { callFromInside, callRun } from '../runtime/channel.ts';
import { Failure } from '../runtime/failure.ts';
import { INSIDE_VARIABLE } from '../runtime/names.ts';
import { isLive, type RunInfo, runFolder } from '../runtime/runs.ts';
import type { RunStatus } from '../runtime/status.ts';
import { plainLine } from '../text/plain.ts';
import { askLine, pickLiveRun, pickRun, RUN_OPTION } from './pick-run.ts';

async function statusOfEnded({ id, workspace, agent, started, ended, exitStatus }: RunInfo): Promise<RunStatus> {
  const [{ readRecords }, { isBlocked }] = await Promise.all([
    import('../audit/reader.ts'),
    import('../audit/record.ts'),
  ]);
  let [mode, blocked] = ['plan', 0];
  for (const record of readRecords(runFolder(id))) {
    if (record.kind === 'run' || record.kind === 'mode') mode = record.mode === 'none' ? mode : record.mode;
    if (isBlocked(record)) blocked += record.count ?? 1;
  }
  return { run: id, live: false, workspace, agent, started, mode, blocked, ended, exitStatus };
}

async function findStatus(id: string | undefined): Promise<RunStatus> {
  if (process.env[INSIDE_VARIABLE] && id === undefined) return callFromInside('status');
  const run = await pickRun(id);
  return isLive(run) ? callRun(run, 'status') : statusOfEnded(run);
}

function pausedLines(paused: RunStatus['paused'] = []): string[] {
  return paused.map(({ name, pid, holds }) => `paused: ${name} (${pid}), which holds ${holds}`);
}

function promptLines({ id, title, details, answers }: WaitingPrompt): string[] {
  const choices = answers.map(({ answer, label }) => `planguard answer ${answer.padEnd(7)} ${plainLine(label)}`);
  return [
    `${`prompt ${id}`.padEnd(10)} ${title}`,
    ...[...details, ...choices].map((line) => `${''.padEnd(10)} ${line}`),
  ];
}

async function answer(word: string, options: { run?: string; prompt?: string }): Promise<void> {
  if (options.prompt !== undefined && !/^\d+$/.test(options.prompt))
    throw new Failure('--prompt takes the number that `planguard status` shows.');
  const prompt = options.prompt === undefined ? undefined : Number(options.prompt);
  const { title } = await callRun(await pickLiveRun(options.run), 'answer', { answer: word, prompt });
  console.log(`${title} ${plainLine(word)}`);
}

function statusText(status: RunStatus): string {
  const end = status.ended === undefined ? 'was killed' : `ended with status ${status.exitStatus}`;
  const rows = {
    run: `${status.run} (${status.live ? 'live' : end})`,
    agent: plainLine(status.agent),
    workspace: plainLine(status.workspace),
    mode: `${status.mode}${status.flipsTo ? ` (the hotkey leads to ${status.flipsTo})` : ''}`,
    blocked: `${status.blocked}${status.blocked > 0 ? ' (see `planguard log --blocked`)' : ''}`,
  };
  return [
    ...Object.entries(rows).map(([name, value]) => `${name.padEnd(10)} ${value}`),
    ...pausedLines(status.paused),
    ...(status.prompt ? promptLines(status.prompt) : []),
  ].join('\n');
}

const agrees = async (question: string): Promise<boolean> =>
  /^y(es)?$/i.test((await askLine(`${question} [y/N] `)) ?? '');

async function changeMode(
  mode: string,
  options: { run?: string; pauseAgent?: boolean; stop?: boolean; keepLogs?: boolean },
): Promise<void> {
  const run = await pickLiveRun(options.run);
  let change = await callRun(run, 'mode', { mode, pauseAgent: options.pauseAgent });
  if (
    !change.applied &&
    change.canPauseAgent &&
    (await agrees(`The agent could still write: ${change.reason}.\nPause it until that is allowed again?`))
  ) {
    change = await callRun(run, 'mode', { mode, pauseAgent: true });
  }
  if (!change.applied) {
    const hint = change.canPauseAgent ? ' Try again when the agent has finished with it, or add --pause-agent.' : '';
    throw new Failure(`the mode is unchanged: ${change.reason.replace(/\.$/, '')}.${hint}`);
  }
  console.log([`run ${run.id} is in ${mode} mode`, ...pausedLines(change.paused)].join('\n'));
  if (change.paused.length === 0) return;
  const logs = options.stop && !options.keepLogs ? [] : await callRun(run, 'pausedLogs');
  const names = logs.map((log) => plainLine(relative(run.workspace, log))).join(', ');
  if (logs.length > 0 && (options.keepLogs || (await agrees(`Let them go on writing ${names}?`)))) {
    const left = await callRun(run, 'keepLogs', logs);
    console.log([`left open: ${names}`, ...pausedLines(left)].join('\n'));
    if (left.length === 0) return;
  } else if (logs.length > 0 && !process.stdin.isTTY)
    console.log(`To let them go on writing ${names}: planguard mode ${mode} --keep-logs`);
  if (options.stop || (await agrees('They go on when the mode allows it again. Stop them instead?'))) {
    await callRun(run, 'stopPaused');
    console.log('stopped them');
  } else if (!process.stdin.isTTY)
    console.log(`They go on when the mode allows it again. To stop them instead: planguard mode ${mode} --stop`);
}

export function addStatusCommands(program: Command): void {
  program
    .command('status')
    .description("show a run's mode and how much it blocked")
    .option('--json', 'print JSON')
    .option(...RUN_OPTION)
    .action(async ({ json, run }: { json?: boolean; run?: string }) => {
      const status = await findStatus(run);
      console.log(json ? JSON.stringify(status) : statusText(status));
    });
  program
    .command('mode')
    .description('change the mode of a live run')
    .argument('<name>', 'plan, ask, edit, build, agent, or one of your own')
    .option('--stop', 'stop the jobs that could still write, instead of pausing them')
    .option('--keep-logs', 'let a command go on writing a log that git ignores, instead of pausing it')
    .option('--pause-agent', 'pause even the agent, if it could still write')
    .option(...RUN_OPTION)
    .action(changeMode);
  program
    .command('answer')
    .description("answer a live run's waiting prompt, which `status` shows")
    .argument('<answer>', 'yes, run, always, everywhere, no, or another that the prompt offers')
    .option('--prompt <number>', 'only if it is this prompt (default: the one that `status` showed, else the oldest)')
    .option(...RUN_OPTION)
    .action(answer);
  program
    .command('doctor')
    .description('check that the guard works on this machine')
    .action(async () => (await import('./doctor.ts')).doctor());
}
