import type { Command } from 'commander';
import { readRecords } from '../audit/reader.ts';
import { appendRecord } from '../audit/writer.ts';
import type { RunView } from '../btw/ask.ts';
import { callRun } from '../runtime/channel.ts';
import { Failure } from '../runtime/failure.ts';
import { INSIDE_VARIABLE } from '../runtime/names.ts';
import { isLive, type RunInfo, runFolder } from '../runtime/runs.ts';
import { pickRun, RUN_OPTION } from './pick-run.ts';
import { print } from './print.ts';

const VIEW_WAIT_MS = 3000;

/** A run that has ended or is suspended shows no screen; the rest is on disk. */
async function viewOf(run: RunInfo): Promise<RunView> {
  const timeout = AbortSignal.timeout(VIEW_WAIT_MS);
  const view = isLive(run) && (await callRun(run, 'btw.view', undefined, timeout).catch(() => undefined));
  if (view) return view;
  const [start] = readRecords(runFolder(run.id), '"kind":"run"');
  const { loadSettings } = await import('../rules/load.ts');
  return { command: start?.argv ?? [run.agent], model: (await loadSettings()).btw.model };
}

async function btw(words: string[], options: { model?: string; run?: string }): Promise<void> {
  if (process.env[INSIDE_VARIABLE]) throw new Failure('btw is for the user: use the panel, or another terminal.');
  const { answerQuestion } = await import('../btw/ask.ts');
  const run = await pickRun(options.run);
  const view = await viewOf(run);
  const stop = new AbortController();
  process.once('exit', () => stop.abort());
  let last = '\n';
  try {
    for await (const piece of answerQuestion({
      run,
      view: { ...view, model: options.model ?? view.model },
      question: words.join(' '),
      signal: stop.signal,
      log: (entry) => appendRecord(run.id, entry),
    })) {
      await print(piece);
      last = piece || last;
    }
  } finally {
    if (!last.endsWith('\n')) await print('\n');
  }
}

export function addBtwCommands(program: Command): void {
  program
    .command('btw')
    .description('ask a side question about a run, which the agent never sees')
    .argument('<question...>', 'for example: "is it following the plan?"')
    .option('--model <name>', 'the model that answers (default: the btw.model setting)')
    .option(...RUN_OPTION)
    .action(btw);
}
