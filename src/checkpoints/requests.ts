// What commands ask of a live run.

import { statOf } from '../linux/processes.ts';
import { callRun } from '../runtime/channel.ts';
import { Failure } from '../runtime/failure.ts';
import type { ControlRequests, ResultOf, Sent } from '../runtime/protocol.ts';
import { isLive, type RunInfo } from '../runtime/runs.ts';

/** A suspended run would do it only after `fg`, long after the user has given up. */
export async function askRun<Name extends keyof ControlRequests>(
  run: RunInfo,
  name: Name,
  ...sent: Sent<ControlRequests[Name], [AbortSignal]>
): Promise<ResultOf<ControlRequests[Name]>> {
  if (statOf(run.pid)?.state === 'T') {
    throw new Failure(`run ${run.id} is suspended. Bring it back with \`fg\`, then use its panel or another terminal.`);
  }
  return callRun(run, name, ...sent);
}

/** Has a live run's broker look at what the run has just written. */
export async function settleRun(run: RunInfo): Promise<void> {
  if (isLive(run)) await askRun(run, 'checkpoints.settle');
}
