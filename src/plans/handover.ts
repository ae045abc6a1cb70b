// Hands a plan to the agent that is to carry it out, in this run or a later one.

import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { agentOf } from '../agents/agent.ts';
import { maskSecrets } from '../audit/mask.ts';
import type { RunSetup } from '../runtime/run.ts';
import { saveFile } from '../runtime/runs.ts';
import { shorten } from '../text/plain.ts';
import { beginBuild } from './build-output.ts';
import { fullText, type Message, nameOf, type RunPlan, record } from './run-plan.ts';
import { globText } from './scope.ts';
import {
  type ApprovedPlan,
  allFiles,
  keepCopy,
  loadState,
  type Plan,
  type PlanState,
  planInForce,
  policyScope,
  saveState,
} from './store.ts';

/** One argument may have 128 KB. */
const MAX_PROMPT_LENGTH = 100_000;

export function approvalMessage(plan: ApprovedPlan): Message {
  const next = plan.steps.findIndex((step) => !step.done);
  const text = [
    'The user approved the plan, and planguard is in build mode.',
    next > 0 ? `The steps before step ${next + 1} are done. Carry on from there.` : 'Carry it out now.',
    `You may change only: ${shorten(allFiles(plan).map(globText).join(', '), 4000)}.`,
    'Report each finished step with the complete_step tool, or by ticking it ([x]) in the plan file.',
  ].join(' ');
  return { event: 'approved', text, plan };
}

/** The message, with the place of the plan instead of its text. */
function briefText({ text, plan }: Message, folder: string): string {
  return plan ? `${text} The plan is in ${join(folder, plan.copy)}` : text;
}

export function promptOf(message: Message, folder: string): string {
  const text = fullText(message);
  return Buffer.byteLength(text) < MAX_PROMPT_LENGTH ? text : briefText(message, folder);
}

/** For an agent that has neither tools nor a terminal: the first line is the event, and the rest the message. */
export function writeReviewFile(folder: string, message: Message): void {
  mkdirSync(join(folder, 'plans'), { recursive: true, mode: 0o700 });
  saveFile(join(folder, 'plans/review.txt'), `${message.event}\n${fullText(message)}\n`);
}

export function planOfRun(run: RunSetup): RunPlan {
  const { id, workspace, options } = run;
  const hasSecret = maskSecrets(options.command).some((word, index) => word !== options.command[index]);
  const state: PlanState = loadState(id) ?? {
    v: 1,
    workspace,
    root: run.policyInput.places.workspace,
    cwd: process.cwd(),
    options: { ...options, command: hasSecret ? [] : options.command },
    written: [],
    versions: 0,
    copies: 0,
  };
  return { id, state, log: (entry) => run.log(entry), save: () => saveState(id, state) };
}

/** Another run's plan as a version of this run's. */
export function adopted<Kind extends Plan>(runPlan: RunPlan, plan: Kind): Kind {
  return {
    ...plan,
    version: ++runPlan.state.versions,
    copy: keepCopy(runPlan.id, runPlan.state, 'plan.md', plan.text),
  };
}

export function recordResumed(runPlan: RunPlan, plan: ApprovedPlan, from: string): void {
  runPlan.state.draft = undefined;
  const files = allFiles(plan).map(globText);
  const done = plan.steps.flatMap((step, index) => (step.done ? index + 1 : []));
  record(runPlan, plan, 'resumed', `The user resumed ${nameOf(plan)} from run ${from}`, { from, files, done });
}

/** Starts a run where an earlier one left off: building its approved plan, or reworking one that was turned back. */
export function carryOver(setup: RunSetup, from: string): void {
  const [runPlan, earlier] = [planOfRun(setup), loadState(from)];
  const { state } = runPlan;
  const approved = planInForce(earlier);
  let message: Message;
  if (approved) {
    state.approved = adopted(runPlan, approved);
    beginBuild(state, allFiles(approved));
    setup.policyInput.scope.plan = policyScope(state.approved, state.root);
    setup.policyInput.mode = 'build';
    recordResumed(runPlan, state.approved, from);
    message = approvalMessage(state.approved);
  } else {
    const latest = earlier?.draft ?? earlier?.approved;
    const plan = latest && adopted(runPlan, latest);
    state.ceiling = earlier?.ceiling;
    setup.policyInput.mode = 'plan';
    message = { event: 'changes-requested', text: earlier?.news ?? '', plan };
  }
  state.news = message.text;
  writeReviewFile(setup.folder, message);
  if (!agentOf(setup).startWith({ prompt: promptOf(message, setup.folder) })) state.undelivered = fullText(message);
  runPlan.save();
}
