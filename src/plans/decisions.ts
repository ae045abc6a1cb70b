// What the user can do with a plan. The panel and `planguard plan` both end up here.
import { Failure } from '../runtime/failure.ts';
import { runFolder } from '../runtime/runs.ts';
import { shorten } from '../text/plain.ts';
import { findBuildOutput } from './build-output.ts';
import { refresh, takeText } from './drafts.ts';
import { adopted, approvalMessage, recordResumed, writeReviewFile } from './handover.ts';
import { checkPlanSize, writePlanFile } from './plan-file.ts';
import { fullText, nameOf, type RunPlan, record, tellAgent } from './run-plan.ts';
import { beyond, globText } from './scope.ts';
import { type ApprovedPlan, allFiles, type Draft, keepCopy, loadState, type PlanState, planInForce } from './store.ts';

export interface Approval {
  /** Of the plan that the user saw. Without it, that is the one that `plan show` printed last, if any. */
  digest?: string;
  fresh?: boolean;
  /** Lets the plan reach past the scope whose verification failed. */
  widen?: boolean;
}

export interface Verification {
  /** Of the plan whose commands ran. */
  digest: string;
  commands: { command: string; status: number }[];
  output: string;
}

export interface Resumption {
  from: string;
  /** Of the plan that the user was asked about. */
  digest?: string;
  /** The agent is not set to work, and hears of the plan when the user next writes to it. */
  withNextPrompt?: boolean;
}

export function noPlan(runId: string): Failure {
  return new Failure(`run ${runId} has no plan. Ask the agent to write one in .planguard/plans/.`);
}

export function latestPlan(id: string, state: PlanState): Draft | ApprovedPlan {
  const isDropped = state.draft?.status === 'rejected' && planInForce(state);
  const plan = isDropped ? state.approved : (state.draft ?? state.approved);
  if (!plan) throw noPlan(id);
  return plan;
}

/** What a plan would add to the scope whose verification failed. */
export function widening(state: PlanState, plan: Draft | ApprovedPlan): string[] {
  return state.ceiling && 'status' in plan ? beyond(plan.files, state.ceiling) : [];
}

/** Puts a plan in force, or none. If the run refuses the change, everything stays as it was. */
async function putInForce(runPlan: RunPlan, plan: ApprovedPlan | undefined, mode: string | undefined, by: string) {
  const before = runPlan.state.approved;
  runPlan.state.approved = plan;
  try {
    await runPlan.live?.enforce(mode, by);
  } catch (error) {
    runPlan.state.approved = before;
    await runPlan.live?.enforce(undefined, by);
    throw error;
  }
}

async function approve(runPlan: RunPlan, { digest, fresh = false, widen }: Approval): Promise<void> {
  const { state } = runPlan;
  const plan = latestPlan(runPlan.id, state);
  if ((digest ?? state.shown ?? plan.digest) !== plan.digest) {
    throw new Failure('the plan changed after it was shown, so nothing was approved. Review it again.');
  }
  if (plan.problem) throw new Failure(plan.problem);
  const added = widening(state, plan).map(globText);
  if (added.length > 0 && !widen) {
    throw new Failure(
      `after a failed verification a plan may only narrow the scope, and this one adds ${added.join(', ')}. ` +
        'Request changes, or approve it with --widen.',
    );
  }
  if (fresh) runPlan.live?.checkFresh();
  let approved: ApprovedPlan;
  if ('status' in plan) {
    const { status: _status, ...content } = plan;
    const isDone = (text: string) => planInForce(state)?.steps.some((step) => step.done && step.text === text) ?? false;
    const steps = plan.steps.map((step) => ({ ...step, done: step.done || isDone(step.text) }));
    approved = { ...content, steps, widened: [], output: await findBuildOutput(state) };
  } else approved = { ...plan, suspended: false, verification: undefined };
  await putInForce(runPlan, approved, 'build', 'plan approval');
  Object.assign(state, { draft: undefined, ceiling: undefined, shown: undefined });
  const files = allFiles(approved).map(globText);
  record(runPlan, approved, 'approved', `The user approved ${nameOf(approved)}`, { files, fresh });
  await tellAgent(runPlan, approvalMessage(approved), fresh);
}

/** Turns down the latest version. If that is the approved one, the approval ends. */
async function turnDown(
  runPlan: RunPlan,
  status: Draft['status'],
  by: string,
): Promise<{ plan: Draft; withdrawn: boolean }> {
  const { state } = runPlan;
  const latest = latestPlan(runPlan.id, state);
  const withdrawn = !('status' in latest);
  if (withdrawn) await putInForce(runPlan, undefined, runPlan.live?.mode === 'build' ? 'plan' : undefined, by);
  const {
    output: _output,
    widened: _widened,
    verification: _result,
    suspended: _suspended,
    ...content
  } = latest as ApprovedPlan;
  state.draft = { ...content, status };
  state.shown = undefined;
  return { plan: state.draft, withdrawn };
}

