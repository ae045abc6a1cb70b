// Wires plans into a run. All but this file loads when the run first has to do with a plan.
import { join } from 'node:path';
import { agentOf } from '../agents/agent.ts';
import { conversationFree, isGiven, parseArguments } from '../agents/arguments.ts';
import { describeMode } from '../policy/modes.ts';
import { isBelow } from '../policy/paths.ts';
import { gitPartOf } from '../policy/scope.ts';
import type { Request, Verdict, WriteRequest } from '../policy/types.ts';
import { messageOf } from '../runtime/failure.ts';
import type { Feature, Run } from '../runtime/run.ts';
import type { Session } from './session.ts';
import { planInForce } from './store.ts';
import type { ToolName } from './tools.ts';
import type { Widener } from './widening.ts';

const TOOL_NAMES: ToolName[] = [
  'plan.enter',
  'plan.ownEnter',
  'plan.submit',
  'plan.ownExit',
  'plan.ask',
  'plan.step',
  'plan.scope',
  'plan.status',
];

const plansState = (): { loading?: Promise<Session>; session?: Session } => ({});

function isOutsidePlan(run: Run, request: Request, verdict: Verdict): request is WriteRequest {
  const { places, scope } = run.policyInput;
  return (
    request.kind === 'write' &&
    run.policy.mode.base === 'build' &&
    scope.plan !== undefined &&
    verdict.source === 'mode' &&
    isBelow(request.path, places.workspace) &&
    gitPartOf(request.path, places.gitFolders) === undefined
  );
}

/** Why the user can't enter a mode. In a gated run, the only way to write is to build an approved plan. */
function modeObstacle(run: Run, mode: string): string | undefined {
  const { policyInput, options } = run;
  const { session } = run.stateOf(plansState);
  const { base } = describeMode(policyInput.rules, mode);
  if (base === 'ask' || base === 'plan' || (base !== 'build' && !options.gated)) return undefined;
  if (policyInput.scope.plan) return base === 'build' ? undefined : 'a gated run writes only in build mode.';
  const what = options.gated ? 'a gated run changes nothing' : 'build mode allows nothing';
  const next = session?.runPlan.state.draft ? 'Review it: `planguard plan approve`.' : 'Ask the agent for one.';
  return `${what} without an approved plan. ${next}`;
}

/** It asks only where the user chose no mode, and the plan has work left. Else the plan waits in the panel. */
async function offerEarlierPlan(run: Run, open: () => Promise<Session>, hasPlan: () => boolean): Promise<void> {
  const { profile, userArguments } = agentOf(run);
  const { continues = [], continues_last = [] } = profile?.arguments ?? {};
  if (!profile || !isGiven(parseArguments(userArguments, profile), [...continues, ...continues_last])) return;
  const { findEarlierPlan, offerPlan } = await import('./continued.ts');
  const earlier = findEarlierPlan(run);
  if (!earlier) return;
  const offer = () => offerPlan(run, open, earlier);
  run.ui.addPanelAction({ key: 'o', label: 'Go on with the earlier plan', available: () => !hasPlan(), run: offer });
  const { steps, verification } = earlier.plan;
  if (verification === 'passed' || (steps.length > 0 && steps.every(({ done }) => done))) return;
  const mayAsk = run.ui.hasScreen && !conversationFree(userArguments, profile).isHeadless;
  if (mayAsk && run.policyInput.mode === 'plan') return offer();
  const how = mayAsk ? 'press o in the panel' : `planguard plan resume --run ${earlier.from}`;
  run.ui.notify(`Run ${earlier.from} left an approved plan. To carry on: ${how}`);
}

function start(run: Run): void {
  if (run.options.side) return;
  const plans = run.stateOf(plansState);
  const launchMode = run.policyInput.mode;
  const open = (): Promise<Session> => {
    plans.loading ??= import('./session.ts').then(({ Session }) => {
      plans.session = new Session(run, launchMode);
      return plans.session;
    });
    return plans.loading;
  };
  const hasPlan = (): boolean =>
    (plans.session?.runPlan.state.draft ?? plans.session?.runPlan.state.approved) !== undefined;
  const review = async (): Promise<void> => (await import('./panel.ts')).review(await open());

  run.onBroker('plans.written', async ({ path, pid }) => (await open()).written(path, pid));
  run.onControl('plan.decide', async ({ name, payload }) => (await open()).decide(name, payload));
  for (const name of TOOL_NAMES) {
    run.onInside(name, async (input, closed) =>
      (await import('./tools.ts')).callTool(await open(), name, input, closed),
    );
  }
  run.guardModeChange(async (mode, by) => {
    const obstacle = modeObstacle(run, mode);
    if (!obstacle || !plans.loading || by === 'command' || run.policyInput.scope.plan) return obstacle;
    await (await plans.loading).decide('look');
    if (!hasPlan()) return obstacle;
    void review();
    return 'review the plan first.';
  });
  let widener: Promise<Widener> | undefined;
  run.interceptPrompt((request, verdict, pid, withdrawn) => {
    if (!run.ui.interactive || !isOutsidePlan(run, request, verdict)) return undefined;
    widener ??= import('./widening.ts').then(async ({ createWidener }) => createWidener(await open()));
    return widener.then((ask) => ask(request, pid, withdrawn));
  });
  agentOf(run).addTurnContext(() => plans.session?.takeUndelivered());
  // An editor has no panel, so each new version comes up by itself, once.
  let offered: number | undefined;
  run.events.on('turnEnd', async () => {
    const draft = (await (await plans.loading)?.decide('look').catch(() => undefined))?.draft;
    if (draft?.status !== 'waiting for review' || draft.problem || draft.version === offered) return;
    offered = draft.version;
    if (run.policy.mode.base !== 'agent') await review();
  });
  run.ui.addPanelAction({ key: 'p', label: 'Review the plan', available: hasPlan, run: review });
  run.ui.addPanelAction({
    key: 'v',
    label: 'Verify the plan',
    available: () => Boolean(plans.session?.runPlan.state.approved?.commands.length),
    run: async () => (await import('./panel.ts')).verifyInPanel(await open()),
  });
  if (run.options.gated) void import('./gates.ts').then(({ startGates }) => startGates(run));
  const carriedOn = run.options.resume ? open() : offerEarlierPlan(run, open, hasPlan);
  carriedOn.catch((error) => run.ui.notify(messageOf(error)));
}

export const plansFeature: Feature = {
  async prepare(setup) {
    const { options } = setup;
    if (options.side) return;
    const gates = options.gated ? await (await import('./gates.ts')).prepareGates(setup) : undefined;
    setup.pluginConfig.plans = { planFolders: agentOf(setup).planFolders, gates };
    setup.launch.env.PLANGUARD_REVIEW = join(setup.folder, 'plans/review.txt');
    if (options.resume) (await import('./handover.ts')).carryOver(setup, options.resume);
  },
  start,
  async finish(run) {
    const ending = await run.stateOf(plansState).loading;
    await ending?.close();
    const state = ending?.runPlan.state;
    const approved = planInForce(state);
    if (state?.draft?.status === 'waiting for review') {
      return [`A plan waits for review: planguard plan show --run ${run.id}`];
    }
    const done = approved?.steps.filter((step) => step.done).length ?? 0;
    if (!approved || done === approved.steps.length || approved.verification === 'passed') return undefined;
    return [`${done} of the plan's ${approved.steps.length} steps are done. To carry on: planguard plan resume`];
  },
};
