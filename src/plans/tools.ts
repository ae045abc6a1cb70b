// What the agent's tools and hooks do. Anything in the run can call these, so they check their input and only ask.

import { Failure } from '../runtime/failure.ts';
import type { PayloadOf, ResultOf, Untrusted } from '../runtime/protocol.ts';
import type { PolicyChange } from '../runtime/run.ts';
import { plainLine, shorten } from '../text/plain.ts';
import { latestPlan } from './decisions.ts';
import { finishStep } from './drafts.ts';
import { approvalMessage } from './handover.ts';
import { review } from './panel.ts';
import { MAX_PLAN_BYTES } from './plan-file.ts';
import type { PlanTools, Submission } from './protocol.ts';
import { contractLines, headline, printable, progressOf } from './render.ts';
import { fullText, type Message } from './run-plan.ts';
import { beyond, globText, MAX_FILES, resolvePaths } from './scope.ts';
import type { Session } from './session.ts';
import { type ApprovedPlan, allFiles, planInForce } from './store.ts';
import { takeSubmission } from './submission.ts';
import { widen } from './widening.ts';

export type ToolName = keyof PlanTools;
type Input<Name extends ToolName> = Untrusted<PayloadOf<PlanTools[Name]>>;
type Tool<Name extends ToolName> = (
  session: Session,
  input: Input<Name>,
  closed: AbortSignal,
) => Promise<ResultOf<PlanTools[Name]>>;

const MAX_TEXT_LENGTH = 4000;
const MAX_OPTIONS = 9;
const NO_TERMINAL = 'No one is at a terminal to answer.';
const PLANNING =
  'Explore without changing anything, then submit a plan in Markdown with context, ordered steps, a "Files" section ' +
  '(each path or glob that you will change) and a "Verification" section (commands).';

function textOf(value: unknown, name: string, longest = MAX_TEXT_LENGTH): string {
  if (value === undefined || value === null) return '';
  if (typeof value === 'string' && value.length <= longest) return value;
  throw new Failure(`${name} must be text of at most ${longest} characters.`);
}

function approvedPlan({ runPlan }: Session): ApprovedPlan {
  const plan = planInForce(runPlan.state);
  if (!plan) throw new Failure('no plan is approved. Submit one with exit_plan_mode.');
  return plan;
}

async function confirm({ run }: Session, title: string, body: string[], signal: AbortSignal): Promise<boolean> {
  const choices = [
    { id: 'no', key: 'n', label: 'No' },
    { id: 'yes', key: 'y', label: 'Yes' },
  ];
  return (await run.ui.choose({ title, body, choices, signal })) === 'yes';
}

function outcomeOf(change: PolicyChange): string {
  return change.applied ? `planguard is in plan mode. ${PLANNING}` : `The mode did not change: ${change.reason}`;
}

const enter: Tool<'plan.enter'> = async (session, input, closed) => {
  const { mode } = session.run.policy;
  const reason = textOf(input.reason, 'reason');
  if (mode.base === 'plan') return `planguard is in plan mode already. ${PLANNING}`;
  if (await confirm(session, 'The agent asks to plan first. Switch to plan mode?', reason.split('\n'), closed)) {
    return outcomeOf(await session.run.setMode('plan', 'enter_plan_mode'));
  }
  return `${session.run.ui.interactive ? 'The user did not agree.' : NO_TERMINAL} The mode is still ${mode.name}.`;
};

/** Any command can claim this, so it goes unasked only where plan mode allows less. */
const ownEnter: Tool<'plan.ownEnter'> = async (session, _input, closed) => {
  const { run } = session;
  const { mode } = run.policy;
  if (mode.base === 'plan' || mode.base === 'ask') return `planguard is in ${mode.name} mode. ${PLANNING}`;
  const change = await run.tightenTo('plan', 'the agent’s plan mode');
  if (change) return outcomeOf(change);
  return enter(session, { reason: `Plan mode allows some things that ${mode.name} mode does not.` }, closed);
};

async function submitForReview(
  session: Session,
  input: Untrusted<Submission>,
  closed: AbortSignal,
): Promise<{ approved: boolean; text: string }> {
  const { run, runPlan } = session;
  await takeSubmission(session, textOf(input.plan, 'plan', MAX_PLAN_BYTES), textOf(input.path, 'path'));
  if (!runPlan.state.draft && !runPlan.state.approved) throw new Failure(`there is no plan yet. ${PLANNING}`);
  const plan = latestPlan(run.id, runPlan.state);
  if (plan.problem) {
    session.takeUndelivered();
    throw new Failure(`${plan.problem} Then submit it again.`);
  }
  if (plan === planInForce(runPlan.state) && run.policy.mode.base === 'build') {
    return { approved: true, text: session.takeUndelivered() ?? approvalMessage(approvedPlan(session)).text };
  }
  const waits = `The plan is submitted, and the mode is still ${run.policy.mode.name}. Stop here, and wait for the user's decision.`;
  if (!run.ui.interactive) return { approved: false, text: `${waits} They review it with \`planguard plan show\`.` };
  let waiter = (_message?: Message): void => {};
  const decision = new Promise<Message | undefined>((resolve) => {
    waiter = resolve;
  });
  session.waiters.add(waiter);
  closed.addEventListener('abort', () => waiter());
  // A decision from another terminal closes the review before it has been delivered.
  void review(session).then(() => session.inTurn(() => waiter()));
  const message = await decision;
  session.waiters.delete(waiter);
  const approved = message?.event === 'approved' || message?.event === 'mode-changed';
  return { approved, text: message ? fullText(message) : waits };
}

const submit: Tool<'plan.submit'> = async (session, input, closed) =>
  (await submitForReview(session, input, closed)).text;

