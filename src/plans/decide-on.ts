import { callRun } from '../runtime/channel.ts';
import { isLive, type RunInfo } from '../runtime/runs.ts';
import { type DecisionName, decide, noPlan, type PayloadOf } from './decisions.ts';
import { planOfEndedRun } from './run-plan.ts';
import { loadState, type PlanState } from './store.ts';

/** Carries out the user's decision: in the run's supervisor while there is one, else here. */
export async function decideOn<Name extends DecisionName>(
  run: RunInfo,
  name: Name,
  payload?: PayloadOf<Name>,
): Promise<PlanState> {
  if (isLive(run)) return callRun(run, 'plan.decide', { name, payload });
  const state = loadState(run.id);
  if (!state) throw noPlan(run.id);
  return decide(planOfEndedRun(run.id, state), name, payload);
}
