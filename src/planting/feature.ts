// The supervisor's side: the questions, the clock for files that are written in place, and the exit summary.

import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { agentOf } from '../agents/agent.ts';
import { isBelow } from '../policy/paths.ts';
import type { Feature, Run } from '../runtime/run.ts';
import { plainLine } from '../text/plain.ts';
import { serveConsent } from './consent.ts';
import { namedLines } from './named.ts';

const MAX_PAUSE_MS = 200;

/** No call tells the broker of a close. */
async function settle(run: Run): Promise<void> {
  for (let pause = 1; await run.callBroker('planting.settle'); pause = Math.min(pause * 2, MAX_PAUSE_MS))
    await sleep(pause);
}

const plantingState = (): { named: string[] } => ({ named: [] });

export const plantingFeature: Feature = {
  prepare(setup) {
    setup.pluginConfig.planting = {
      keptFolder: join(setup.folder, 'not-accepted'),
      canAsk: setup.ui.interactive,
      isProposal: setup.options.propose,
    };
  },

  start(run) {
    serveConsent(run);
    run.onBroker('planting.held', () => settle(run));
    run.onBroker('planting.named', ({ paths }) => {
      run.stateOf(plantingState).named = paths;
    });
    // The writer saw its write succeed, so it has to be told.
    let rejected: string[] = [];
    run.onBroker('planting.rejected', ({ path, reason, isRemoved }) => {
      const message = plainLine(`${path} was ${isRemoved ? 'taken back' : 'left as it was'}: ${reason}`);
      rejected = [...rejected.slice(-4), `planguard: ${message}.`];
      run.ui.notify(message);
    });
    agentOf(run).onHook('turn', () => ({ context: rejected.splice(0).join('\n') }));
  },

  beforeFinish: settle,

  finish(run) {
    const { workspace } = run.policyInput.places;
    return namedLines(
      run
        .stateOf(plantingState)
        .named.map((path) => (isBelow(path, workspace) ? path.slice(workspace.length + 1) : path)),
    );
  },
};
