import { relative, resolve } from 'node:path';
import { appendRecord } from '../audit/writer.ts';
import { type ApplyUser, applyProposal, closeProposal } from '../changes/apply.ts';
import { patchText } from '../checkpoints/patch-text.ts';
import { isWithin } from '../policy/paths.ts';
import { sweepProposals } from '../proposals/drop.ts';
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

export async function applyCommand(paths: string[], { yes, branch, merge, run: id }: Options): Promise<void> {
  const [run, proposal] = await pickProposal(id);
  const chosen = paths.map((path) => inWorkspace(path, proposal));
  const user: ApplyUser = {
    showVerification: (text) => void process.stdout.write(text),
    async confirm({ lines, patches, question }) {
      printLines(lines);
      const colour = process.stdout.isTTY && process.stdout.hasColors();
      for (const patch of patches) process.stdout.write(patchText(patch, colour));
      if (question && !yes) await confirm(question);
      return true;
    },
    wantsRefs: async (question) => yes || !/^no?$/i.test((await askLine(`${question} [Y/n] `)) ?? ''),
    tell: printLines,
  };
  await applyProposal(run, proposal, { chosen, branch, merge }, user);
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
