// An agent that continues a conversation is offered the plan that the user approved in it.
import { agentOf } from '../agents/agent.ts';
import { isGiven, parseArguments } from '../agents/arguments.ts';
import { startsConversation } from '../agents/launch.ts';
import type { Profile } from '../agents/schema.ts';
import { readRecords } from '../audit/reader.ts';
import type { Run } from '../runtime/run.ts';
import { isLive, listRuns, type RunInfo, readRunInfo, runFolder } from '../runtime/runs.ts';
import { contractLines, RULE, textLines } from './render.ts';
import { nameOf } from './run-plan.ts';
import type { Session } from './session.ts';
import { type ApprovedPlan, loadState, type PlanState, planInForce } from './store.ts';

const MAX_RUNS_BACK = 100;

export interface EarlierPlan {
  from: string;
  state: PlanState;
  plan: ApprovedPlan;
}

/** Whether a run began a conversation, which then was the latest. */
function beganConversation({ id }: RunInfo, profile: Profile): boolean {
  for (const { kind, argv = [], detail } of readRecords(runFolder(id), '"start"')) {
    if (kind !== 'run' || detail?.event !== 'start') continue;
    const given = parseArguments(argv.slice(1), profile);
    const { continues = [], continues_last = [] } = profile.arguments ?? {};
    return (
      startsConversation(profile, given) && !isGiven(given, [...continues, ...continues_last, '--help', '--version'])
    );
  }
  return false;
}

/** For a conversation that the user picks, this is the latest plan: only the agent knows which one was picked. */
export function findEarlierPlan(run: Run): EarlierPlan | undefined {
  const { profile, userArguments } = agentOf(run);
  const own = readRunInfo(run.id);
  if (!profile || !own) return undefined;
  const isLast = isGiven(parseArguments(userArguments, profile), profile.arguments?.continues_last);
  const alike = listRuns(run.workspace).filter(
    ({ id, agent, tree }) => id !== own.id && agent === own.agent && tree === own.tree,
  );
  for (const earlier of alike.slice(0, MAX_RUNS_BACK)) {
    const state = loadState(earlier.id);
    if (state?.approved || state?.draft) {
      const plan = planInForce(state);
      return plan && !isLive(earlier) ? { from: earlier.id, state, plan } : undefined;
    }
    if (isLast && beganConversation(earlier, profile)) break;
  }
  return undefined;
}

export async function offerPlan(
  run: Run,
  open: () => Promise<Session>,
  { from, state, plan }: EarlierPlan,
): Promise<void> {
  const answer = await run.ui.choose({
    title: 'Carry on with the approved plan?',
    body: [`You approved ${nameOf(plan)} in run ${from}.`, ...contractLines(state, plan), ...RULE, ...textLines(plan)],
    choices: [
      { id: 'no', key: 'n', label: `No, stay in ${run.policy.mode.name} mode` },
      { id: 'yes', key: 'y', label: 'Yes, build it' },
    ],
    expires: false,
  });
  if (answer === 'yes') await (await open()).decide('resume', { from, digest: plan.digest, withNextPrompt: true });
}
