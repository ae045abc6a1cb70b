// A run's plan, with the ways to act on the run. The same review works on a live run and on one that has ended.
import { appendRecord } from '../audit/writer.ts';
import type { AuditEntry } from '../runtime/records.ts';
import { type Plan, type PlanState, saveState } from './store.ts';

/** The user's word to the agent. */
export interface Message {
  event:
    | 'approved'
    | 'changes-requested'
    | 'rejected'
    | 'edited'
    | 'incomplete'
    | 'verification-failed'
    | 'mode-changed';
  text: string;
  /** The plan to hand over with it. */
  plan?: Plan;
}

export interface RunPlan {
  readonly id: string;
  readonly state: PlanState;
  readonly live?: PlanEnforcer;
  log(entry: AuditEntry): void;
  save(): void;
}

export interface PlanEnforcer {
  readonly mode: string;
  /** Brings the policy in line with the state's approved plan, and enters a mode. Throws if that is refused. */
  enforce(mode: string | undefined, by: string): Promise<void>;
  /** Throws unless the agent can be started again with a prompt. */
  checkFresh(): void;
  deliver(message: Message, fresh: boolean): Promise<void>;
}

export function planOfEndedRun(id: string, state: PlanState): RunPlan {
  return { id, state, log: (entry) => appendRecord(id, entry), save: () => saveState(id, state) };
}

/** Saves the state, and logs what changed it. */
export function record(runPlan: RunPlan, plan: Plan, event: string, reason: string, detail: object = {}): void {
  runPlan.save();
  const { path, version, title, copy } = plan;
  runPlan.log({ kind: 'plan', path, reason, detail: { event, version, title, file: copy, ...detail } });
}

export function fullText({ text, plan }: Message): string {
  return plan ? `${text}\n\n${plan.text}` : text;
}

export async function tellAgent(runPlan: RunPlan, message: Message, fresh = false): Promise<void> {
  runPlan.state.news = message.text;
  await runPlan.live?.deliver(message, fresh);
  runPlan.save();
}

export function nameOf({ title, version }: Plan): string {
  return title ? `"${title}"` : `version ${version}`;
}
