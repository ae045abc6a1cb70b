import { relative, resolve } from 'node:path';
import { counted } from '../audit/describe.ts';
import { appendRecord } from '../audit/writer.ts';
import { exclusively } from '../checkpoints/recover.ts';
import { auditEntryOf } from '../checkpoints/transaction.ts';
import { verifyBeforeApply } from '../plans/verify.ts';
import { isWithin } from '../policy/paths.ts';
import { performApply, planApply } from '../proposals/apply.ts';
import { type Commits, fetchCommits, packCommits } from '../proposals/commits.ts';
import { dropProposal, sweepProposals } from '../proposals/drop.ts';
import { type Proposal, readProposal } from '../proposals/proposal.ts';
import { Failure, ONLY_THE_USER } from '../runtime/failure.ts';
import { INSIDE_VARIABLE } from '../runtime/names.ts';
import { isLive, listRuns, type RunInfo } from '../runtime/runs.ts';
import { plainLine } from '../text/plain.ts';
import { confirm, printLines } from './confirm.ts';
import { askLine, chooseRun, pickRun } from './pick-run.ts';

interface Options {
  yes?: boolean;
  branch?: boolean;
  run?: string;
}

async function pickProposal(id: string | undefined): Promise<[RunInfo, Proposal]> {
  if (process.env[INSIDE_VARIABLE]) throw new Failure(ONLY_THE_USER);
  let run = await pickRun(id);
  if (id === undefined && !readProposal(run.id)) {
    const waiting = listRuns(run.workspace).filter((other) => readProposal(other.id));
    if (waiting.length > 0) run = await chooseRun(waiting, 'the latest run has no proposal, but earlier ones have');
  }
  const proposal = readProposal(run.id);
  if (proposal) return [run, proposal];
  throw new Failure(`run ${run.id} has no proposal waiting. Start one with \`planguard --propose -- COMMAND\`.`);
}

/** From the current folder, or from the top when that is outside the workspace. */
function inWorkspace(given: string, { workspace, copy }: Proposal): string {
  const isInside = isWithin(process.cwd(), workspace) || isWithin(process.cwd(), copy);
  const path = resolve(isInside ? '.' : workspace, given);
  const root = [copy, workspace].find((tree) => isWithin(path, tree));
  if (root) return relative(root, path);
  throw new Failure(`${plainLine(given)} is outside the workspace ${plainLine(workspace)}. Name a path in it.`);
}

async function wantsBranch({ branches }: Commits): Promise<boolean> {
  const names = plainLine(branches.map(([, branch]) => branch).join(', '));
  return !/^no?$/i.test((await askLine(`The proposal has commits. Keep them as ${names}? [Y/n] `)) ?? '');
}

export async function applyCommand(paths: string[], options: Options): Promise<void> {
  const [run, proposal] = await pickProposal(options.run);
  const chosen = paths.map((path) => inWorkspace(path, proposal));
  await verifyBeforeApply(run, (text) => process.stdout.write(text));
  const plan = planApply(run.id, proposal, chosen);
  let commits = options.branch && !plan.isPartial ? await packCommits(run.id, proposal) : undefined;
  printLines(plan.lines);
  if (!options.yes && plan.steps.length > 0) await confirm(`Apply this to ${plainLine(proposal.workspace)}?`);
  if (!options.yes && commits && !(await wantsBranch(commits))) commits = undefined;

  const summary =
    plan.steps.length > 0 ? `Applied ${counted(plan.steps.length, 'change')}.` : 'The proposal changes no files.';
  await exclusively(run.id, async () => {
    if (!readProposal(run.id))
      throw new Failure('the proposal was applied or discarded meanwhile. Nothing was changed.');
    if (plan.steps.length > 0) performApply(run.id, proposal, plan);
    appendRecord(run.id, auditEntryOf('apply', summary, plan.steps));
  });
  printLines([plan.steps.length > 0 ? `${summary} \`planguard rewind --run ${run.id}\` undoes this.` : summary]);
  if (commits) {
    await fetchCommits(proposal, commits);
    printLines(commits.branches.map(([, branch]) => `The proposal's commits are on the branch ${plainLine(branch)}.`));
  }
  if (plan.isPartial) printLines(['The rest of the proposal is still waiting.']);
  else if (isLive(run)) printLines(['The run goes on, and so does its proposal.']);
  else dropProposal(run.id, proposal);
}

export async function discardCommand(options: Options): Promise<void> {
  const [run, proposal] = await pickProposal(options.run);
  if (isLive(run)) throw new Failure(`run ${run.id} is still working on its proposal. End the run first.`);
  dropProposal(run.id, proposal);
  appendRecord(run.id, { kind: 'discard', reason: 'Discarded the proposal.' });
  sweepProposals();
  printLines([`Discarded the proposal of run ${run.id}.`]);
}
