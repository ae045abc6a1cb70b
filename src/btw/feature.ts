import { logOf } from '../audit/writer.ts';
import { messageOf } from '../runtime/failure.ts';
import type { Feature, Run } from '../runtime/run.ts';
import { type RunInfo, readRunInfo } from '../runtime/runs.ts';
import type { RunView } from './ask.ts';

async function viewOf(run: Run): Promise<RunView> {
  logOf(run)?.flush();
  const { command, profile } = run.options;
  return { command, profile, model: run.policyInput.rules.settings.btw.model, screen: await run.ui.screenText() };
}

async function* answerOrProblem(run: Run, question: string, signal: AbortSignal): AsyncGenerator<string> {
  let separator = '';
  try {
    const { answerQuestion } = await import('./ask.ts');
    const asking = { run: readRunInfo(run.id) as RunInfo, view: await viewOf(run), question, signal };
    for await (const piece of answerQuestion({ ...asking, log: (entry) => run.log(entry) })) {
      separator = '\n\n';
      yield piece;
    }
  } catch (error) {
    yield `${separator}planguard: ${messageOf(error)}`;
  }
}

const btwState = (): { asked?: AbortController } => ({});

async function askInPanel(run: Run): Promise<void> {
  const body = ['Answered from the plan, the diff, the log and the screen. The agent sees none of it.'];
  const question = (await run.ui.input('Ask about this run', { body }))?.trim();
  if (!question) return;
  const asked = new AbortController();
  run.stateOf(btwState).asked = asked;
  try {
    await run.ui.show(`btw: ${question}`, answerOrProblem(run, question, asked.signal));
  } finally {
    asked.abort();
  }
}

declare module '../runtime/protocol.ts' {
  interface ControlRequests {
    'btw.view'(): RunView;
  }
}

export const btwFeature: Feature = {
  start(run) {
    if (run.options.side) return;
    run.onControl('btw.view', () => viewOf(run));
    run.ui.addPanelAction({ key: 'b', label: 'btw: ask about this run', run: () => askInPanel(run) });
  },
  finish(run) {
    run.stateOf(btwState).asked?.abort();
    return [];
  },
};
