// What `planguard plan ...` does. It loads only when one of those commands runs.
import { existsSync } from 'node:fs';
import { decideOn } from '../plans/decide-on.ts';
import { latestPlan, noPlan, widening } from '../plans/decisions.ts';
import { editInEditor } from '../plans/editor.ts';
import { contractLines, headline, printable, RULE, textLines } from '../plans/render.ts';
import { nameOf } from '../plans/run-plan.ts';
import { globText } from '../plans/scope.ts';
import {
  type ApprovedPlan,
  allFiles,
  type Draft,
  loadState,
  type PlanState,
  planInForce,
  statusOf,
} from '../plans/store.ts';
import { verifyRun } from '../plans/verify.ts';
import { readProposal } from '../proposals/proposal.ts';
import { callFromInside } from '../runtime/channel.ts';
import { Failure } from '../runtime/failure.ts';
import { INSIDE_VARIABLE } from '../runtime/names.ts';
import { isLive, listRuns, type RunInfo } from '../runtime/runs.ts';
import { startRun } from '../supervisor/start.ts';
import { plainLine } from '../text/plain.ts';
import { confirm } from './confirm.ts';
import { askLine, pickRun } from './pick-run.ts';

interface Options {
  run?: string;
}

function print(state: PlanState, plan: Draft | ApprovedPlan): void {
  const lines = [...textLines(plan), ...RULE, [{ text: headline(plan) }], ...contractLines(state, plan)];
  process.stdout.write(printable(lines, process.stdout.isTTY && process.stdout.hasColors()));
}

function nextStep(run: RunInfo): string {
  return isLive(run) ? '' : ` The run has ended: carry on with \`planguard plan resume --run ${run.id}\`.`;
}

/** The agent may look at its plan too, but that does not count as the user's having seen it. */
async function stateToShow(run: RunInfo): Promise<PlanState | undefined> {
  if (!process.env[INSIDE_VARIABLE]) return decideOn(run, 'show');
  await callFromInside('plan.status');
  return loadState(run.id);
}

export async function show(options: Options & { json?: boolean }): Promise<void> {
  const run = await pickRun(options.run);
  const state = await stateToShow(run);
  if (!state) throw noPlan(run.id);
  const plan = latestPlan(run.id, state);
  if (!options.json) return print(state, plan);
  const { version, title, path, steps, commands, leftOut, problem, text } = plan;
  const scope = {
    files: ('widened' in plan ? allFiles(plan) : plan.files).map(globText),
    except: plan.except.map(globText),
  };
  const status = statusOf(plan);
  console.log(
    JSON.stringify({ run: run.id, version, status, title, path, ...scope, leftOut, steps, commands, problem, text }),
  );
}

export async function edit(options: Options): Promise<void> {
  const run = await pickRun(options.run);
  let state = await decideOn(run, 'look');
  const { text, digest } = latestPlan(run.id, state);
  const take = async (edited: string): Promise<void> => {
    state = await decideOn(run, 'edit', { text: edited, digest });
  };
  if (!(await editInEditor(run.id, state, text, take))) return console.log('The plan is unchanged.');
  const plan = latestPlan(run.id, state);
  process.stdout.write(printable([[{ text: headline(plan) }], ...contractLines(state, plan)], false));
}

