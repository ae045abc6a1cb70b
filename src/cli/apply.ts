import { relative, resolve } from 'node:path';
import { counted } from '../audit/describe.ts';
import { appendRecord } from '../audit/writer.ts';
import { gitFolderOf } from '../checkpoints/coverage.ts';
import { patchesOf } from '../checkpoints/patch.ts';
import { patchText } from '../checkpoints/patch-text.ts';
import { exclusively } from '../checkpoints/recover.ts';
import { auditEntryOf } from '../checkpoints/transaction.ts';
import { loadState } from '../plans/store.ts';
import { verifyBeforeApply } from '../plans/verify.ts';
import { isWithin } from '../policy/paths.ts';
import { type ApplyPlan, performApply, planApply } from '../proposals/apply.ts';
import { type Commits, findHistory, importCommits, nameOfRef } from '../proposals/commits.ts';
import { dropProposal, sweepProposals } from '../proposals/drop.ts';
import { findLeftovers, keepLeftovers } from '../proposals/leftovers.ts';
import { type Proposal, readProposal } from '../proposals/proposal.ts';
import { takenTest } from '../proposals/scan.ts';
import { Failure, ONLY_THE_USER } from '../runtime/failure.ts';
import { INSIDE_VARIABLE } from '../runtime/names.ts';
import { isLive, listRuns, type RunInfo } from '../runtime/runs.ts';
import { plainLine } from '../text/plain.ts';
import { confirm, printLines } from './confirm.ts';
import { askLine, chooseRun, pickRun } from './pick-run.ts';

const BEFORE_MERGE = "the proposal's version before the merge";

interface Options {
  yes?: boolean;
  branch?: boolean;
  merge?: boolean;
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

async function wantsRefs(commits: Commits[]): Promise<boolean> {
  const names = commits.flatMap(({ refs, repository }) => refs.map((ref) => nameOfRef(ref, repository)));
  return !/^no?$/i.test((await askLine(`The proposal has commits. Keep them as ${names.join(', ')}? [Y/n] `)) ?? '');
}

function showPlan({ lines, merges }: ApplyPlan): void {
  printLines(lines);
  if (merges.length > 0) printLines(['Merged with your edits, the proposal makes these changes to your files:']);
  const colour = process.stdout.isTTY && process.stdout.hasColors();
  for (const patch of patchesOf(merges)) process.stdout.write(patchText(patch, colour));
}

function listRefs({ refs, repository }: Commits): string[] {
  const LEADS = {
    branch: "The proposal's commits are on the branch",
    stash: 'A stash is on the branch',
    tag: 'Added the tag',
  };
  return refs.map((ref) => `${LEADS[ref.kind]} ${nameOfRef(ref, repository)}.`);
}

/** Returns the paths that it kept because they never came over. */
function closeProposal(runId: string, proposal: Proposal, hasHistory: boolean, cause: string): Promise<string[]> {
  return exclusively(runId, () => {
    if (!readProposal(runId)) return [];
    const paths = findLeftovers(runId, proposal, hasHistory);
    const wasTaken = takenTest(runId, proposal);
    const causes = new Map(paths.map((path) => [path, wasTaken(path) ? BEFORE_MERGE : cause]));
    keepLeftovers(runId, proposal, causes);
    dropProposal(runId, proposal);
    return paths.filter((path) => causes.get(path) === cause);
  });
}

export async function applyCommand(paths: string[], options: Options): Promise<void> {
  const [run, proposal] = await pickProposal(options.run);
  const chosen = paths.map((path) => inWorkspace(path, proposal));
  await verifyBeforeApply(run, (text) => process.stdout.write(text));
  // The gates have verified the proposal, and no merge of it.
  const plan = planApply(run.id, proposal, chosen, Boolean(options.merge) && !loadState(run.id)?.options.gated);
  const takesHistory = options.branch && !plan.isPartial;
  const { commits = [], stranded = [] } = takesHistory ? await findHistory(run.id, proposal, plan.dotGits) : {};
  showPlan(plan);
  if (!options.yes && plan.steps.length > 0) await confirm(`Apply this to ${plainLine(proposal.workspace)}?`);
  const takesRefs = takesHistory && (options.yes || commits.length === 0 || (await wantsRefs(commits)));

  const summary =
    plan.steps.length > 0 ? `Applied ${counted(plan.steps.length, 'change')}.` : 'The proposal changes no files.';
  await exclusively(run.id, async () => {
    if (!readProposal(run.id))
      throw new Failure('the proposal was applied or discarded meanwhile. Nothing was changed.');
    if (plan.steps.length > 0) performApply(run.id, proposal, plan, plan.isPartial || isLive(run));
    appendRecord(run.id, auditEntryOf('apply', summary, plan.steps));
  });
  printLines([plan.steps.length > 0 ? `${summary} \`planguard rewind --run ${run.id}\` undoes this.` : summary]);
  for (const one of takesRefs ? commits : []) {
    await importCommits(proposal, one);
    printLines(listRefs(one));
  }
  if (plan.isPartial) printLines(['The rest of the proposal is still waiting.']);
  else if (isLive(run)) printLines(['The run goes on, and so does its proposal.']);
  else if (stranded.length > 0) {
    printLines([
      `The copy stays at ${plainLine(proposal.copy)}, as the workspace has no repository for the commits in ${plainLine(stranded.join(', '))}.`,
      'Make one there with `git init` and apply again, or go without them: `planguard discard`.',
    ]);
  } else {
    const kept = await closeProposal(run.id, proposal, Boolean(takesRefs), 'left out by apply');
    if (kept.some((path) => !takesRefs || (!gitFolderOf(path) && !plan.versions.has(path))))
      printLines(['What did not come over is kept: see `planguard kept`.']);
  }
}

export async function discardCommand(options: Options): Promise<void> {
  const [run, proposal] = await pickProposal(options.run);
  if (isLive(run)) throw new Failure(`run ${run.id} is still working on its proposal. End the run first.`);
  const kept = await closeProposal(run.id, proposal, false, 'discarded');
  appendRecord(run.id, { kind: 'discard', reason: 'Discarded the proposal.' });
  sweepProposals();
  const note = kept.length > 0 ? ' `planguard kept` has its changes for as long as the run is kept.' : '';
  printLines([`Discarded the proposal of run ${run.id}.${note}`]);
}
