// What a run knows of its plan. It lies in the run's folder, where nothing in the run can write.

import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { escapeGlob, expandBraces } from '../policy/globs.ts';
import { fixedPartOf } from '../policy/rule-paths.ts';
import type { Scope } from '../policy/types.ts';
import { codeOf, Failure } from '../runtime/failure.ts';
import { realPlace } from '../runtime/real-place.ts';
import type { RunOptions } from '../runtime/run.ts';
import { runFolder, saveFile } from '../runtime/runs.ts';
import type { Step } from './reader/steps.ts';
import { globText, type Roots } from './scope.ts';

/** One version of a plan, with all that the user is shown of it. */
export interface Plan {
  version: number;
  /** Its file; absent for a plan that was handed over as text where no file may be written. */
  path?: string;
  /** Its copy, relative to the run's folder. */
  copy: string;
  title: string;
  text: string;
  steps: Step[];
  /** Globs relative to the workspace, and those that the plan rules out. */
  files: string[];
  except: string[];
  leftOut: string[];
  commands: string[];
  /** Why it can't be approved. */
  problem?: string;
  /** Stands for the text and the scope. An approval names it. */
  digest: string;
}

export interface Draft extends Plan {
  status: 'waiting for review' | 'changes requested' | 'rejected';
}

export interface ApprovedPlan extends Plan {
  /** What git ignored at approval, relative to the workspace. */
  output: NonNullable<Scope['plan']>['output'];
  /** What the user added to `files` since. */
  widened: string[];
  verification?: 'passed' | 'failed';
  /** In a gated run a failed verification ends the approval. */
  suspended?: boolean;
}

export interface PlanFile {
  path: string;
  /** When the run last wrote it, and the process that may not have finished. */
  at: number;
  writer?: number;
  /** Of the content that was last taken in. */
  digest?: string;
}

export interface PlanState extends Roots {
  v: 1;
  /** How the run was started. A command line that holds a secret is not kept. */
  options: RunOptions;
  cwd: string;
  /** The plan files that the run wrote, the latest last. */
  written: PlanFile[];
  /** The version that is not approved, if the latest isn't. */
  draft?: Draft;
  approved?: ApprovedPlan;
  /** After a failed verification in a gated run: what the next plan may change. */
  ceiling?: string[];
  /** The digest of what `plan show` printed last. */
  shown?: string;
  versions: number;
  copies: number;
  /** The user's latest word to the agent, and what of it the agent has not been given. */
  news?: string;
  undelivered?: string;
}

function storeFolder(runId: string): string {
  const folder = join(runFolder(runId), 'plans');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return folder;
}

/** Undefined for a run that has had nothing to do with a plan. */
export function loadState(runId: string): PlanState | undefined {
  const file = join(runFolder(runId), 'plans/state.json');
  let state: PlanState;
  try {
    state = JSON.parse(readFileSync(file, 'utf8'));
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw new Failure(`can't read ${file} (${codeOf(error) ?? 'it is damaged'}). The plans' text lies beside it.`);
  }
  if (state.v !== 1) throw new Failure(`a newer planguard wrote the plan of run ${runId}. Upgrade planguard.`);
  return state;
}

export function saveState(runId: string, state: PlanState): void {
  saveFile(join(storeFolder(runId), 'state.json'), `${JSON.stringify(state)}\n`);
}

/** Adds a file to the record, numbered in order. Returns its name relative to the run's folder. */
export function keepCopy(runId: string, state: PlanState, name: string, text: string): string {
  const numbered = `${String(++state.copies).padStart(3, '0')}-${name}`;
  saveFile(join(storeFolder(runId), numbered), text);
  return `plans/${numbered}`;
}

/** The approved plan, unless its approval has ended. */
export function planInForce(state: PlanState | undefined): ApprovedPlan | undefined {
  return state?.approved?.suspended ? undefined : state?.approved;
}

export function allFiles(plan: ApprovedPlan): string[] {
  return [...plan.files, ...plan.widened];
}

/** A write names a real path, so what is ruled out under a link's name is ruled out behind the link too. */
function withRealPlace(glob: string): string[] {
  return expandBraces(glob).flatMap((one) => {
    const fixed = fixedPartOf(one);
    const real = realPlace(fixed, true);
    return real === fixed
      ? [one]
      : [one, [escapeGlob(real), ...one.split('/').slice(fixed.split('/').length)].join('/')];
  });
}

export function policyScope(plan: ApprovedPlan, root: string): NonNullable<Scope['plan']> {
  const absolute = (glob: string): string => `${escapeGlob(root)}/${glob}`;
  const output = plan.output.map(({ glob, ignored }) => ({ glob: absolute(glob), ignored }));
  return { files: allFiles(plan).map(absolute), except: plan.except.map(absolute).flatMap(withRealPlace), output };
}

export function statusOf(plan: Draft | ApprovedPlan): string {
  if ('status' in plan) return plan.problem && plan.status === 'waiting for review' ? 'incomplete' : plan.status;
  if (plan.suspended) return 'verification failed';
  return plan.verification ? `approved, verification ${plan.verification}` : 'approved';
}

export interface PlanSummary {
  title: string;
  text: string;
  path?: string;
  status: string;
  files: string[];
  steps: Step[];
}

/** The plan that a run is building, else its latest draft. */
export function currentPlan(runId: string): PlanSummary | undefined {
  const state = loadState(runId);
  const plan = planInForce(state) ?? state?.draft ?? state?.approved;
  if (!plan) return undefined;
  const { title, text, path, steps } = plan;
  const files = ('widened' in plan ? allFiles(plan) : plan.files).map(globText);
  return { title, text, path, status: statusOf(plan), files, steps };
}
