// The supervisor's side of the code guard: the questions, and the clock for files that are written in place.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Run } from '../runtime/run.ts';
import type { Choice } from '../runtime/ui.ts';
import { plainLine } from '../text/plain.ts';
import type { Agent } from './agent.ts';
import type { CodeAnswer, CodeQuestion } from './config.ts';

const SLOWEST_CHECK_MS = 200;
/** What the user can't be expected to read is not put to them. */
const MOST_SHOWN = 100_000;

async function askAboutCode(run: Run, agent: Agent, { path, lines, folder }: CodeQuestion): Promise<CodeAnswer> {
  if (lines.join().length > MOST_SHOWN) return undefined;
  const choices: Choice<'no' | 'yes' | 'folder'>[] = [
    { id: 'no', key: 'n', label: 'No' },
    { id: 'yes', key: 'y', label: 'Yes' },
  ];
  if (folder) choices.push({ id: 'folder', key: 'r', label: `Yes, all of ${folder.slice(0, -2)} for this run` });
  const answer = await run.ui.choose({
    title: `Allow a change to what ${agent.name} runs?`,
    body: [
      path,
      ...lines.map((line) => `  ${line}`),
      '',
      `This takes effect without the guard too, whenever ${agent.name} starts.`,
    ],
    choices,
  });
  if (answer === 'no' || answer === undefined) return undefined;
  run.log({ kind: 'agent-code', path, reason: `The user allowed a change to what ${agent.name} runs.` });
  return answer;
}

export function serveConsent(run: Run, agent: Agent): void {
  run.onBroker('agents.consent', (question) => askAboutCode(run, agent, question));
  run.onBroker('agents.review', async ({ id, question }) => {
    await run.callBroker('agents.decide', { id, isAllowed: (await askAboutCode(run, agent, question)) !== undefined });
  });
  // No call tells the broker of a close.
  run.onBroker('agents.held', async () => {
    for (let pause = 1; await run.callBroker('agents.settle'); pause = Math.min(pause * 2, SLOWEST_CHECK_MS))
      await sleep(pause);
  });

  // The writer saw its write succeed, so it has to be told.
  let rejected: string[] = [];
  run.onBroker('agents.rejected', ({ path, reason }) => {
    const message = plainLine(`${path} was left as it was: ${reason}`);
    rejected = [...rejected.slice(-4), `planguard: ${message}.`];
    run.ui.notify(message);
  });
  agent.onHook('turn', () => ({ context: rejected.splice(0).join('\n') }));
}
