// Runs an approved plan's verification commands, each in a side run that may write what the plan may.

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { stripVTControlCharacters } from 'node:util';
import { environmentFor } from '../proposals/launch.ts';
import { readProposal } from '../proposals/proposal.ts';
import { Failure } from '../runtime/failure.ts';
import { runGuarded } from '../runtime/guarded.ts';
import type { RunInfo } from '../runtime/runs.ts';
import { plainText } from '../text/plain.ts';
import { beginBuild, endBuild } from './build-output.ts';
import { decideOn } from './decide-on.ts';
import type { Verification } from './decisions.ts';
import { allFiles, loadState, type PlanState, policyScope } from './store.ts';

const MAX_MINUTES = 60;
const KEPT_OUTPUT = 1024 * 1024;
const TIMED_OUT = 124;

type Print = (text: string) => void;

/** Stops at the first command that fails. */
export async function runVerification(
  id: string,
  state: PlanState,
  print: Print,
  stop?: AbortSignal,
): Promise<Verification> {
  const plan = state.approved;
  if (!plan) throw new Failure(`run ${id} has no approved plan. Approve one with \`planguard plan approve\`.`);
  if (plan.commands.length === 0) {
    throw new Failure('the approved plan has no verification commands. Add a "Verification" section, and approve it.');
  }
  const proposal = readProposal(id);
  const isWorktree = state.options.worktree !== undefined && existsSync(state.root);
  const workspace = proposal?.copy ?? (isWorktree ? state.root : state.workspace);
  const inherited = process.env as Record<string, string>;
  const env = proposal && environmentFor(proposal, inherited);
  const limits = {
    scope: { only: [], plan: policyScope(plan, workspace) },
    original: state.workspace,
    readOnlyTrees: proposal && [state.workspace],
  };
  const flags = state.options.rules.flatMap((file) => ['--rules', resolve(state.cwd, file)]);
  const result: Verification = { digest: plan.digest, commands: [], output: '' };
  const add = (raw: string): void => {
    const text = plainText(stripVTControlCharacters(raw).replace(/\r\n?/g, '\n'));
    result.output += text;
    if (result.output.length > 2 * KEPT_OUTPUT) result.output = result.output.slice(-KEPT_OUTPUT);
    print(text);
  };
  const roots = { root: workspace, workspace: state.workspace };
  const isNewBuild = beginBuild(roots, allFiles(plan));
  for (const command of plan.commands) {
    add(`$ ${command}\n`);
    const decoders = { stdout: new StringDecoder(), stderr: new StringDecoder() };
    const onOutput = (chunk: Buffer, stream: 'stdout' | 'stderr') => add(decoders[stream].write(chunk));
    const timeout = AbortSignal.timeout(MAX_MINUTES * 60_000);
    const signal = stop ? AbortSignal.any([stop, timeout]) : timeout;
    const options = { workspace, mode: 'build', limits, flags, env, signal, onOutput };
    const { status } = await runGuarded(['bash', '-ec', command], options).catch((error) => {
      if (!timeout.aborted) throw error;
      add(`planguard: stopped after ${MAX_MINUTES} minutes\n`);
      return { status: TIMED_OUT };
    });
    result.commands.push({ command, status });
    if (status !== 0) break;
  }
  if (isNewBuild) await endBuild(roots);
  return result;
}

/** Verifies and records. Returns why it failed, if it did. */
export async function verifyRun(run: RunInfo, print: Print): Promise<string | undefined> {
  const result = await runVerification(run.id, await decideOn(run, 'look'), print);
  const { approved } = await decideOn(run, 'verified', result);
  const failed = result.commands.find(({ status }) => status !== 0);
  const next = approved?.suspended ? ' The approval has ended: review the next plan with `planguard plan show`.' : '';
  return failed && `verification failed: \`${plainText(failed.command)}\` exited with ${failed.status}.${next}`;
}

/** The last gate: a gated run's proposal is applied only if its approved verification passes now. */
export async function verifyBeforeApply(run: RunInfo, print: Print): Promise<void> {
  const state = loadState(run.id);
  if (!state?.options.gated) return;
  if (state.approved?.commands.length === 0) return print('The plan has no verification commands.\n');
  const failure = await verifyRun(run, print);
  if (failure) throw new Failure(`${failure} Nothing was applied.`, 1);
}
