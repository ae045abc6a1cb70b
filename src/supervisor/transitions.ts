// Taking a new policy through the broker's barrier, and what the user is told and offered on the way.

import { setTimeout as delay } from 'node:timers/promises';
import type { BarrierResult, Holder } from '../broker/protocol.ts';
import type { PolicyInput } from '../policy/input.ts';
import type { PolicyChange } from '../runtime/run.ts';
import type { Ui } from '../runtime/ui.ts';
import type { BrokerThread } from './broker-thread.ts';

/** An agent usually closes a file at once. */
const AGENT_PATIENCE_MS = 1500;

/** What to do when the agent itself holds something that the new policy forbids. */
export type WhenAgentHolds = 'ask' | 'fail' | 'pause';

export function holdsText({ name, pid, holds }: Holder): string {
  return `${name} (${pid}) holds ${holds}`;
}

export async function crossBarrier(
  broker: BrokerThread,
  ui: Ui,
  patch: Partial<PolicyInput>,
  choice: WhenAgentHolds,
): Promise<PolicyChange> {
  const deadline = performance.now() + AGENT_PATIENCE_MS;
  for (let pauseAgent = false, wait = 10; ; wait = Math.min(wait * 2, 250)) {
    const result: BarrierResult = await broker.call('changePolicy', { patch, pauseAgent });
    if ('paused' in result) return { applied: true, paused: result.paused };
    if (result.canPause && performance.now() < deadline) {
      await delay(wait);
      continue;
    }
    const held: string[] = result.blockers.map(holdsText);
    pauseAgent =
      result.canPause && (choice === 'pause' || (choice === 'ask' && (await confirmPause(ui, held, patch.mode))));
    if (!pauseAgent) return { applied: false, reason: held.join('; '), canPauseAgent: result.canPause };
  }
}

async function confirmPause(ui: Ui, held: string[], mode: string | undefined): Promise<boolean> {
  const answer = await ui.choose({
    title: `The agent could still write ${mode ? `in ${mode} mode` : 'against the new rules'}`,
    body: held,
    choices: [
      { id: 'stay', key: 'n', label: 'Change nothing for now' },
      { id: 'pause', key: 'p', label: 'Go ahead, and pause the agent until that is allowed again' },
    ],
  });
  return answer === 'pause';
}