async function revise(runPlan: RunPlan, { text }: { text: string }): Promise<void> {
  if (text.trim() === '') throw new Failure('say what should change: `planguard plan revise "TEXT"`.');
  const { plan, withdrawn } = await turnDown(runPlan, 'changes requested', 'plan revision');
  record(runPlan, plan, 'revised', `The user asked for changes: ${shorten(text, 200)}`, { text, withdrawn });
  const request = `The user asks for changes to the plan: ${text.trim()} (Revise the plan, then submit it again.)`;
  await tellAgent(runPlan, { event: 'changes-requested', text: request });
}

async function reject(runPlan: RunPlan): Promise<void> {
  const { plan, withdrawn } = await turnDown(runPlan, 'rejected', 'plan rejection');
  record(runPlan, plan, 'rejected', `The user rejected ${nameOf(plan)}`, { withdrawn });
  const next = planInForce(runPlan.state) ? 'The plan approved before still holds.' : 'Stop, and wait for the user.';
  await tellAgent(runPlan, { event: 'rejected', text: `The user rejected the plan. Do not carry it out. ${next}` });
}

async function edit(runPlan: RunPlan, { text, digest }: { text: string; digest: string }): Promise<void> {
  const plan = latestPlan(runPlan.id, runPlan.state);
  if (plan.digest !== digest) throw new Failure('the plan changed while you were editing it.');
  checkPlanSize(Buffer.byteLength(text));
  const file = runPlan.state.written.find(({ path }) => path === plan.path);
  if (file) writePlanFile(file.path, text, runPlan.state.root);
  await takeText(runPlan, text, 'user', plan.path);
  runPlan.state.shown = undefined;
  runPlan.save();
}

async function show(runPlan: RunPlan): Promise<void> {
  runPlan.state.shown = latestPlan(runPlan.id, runPlan.state).digest;
  runPlan.save();
}

const OUTPUT_FOR_AGENT = 6000;

async function verified(runPlan: RunPlan, { digest, commands, output }: Verification): Promise<void> {
  const { state } = runPlan;
  const plan = state.approved;
  if (plan?.digest !== digest) throw new Failure('another plan was approved meanwhile. Verify again.');
  const failed = commands.find(({ status }) => status !== 0);
  plan.verification = failed ? 'failed' : 'passed';
  const file = keepCopy(runPlan.id, state, 'verification.txt', output);
  const outcome = failed
    ? `Verification failed: \`${failed.command}\` exited with ${failed.status}`
    : 'Verification passed';
  record(runPlan, plan, 'verified', outcome, { passed: !failed, commands, file });
  if (!failed) return;
  let next = 'Find the cause.';
  if (state.options.gated) {
    state.ceiling = allFiles(plan);
    plan.suspended = true;
    runPlan.save();
    await runPlan.live?.enforce('plan', 'failed verification');
    next = `planguard is back in plan mode. Submit a new plan, which may change only: ${state.ceiling.map(globText).join(', ')}.`;
  }
  const text = `${outcome}. ${next} The output:\n${output.slice(-OUTPUT_FOR_AGENT).toWellFormed()}`;
  await tellAgent(runPlan, { event: 'verification-failed', text });
}

/** Carries on with an approved plan in this live run: its own, or that of the run `from`. */
async function resume(runPlan: RunPlan, { from, digest, withNextPrompt }: Resumption): Promise<void> {
  const source = from === runPlan.id ? runPlan.state.approved : planInForce(loadState(from));
  if (!source || source.suspended) throw new Failure(`run ${from} has no approved plan. Approve one first.`);
  if (digest && digest !== source.digest) throw new Failure(`run ${from} has another plan by now. Resume again.`);
  const plan = from === runPlan.id ? source : adopted(runPlan, source);
  await putInForce(runPlan, plan, 'build', 'plan resume');
  recordResumed(runPlan, plan, from);
  const message = approvalMessage(plan);
  if (!withNextPrompt) return tellAgent(runPlan, message);
  writeReviewFile(runFolder(runPlan.id), message);
  Object.assign(runPlan.state, { news: message.text, undelivered: fullText(message) });
  runPlan.save();
}

const DECISIONS = { look: async (_runPlan: RunPlan) => {}, show, approve, revise, reject, edit, verified, resume };

export type DecisionName = keyof typeof DECISIONS;
export type PayloadOf<Name extends DecisionName> = Parameters<(typeof DECISIONS)[Name]>[1];
export interface Decision<Name extends DecisionName = DecisionName> {
  name: Name;
  payload: PayloadOf<Name>;
}
type Deciders = { [Name in DecisionName]: (runPlan: RunPlan, payload: PayloadOf<Name>) => Promise<void> };

/** Every decision starts from the plan file as it is now, and returns the state that it left. */
export async function decide<Name extends DecisionName>(
  runPlan: RunPlan,
  name: Name,
  payload: PayloadOf<Name>,
): Promise<PlanState> {
  await refresh(runPlan);
  const deciders: Deciders = DECISIONS;
  await deciders[name](runPlan, payload);
  return runPlan.state;
}
