// The supervisor's side: the questions, the clock for files that are written in place, and the exit summary.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { agentOf } from '../agents/agent.ts';
import { isBelow } from '../policy/paths.ts';
import type { Feature, Run } from '../runtime/run.ts';
import type { Choice } from '../runtime/ui.ts';
import { plainLine } from '../text/plain.ts';
import { namedLines } from './named.ts';
import type { Answer, Question } from './protocol.ts';

const WARM_UP_MS = 50;
const MAX_PAUSE_MS = 200;
/** What the user can't be expected to read is not put to them. */
const MAX_SHOWN = 100_000;

async function ask(run: Run, { path, lines, folder }: Question): Promise<Answer> {
  if (lines.join().length > MAX_SHOWN) return undefined;
  const choices: Choice<'no' | 'yes' | 'folder'>[] = [
    { id: 'no', key: 'n', label: 'No' },
    { id: 'yes', key: 'y', label: 'Yes' },
  ];
  if (folder) choices.push({ id: 'folder', key: 'r', label: `Yes, all of ${folder.slice(0, -2)} for this run` });
  const answer = await run.ui.choose({
    title: 'Allow a change to what runs later?',
    body: [path, ...lines.map((line) => `  ${line}`), '', 'This takes effect after the run too, without the guard.'],
    choices,
  });
  if (answer === 'no' || answer === undefined) return undefined;
  run.log({ kind: 'agent-code', path, reason: 'The user allowed a change to what runs later.' });
  return answer;
}

/** No call tells the broker of a close. */
async function settle(run: Run): Promise<void> {
  for (let pause = 1; await run.callBroker('planting.settle'); pause = Math.min(pause * 2, MAX_PAUSE_MS))
    await sleep(pause);
}

const named = new WeakMap<Run, string[]>();

export const plantingFeature: Feature = {
  prepare(setup) {
    setup.pluginConfig.planting = {
      keptFolder: join(setup.folder, 'not-accepted'),
      canAsk: setup.ui.interactive,
      isProposal: setup.options.propose,
    };
  },

  start(run) {
    run.onBroker('planting.consent', (question) => ask(run, question));
    run.onBroker('planting.held', () => settle(run));
    run.onBroker('planting.named', ({ paths }) => void named.set(run, paths));
    // The writer saw its write succeed, so it has to be told.
    let rejected: string[] = [];
    run.onBroker('planting.rejected', ({ path, reason }) => {
      const message = plainLine(`${path} was left as it was: ${reason}`);
      rejected = [...rejected.slice(-4), `planguard: ${message}.`];
      run.ui.notify(message);
    });
    agentOf(run).onHook('turn', () => ({ context: rejected.splice(0).join('\n') }));
    // Not at once: the launch is competing for the CPUs, and a short run would only wait for it.
    setTimeout(() => run.callBroker('planting.warmUp').catch(() => {}), WARM_UP_MS).unref();
  },

  beforeFinish: settle,

  finish(run) {
    const { workspace } = run.policyInput.places;
    return namedLines(
      (named.get(run) ?? []).map((path) => (isBelow(path, workspace) ? path.slice(workspace.length + 1) : path)),
    );
  },
};
