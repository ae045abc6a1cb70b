// Takes in new versions of a run's plan: from its file, from a tool call, or from the user's editor.
import { createHash } from 'node:crypto';
import { createPatch } from 'diff';
import { Failure } from '../runtime/failure.ts';
import { listRuns } from '../runtime/runs.ts';
import { checkPlanSize, readPlanFile } from './plan-file.ts';
import { readPlan, tidyText } from './reader/plan.ts';
import { nameOf, type RunPlan, record, tellAgent } from './run-plan.ts';
import { existsIn, resolvePaths } from './scope.ts';
import { keepCopy, loadState, type Plan, type PlanFile, type PlanState, planInForce } from './store.ts';

const MAX_VERSIONS = 500;
const NO_FILES =
  'the plan names no files to change. Add a "Files" section that lists each path or glob, such as "- `src/app.js`".';

function digestOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex');
}

type Meaning = Pick<Plan, 'title' | 'steps' | 'files' | 'except' | 'leftOut' | 'commands' | 'problem'>;

function problemOnly(error: unknown): Meaning {
  if (!(error instanceof Failure)) throw error;
  return { title: '', steps: [], files: [], except: [], leftOut: [], commands: [], problem: error.message };
}

function meaningOf(text: string, state: PlanState): Meaning {
  try {
    const reading = readPlan(text, (path) => existsIn(state.root, path));
    const { title, steps, commands } = reading;
    const { globs: files, leftOut } = resolvePaths(reading.files, state);
    const except = resolvePaths(reading.untouched, state).globs.filter((glob) => !files.includes(glob));
    const noneInside = `the plan names no file that it may change: ${leftOut.join(', ')}. List paths in the workspace.`;
    const problem = files.length > 0 ? undefined : leftOut.length > 0 ? noneInside : NO_FILES;
    return { title, steps, files, except, leftOut, commands, problem };
  } catch (error) {
    return problemOnly(error);
  }
}

/** Ticking a step's box reports progress. It makes no new plan. */
function unticked(text: string): string {
  return text.replace(/^([\s>#]*(?:(?:[-+*]|\d+[.)]) +)?)\[[ xX]\] /gm, '$1');
}

export function finishStep(runPlan: RunPlan, number: number, note = ''): void {
  const plan = planInForce(runPlan.state);
  const step = plan?.steps[number - 1];
  if (!plan || !step || step.done) return;
  step.done = true;
  record(runPlan, plan, 'step', `Step ${number} of ${plan.steps.length} is done: ${step.text}`, {
    step: number,
    text: step.text,
    note: note || undefined,
  });
}

async function addDraft(runPlan: RunPlan, text: string, meaning: Meaning, by: Author, path?: string): Promise<void> {
  const { state } = runPlan;
  if (state.versions >= MAX_VERSIONS) {
    throw new Failure(`this run has had ${MAX_VERSIONS} versions of its plan. Start a new run.`);
  }
  const before = state.draft ?? state.approved;
  const copy = keepCopy(runPlan.id, state, 'plan.md', text);
  const digest = digestOf([text, meaning.files, meaning.except]);
  const draft = { ...meaning, version: ++state.versions, path, copy, text, digest };
  state.draft = { ...draft, status: 'waiting for review' };
  if (by === 'agent') return record(runPlan, draft, 'submitted', `The agent submitted ${nameOf(draft)}`);
  record(runPlan, draft, 'edited', `The user edited ${nameOf(draft)}`);
  const edits = createPatch('plan', before?.text ?? '', text).replace(/^(?:.*\n){4}/, '');
  await tellAgent(runPlan, { event: 'edited', text: `The user edited the plan:\n${edits}` });
}

type Author = 'agent' | 'user';

export async function takeText(runPlan: RunPlan, source: string, by: Author, path?: string): Promise<void> {
  checkPlanSize(Buffer.byteLength(source));
  const { state } = runPlan;
  const text = tidyText(source);
  if (text === state.draft?.text) return;
  const meaning = meaningOf(text, state);
  const approved = planInForce(state);
  if (approved && unticked(text) === unticked(approved.text)) {
    state.draft = undefined;
    for (const [index, step] of meaning.steps.entries()) if (step.done) finishStep(runPlan, index + 1);
    return runPlan.save();
  }
  await addDraft(runPlan, text, meaning, by, path);
}

function isAnotherRunsNow(runPlan: RunPlan, { path, at }: PlanFile): boolean {
  const others = listRuns(runPlan.state.workspace).filter((run) => run.id !== runPlan.id);
  return others.some((run) => loadState(run.id)?.written.some((file) => file.path === path && file.at >= at));
}

/** A file that is no plan does not displace another file that is one. */
function isNotes(state: PlanState, path: string, text: string): boolean {
  const current = state.draft && !state.draft.problem ? state.draft : planInForce(state);
  return current !== undefined && current.path !== path && meaningOf(text, state).problem !== undefined;
}

async function takeFile(runPlan: RunPlan, file: PlanFile): Promise<void> {
  const { state } = runPlan;
  let content: string | Meaning;
  try {
    content = readPlanFile(file.path) ?? '';
  } catch (error) {
    content = problemOnly(error);
  }
  const digest = digestOf(content);
  // An empty file is one whose writer has not got to it yet.
  if (content === '' || digest === file.digest) return;
  file.digest = digest;
  const by = file.writer === undefined ? 'user' : 'agent';
  if (isAnotherRunsNow(runPlan, file)) state.written = state.written.filter((other) => other !== file);
  else if (typeof content !== 'string') await addDraft(runPlan, '', content, by, file.path);
  else if (!isNotes(state, file.path, content)) await takeText(runPlan, content, by, file.path);
  if (!runPlan.live) file.writer = undefined;
  runPlan.save();
}

/** Looks at the run's plan files again. A change that no run made is the user's. */
export async function refresh(runPlan: RunPlan): Promise<void> {
  for (const file of runPlan.state.written) await takeFile(runPlan, file);
}
