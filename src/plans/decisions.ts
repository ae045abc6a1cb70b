// What the user can do with a plan. The panel and `planguard plan` both end up here.
import { Failure } from '../runtime/failure.ts';
import { shorten } from '../text/plain.ts';
import { findBuildOutput } from './build-output.ts';
import { type Desk, nameOf, record, tellAgent } from './desk.ts';
import { refresh, takeText } from './drafts.ts';
import { adopted, approvalMessage, recordResumed } from './handover.ts';
import { checkPlanSize, writePlanFile } from './plan-file.ts';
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
async function putInForce(desk: Desk, plan: ApprovedPlan | undefined, mode: string | undefined, by: string) {
  const before = desk.state.approved;
  desk.state.approved = plan;
  try {
    await desk.live?.enforce(mode, by);
  } catch (error) {
    desk.state.approved = before;
    await desk.live?.enforce(undefined, by);
    throw error;
  }
}

async function approve(desk: Desk, { digest, fresh = false, widen }: Approval): Promise<void> {
  const { state } = desk;
  const plan = latestPlan(desk.id, state);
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
  if (fresh) desk.live?.checkFresh();
  let approved: ApprovedPlan;
  if ('status' in plan) {
    const { status: _status, ...content } = plan;
    const isDone = (text: string) => planInForce(state)?.steps.some((step) => step.done && step.text === text) ?? false;
    const steps = plan.steps.map((step) => ({ ...step, done: step.done || isDone(step.text) }));
    approved = { ...content, steps, widened: [], output: await findBuildOutput(state.root) };
  } else approved = { ...plan, suspended: false, verification: undefined };
  await putInForce(desk, approved, 'build', 'plan approval');
  Object.assign(state, { draft: undefined, ceiling: undefined, shown: undefined });
  const files = allFiles(approved).map(globText);
  record(desk, approved, 'approved', `The user approved ${nameOf(approved)}`, { files, fresh });
  await tellAgent(desk, approvalMessage(approved), fresh);
}

/** Turns down the latest version. If that is the approved one, the approval ends. */
async function turnDown(desk: Desk, status: Draft['status'], by: string): Promise<{ plan: Draft; withdrawn: boolean }> {
  const { state } = desk;
  const latest = latestPlan(desk.id, state);
  const withdrawn = !('status' in latest);
  if (withdrawn) await putInForce(desk, undefined, desk.live?.mode === 'build' ? 'plan' : undefined, by);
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

async function revise(desk: Desk, { text }: { text: string }): Promise<void> {
  if (text.trim() === '') throw new Failure('say what should change: `planguard plan revise "TEXT"`.');
  const { plan, withdrawn } = await turnDown(desk, 'changes requested', 'plan revision');
  record(desk, plan, 'revised', `The user asked for changes: ${shorten(text, 200)}`, { text, withdrawn });
  const request = `The user asks for changes to the plan: ${text.trim()} (Revise the plan, then submit it again.)`;
  await tellAgent(desk, { event: 'changes-requested', text: request });
}

async function reject(desk: Desk): Promise<void> {
  const { plan, withdrawn } = await turnDown(desk, 'rejected', 'plan rejection');
  record(desk, plan, 'rejected', `The user rejected ${nameOf(plan)}`, { withdrawn });
  const next = planInForce(desk.state) ? 'The plan approved before still holds.' : 'Stop, and wait for the user.';
  await tellAgent(desk, { event: 'rejected', text: `The user rejected the plan. Do not carry it out. ${next}` });
}

async function edit(desk: Desk, { text, digest }: { text: string; digest: string }): Promise<void> {
  const plan = latestPlan(desk.id, desk.state);
  if (plan.digest !== digest) throw new Failure('the plan changed while you were editing it.');
  checkPlanSize(Buffer.byteLength(text));
  const file = desk.state.written.find(({ path }) => path === plan.path);
  if (file) writePlanFile(file.path, text, desk.state.root);
  await takeText(desk, text, 'user', plan.path);
  desk.state.shown = undefined;
  desk.save();
}

async function show(desk: Desk): Promise<void> {
  desk.state.shown = latestPlan(desk.id, desk.state).digest;
  desk.save();
}

const OUTPUT_FOR_AGENT = 6000;

async function verified(desk: Desk, { digest, commands, output }: Verification): Promise<void> {
  const { state } = desk;
  const plan = state.approved;
  if (plan?.digest !== digest) throw new Failure('another plan was approved meanwhile. Verify again.');
  const failed = commands.find(({ status }) => status !== 0);
  plan.verification = failed ? 'failed' : 'passed';
  const file = keepCopy(desk.id, state, 'verification.txt', output);
  const outcome = failed
    ? `Verification failed: \`${failed.command}\` exited with ${failed.status}`
    : 'Verification passed';
  record(desk, plan, 'verified', outcome, { passed: !failed, commands, file });
  if (!failed) return;
  let next = 'Find the cause.';
  if (state.options.gated) {
    state.ceiling = allFiles(plan);
    plan.suspended = true;
    desk.save();
    await desk.live?.enforce('plan', 'failed verification');
    next = `planguard is back in plan mode. Submit a new plan, which may change only: ${state.ceiling.map(globText).join(', ')}.`;
  }
  const text = `${outcome}. ${next} The output:\n${output.slice(-OUTPUT_FOR_AGENT).toWellFormed()}`;
  await tellAgent(desk, { event: 'verification-failed', text });
}

/** Carries on with an approved plan in this live run: its own, or that of the run `from`. */
async function resume(desk: Desk, { from }: { from: string }): Promise<void> {
  const source = from === desk.id ? desk.state.approved : planInForce(loadState(from));
  if (!source || source.suspended) throw new Failure(`run ${from} has no approved plan. Approve one first.`);
  const plan = from === desk.id ? source : adopted(desk, source);
  await putInForce(desk, plan, 'build', 'plan resume');
  recordResumed(desk, plan, from);
  await tellAgent(desk, approvalMessage(plan));
}

const DECISIONS = { look: async (_desk: Desk) => {}, show, approve, revise, reject, edit, verified, resume };

export type DecisionName = keyof typeof DECISIONS;
export type PayloadOf<Name extends DecisionName> = Parameters<(typeof DECISIONS)[Name]>[1];
export interface Decision<Name extends DecisionName = DecisionName> {
  name: Name;
  payload: PayloadOf<Name>;
}
type Deciders = { [Name in DecisionName]: (desk: Desk, payload: PayloadOf<Name>) => Promise<void> };

/** Every decision starts from the plan file as it is now, and returns the state that it left. */
export async function decide<Name extends DecisionName>(
  desk: Desk,
  name: Name,
  payload: PayloadOf<Name>,
): Promise<PlanState> {
  await refresh(desk);
  const deciders: Deciders = DECISIONS;
  await deciders[name](desk, payload);
  return desk.state;
}
