import { counted } from '../audit/describe.ts';
import { appendRecord } from '../audit/writer.ts';
import { gitFolderOf } from '../checkpoints/coverage.ts';
import { type FilePatch, patchesOf } from '../checkpoints/patch.ts';
import { exclusively } from '../checkpoints/recover.ts';
import { auditEntryOf } from '../checkpoints/transaction.ts';
import { loadState } from '../plans/store.ts';
import { verifyBeforeApply } from '../plans/verify.ts';
import { performApply, planApply } from '../proposals/apply.ts';
import { type Commits, findHistory, importCommits, nameOfRef } from '../proposals/commits.ts';
import { dropProposal } from '../proposals/drop.ts';
import { findLeftovers, keepLeftovers } from '../proposals/leftovers.ts';
import { type Proposal, readProposal } from '../proposals/proposal.ts';
import { takenTest } from '../proposals/scan.ts';
import { Failure } from '../runtime/failure.ts';
import { isLive, type RunInfo } from '../runtime/runs.ts';
import { plainLine } from '../text/plain.ts';

const BEFORE_MERGE = "the proposal's version before the merge";

export interface ApplyRequest {
  /** Relative to the workspace; none for all. */
  chosen: string[];
  branch?: boolean;
  merge?: boolean;
}

/** Whoever decides: at a command's terminal, or in the panel. */
export interface ApplyUser {
  showVerification(text: string): void;
  /** Shows the changes, and the merges as patches. There is no question when no file would change. */
  confirm(changes: { lines: string[]; patches: FilePatch[]; question?: string }): Promise<boolean>;
  wantsRefs(question: string): Promise<boolean>;
  tell(lines: string[]): void;
}

function refsQuestion(commits: Commits[]): string {
  const names = commits.flatMap(({ refs, repository }) => refs.map((ref) => nameOfRef(ref, repository)));
  return `The proposal has commits. Keep them as ${names.join(', ')}?`;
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
export function closeProposal(
  runId: string,
  proposal: Proposal,
  hasHistory: boolean,
  cause: string,
): Promise<string[]> {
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

export async function applyProposal(
  run: RunInfo,
  proposal: Proposal,
  options: ApplyRequest,
  user: ApplyUser,
): Promise<void> {
  await verifyBeforeApply(run, user.showVerification);
  // The gates have verified the proposal, and no merge of it.
  const plan = planApply(run.id, proposal, options.chosen, Boolean(options.merge) && !loadState(run.id)?.options.gated);
  const takesHistory = options.branch && !plan.isPartial;
  const { commits = [], stranded = [] } = takesHistory ? await findHistory(run.id, proposal, plan.dotGits) : {};
  const merges =
    plan.merges.length > 0 ? ['Merged with your edits, the proposal makes these changes to your files:'] : [];
  const question = plan.steps.length > 0 ? `Apply this to ${plainLine(proposal.workspace)}?` : undefined;
  if (!(await user.confirm({ lines: [...plan.lines, ...merges], patches: [...patchesOf(plan.merges)], question })))
    return;
  const takesRefs = takesHistory && (commits.length === 0 || (await user.wantsRefs(refsQuestion(commits))));

  const summary =
    plan.steps.length > 0 ? `Applied ${counted(plan.steps.length, 'change')}.` : 'The proposal changes no files.';
  await exclusively(run.id, async () => {
    if (!readProposal(run.id))
      throw new Failure('the proposal was applied or discarded meanwhile. Nothing was changed.');
    if (plan.steps.length > 0) performApply(run.id, proposal, plan, plan.isPartial || isLive(run));
    appendRecord(run.id, auditEntryOf('apply', summary, plan.steps));
  });
  user.tell([plan.steps.length > 0 ? `${summary} \`planguard rewind --run ${run.id}\` undoes this.` : summary]);
  for (const one of takesRefs ? commits : []) {
    await importCommits(proposal, one);
    user.tell(listRefs(one));
  }
  if (plan.isPartial) user.tell(['The rest of the proposal is still waiting.']);
  else if (isLive(run)) user.tell(['The run goes on, and so does its proposal.']);
  else if (stranded.length > 0) {
    user.tell([
      `The copy stays at ${plainLine(proposal.copy)}, as the workspace has no repository for the commits in ${plainLine(stranded.join(', '))}.`,
      'Make one there with `git init` and apply again, or go without them: `planguard discard`.',
    ]);
  } else {
    const kept = await closeProposal(run.id, proposal, Boolean(takesRefs), 'left out by apply');
    if (kept.some((path) => !takesRefs || (!gitFolderOf(path) && !plan.versions.has(path))))
      user.tell(['What did not come over is kept: see `planguard kept`.']);
  }
}