export async function approve(options: Options & { fresh?: boolean; yes?: boolean; widen?: boolean }): Promise<void> {
  const run = await pickRun(options.run);
  let { widen } = options;
  let digest: string | undefined;
  if (!options.yes) {
    const state = await decideOn(run, 'show');
    const plan = latestPlan(run.id, state);
    print(state, plan);
    if (plan.problem) throw new Failure(plan.problem);
    const answer = await askLine(
      `${widening(state, plan).length > 0 ? 'Widen the scope and approve' : 'Approve'}? [y/N] `,
    );
    if (answer === undefined) throw new Failure('there is no terminal to ask on. Add --yes to approve this plan.');
    if (!/^y(es)?$/i.test(answer)) throw new Failure('the plan is not approved.', 1);
    [digest, widen] = [plan.digest, true];
  }
  const state = await decideOn(run, 'approve', { digest, fresh: options.fresh, widen });
  const plan = state.approved as ApprovedPlan;
  const startsNow = options.fresh && !isLive(run);
  const summary = `Approved ${nameOf(plan)}. Build mode may change: ${allFiles(plan).map(globText).join(', ')}.`;
  console.log(plainLine(summary + (startsNow ? '' : nextStep(run))));
  if (startsNow) await startAgain(run, state, []);
}

export async function revise(text: string, options: Options): Promise<void> {
  const run = await pickRun(options.run);
  await decideOn(run, 'revise', { text });
  console.log(`Asked for changes.${nextStep(run)}`);
}

export async function reject(options: Options): Promise<void> {
  const { draft } = await decideOn(await pickRun(options.run), 'reject');
  console.log(plainLine(`Rejected ${nameOf(draft as Draft)}.`));
}

export async function verify(options: Options): Promise<void> {
  const failure = await verifyRun(await pickRun(options.run), (text) => process.stdout.write(text));
  if (failure) throw new Failure(failure, 1);
  console.log('Verification passed.');
}

function startAgain(source: RunInfo, state: PlanState, given: string[]): Promise<never> {
  const command = given.length > 0 ? given : state.options.command;
  if (command.length === 0) {
    throw new Failure(
      "the run's command held a secret, so it was not kept. Give it: `planguard plan resume -- COMMAND`.",
    );
  }
  process.chdir(existsSync(state.cwd) ? state.cwd : state.workspace);
  const profile = given.length > 0 ? undefined : state.options.profile;
  return startRun({
    ...state.options,
    command,
    profile,
    workspace: state.workspace,
    mode: undefined,
    only: [],
    resume: source.id,
  });
}

/** An approved plan, or one that was sent back, is work to carry on with. */
function isResumable(state: PlanState | undefined): state is PlanState {
  return Boolean(planInForce(state) || state?.ceiling || state?.draft?.status === 'changes requested');
}

export async function resume(command: string[], options: Options & { yes?: boolean }): Promise<void> {
  const picked = await pickRun(options.run);
  const runs = listRuns(picked.workspace);
  const live = runs.filter(isLive);
  const target = command.length > 0 ? undefined : isLive(picked) ? picked : live.length === 1 ? live[0] : undefined;
  const hasWork = (run: RunInfo): boolean => (run.id === target?.id || !isLive(run)) && isResumable(loadState(run.id));
  const isWaiting = loadState(picked.id)?.draft?.status === 'waiting for review';
  const source = hasWork(picked)
    ? picked
    : isWaiting || (options.run && !isLive(picked))
      ? undefined
      : runs.find(hasWork);
  if (!source) throw new Failure('there is no approved plan to resume. Approve one with `planguard plan approve`.');
  if (!target) return startAgain(source, await decideOn(source, 'look'), command);
  if (source.id !== target.id && readProposal(source.id)) {
    throw new Failure(
      `the work of run ${source.id} is a proposal. Apply it first, or end run ${target.id} and resume.`,
    );
  }
  const plan = planInForce(loadState(source.id));
  if (plan && source.id !== target.id && !options.yes) {
    const instead = 'To start a new run instead: `planguard plan resume -- COMMAND`.';
    console.error(plainLine(`Run ${target.id} (${target.agent}) is live in this workspace. ${instead}`));
    await confirm(plainLine(`Have it build ${nameOf(plan)}, from run ${source.id}?`));
  }
  const { approved } = await decideOn(target, 'resume', { from: source.id, digest: plan?.digest });
  console.log(plainLine(`Run ${target.id} is building ${nameOf(approved as ApprovedPlan)}.`));
}