const ownExit: Tool<'plan.ownExit'> = async (session, input, closed) => {
  const { mode } = session.run.policy;
  // The user has let planguard go on already, so the agent's own mode follows.
  if (mode.base === 'agent' || mode.base === 'edit')
    return { approved: true, text: `planguard is in ${mode.name} mode.` };
  return submitForReview(session, input, closed).catch((error) => {
    if (error instanceof Failure) return { approved: false, text: `planguard: ${error.message}` };
    throw error;
  });
};

const ask: Tool<'plan.ask'> = async ({ run }, input, signal) => {
  const question = textOf(input.question, 'question');
  const given = input.options ?? [];
  if (!question.trim() || !Array.isArray(given) || given.length > MAX_OPTIONS) {
    throw new Failure(`give a question, and at most ${MAX_OPTIONS} options.`);
  }
  const options = given.map((option) => ({
    label: textOf(option?.label ?? option, 'an option', 500),
    description: textOf(option?.description, 'a description', 1000),
  }));
  if (!run.ui.interactive) return `${NO_TERMINAL} Choose for yourself, and state the assumption in your plan.`;
  const body = question.split('\n');
  const described = options.flatMap(({ description }, index) => (description ? `${index + 1}: ${description}` : []));
  const choices = options.map(({ label }, index) => ({ id: `${index}`, key: `${index + 1}`, label }));
  const other = { id: 'other', key: 'o', label: 'Another answer' };
  const title = 'The agent asks';
  const picked =
    choices.length === 0
      ? other.id
      : await run.ui.choose({
          title,
          body: [...body, ...described],
          choices: [...choices, other],
          signal,
          expires: false,
        });
  const answer = picked === other.id ? await run.ui.input(title, { body, signal }) : options[Number(picked)]?.label;
  const reason = `The agent asked "${shorten(question, 120)}": ${answer ? shorten(answer, 120) : 'no answer'}`;
  run.log({ kind: 'plan', reason, detail: { event: 'asked', question, answer } });
  return answer ? `The user answered: ${answer}` : 'The user did not answer.';
};

const step: Tool<'plan.step'> = async (session, input) => {
  const plan = approvedPlan(session);
  const number = Number(input.step);
  if (!plan.steps[number - 1]) throw new Failure(`the plan has ${plan.steps.length} steps, numbered from 1.`);
  const note = textOf(input.note, 'note');
  await session.inTurn((runPlan) => finishStep(runPlan, number, note));
  const next = plan.steps.findIndex(({ done }) => !done);
  const then =
    next < 0
      ? 'Tell the user, who runs `planguard plan verify`.'
      : `Next is step ${next + 1}: ${plan.steps[next]?.text}`;
  return `${progressOf(plan)} steps are done. ${then}`;
};

const scope: Tool<'plan.scope'> = async (session, { files, reason }, closed) => {
  const plan = approvedPlan(session);
  if (!Array.isArray(files) || files.length === 0 || files.length + plan.widened.length > MAX_FILES) {
    throw new Failure(`files must list from 1 to ${MAX_FILES} paths or globs.`);
  }
  const why = textOf(reason, 'reason');
  const { globs, leftOut } = resolvePaths(
    files.map((file) => textOf(file, 'a path')),
    session.runPlan.state,
  );
  if (leftOut.length > 0) throw new Failure(`a plan can't take in ${leftOut.join(', ')}. Ask the user.`);
  const [outside, unexcepted] = [beyond(globs, allFiles(plan)), beyond(globs, plan.except)];
  const added = globs.filter((glob) => outside.includes(glob) || !unexcepted.includes(glob));
  if (added.length === 0) return 'The plan covers those files already.';
  const body = [...added.map((glob) => `  ${plainLine(globText(glob))}`), '', ...why.split('\n')];
  if (!(await confirm(session, 'The agent asks to widen the plan. Add these?', body, closed))) {
    return `${session.run.ui.interactive ? 'The user did not agree.' : NO_TERMINAL} Stay within the plan.`;
  }
  await widen(session, added, why);
  return `The user added ${added.map(globText).join(', ')} to the plan.`;
};

const status: Tool<'plan.status'> = async (session) => {
  const state = await session.decide('look');
  const plans = [state.approved, state.draft].filter((plan) => plan !== undefined);
  const described = plans.map((plan) => `${headline(plan)}\n${printable(contractLines(state, plan), false)}`);
  const news = session.takeUndelivered() ?? state.news;
  const mode = `planguard is in ${session.run.policy.mode.name} mode${state.options.gated ? ', gated' : ''}.`;
  return [mode, ...(plans.length > 0 ? described : ['There is no plan.']), ...(news ? [`Latest: ${news}`] : [])].join(
    '\n',
  );
};

const TOOLS: { [Name in ToolName]: Tool<Name> } = {
  'plan.enter': enter,
  'plan.ownEnter': ownEnter,
  'plan.submit': submit,
  'plan.ownExit': ownExit,
  'plan.ask': ask,
  'plan.step': step,
  'plan.scope': scope,
  'plan.status': status,
};

const MAX_WAITING = 16;
const toolsState = () => ({ waiting: 0 });

export async function callTool<Name extends ToolName>(
  session: Session,
  name: Name,
  input: Input<Name>,
  closed: AbortSignal,
): Promise<ResultOf<PlanTools[Name]>> {
  const calls = session.run.stateOf(toolsState);
  if (calls.waiting >= MAX_WAITING)
    throw new Failure(`${MAX_WAITING} requests wait for the user already. Wait for those.`);
  calls.waiting++;
  try {
    return await TOOLS[name](session, input, closed);
  } finally {
    calls.waiting--;
  }
}
