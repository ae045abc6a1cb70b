// The run as features see it: the policy in force, the log, and the handlers that they register.

import { EventEmitter } from 'node:events';
import type { AuditLog } from '../audit/writer.ts';
import type { PromptAnswer, PromptQuestion } from '../broker/protocol.ts';
import type { PolicyInput } from '../policy/input.ts';
import { describeMode } from '../policy/modes.ts';
import { createPolicy } from '../policy/policy.ts';
import type { Policy, Request, Verdict } from '../policy/types.ts';
import { entryOf, subjectOf } from '../runtime/describe.ts';
import { Failure } from '../runtime/failure.ts';
import type {
  BrokerAsks,
  BrokerServices,
  ControlRequests,
  Handler,
  InsideCaller,
  InsideHandler,
  InsideRequests,
  PluginConfigs,
  ResultOf,
  Sent,
  WireHandler,
} from '../runtime/protocol.ts';
import type { AuditEntry } from '../runtime/records.ts';
import type { Launch, PolicyChange, Run, RunEvents, RunOptions } from '../runtime/run.ts';
import type { Ui } from '../runtime/ui.ts';
import type { BrokerThread } from './broker-thread.ts';
import { type FindLogs, Paused } from './paused.ts';
import { askForHook, askUser, type Remember } from './questions.ts';
import { crossBarrier, type WhenAgentHolds } from './transitions.ts';

export interface RunParts {
  id: string;
  folder: string;
  workspace: string;
  options: RunOptions;
  ui: Ui;
  launch: Launch;
  policyInput: PolicyInput;
  auditLog: AuditLog;
  broker: BrokerThread;
  restart(launch: Launch): Promise<void>;
  remember: Remember;
  findLogs: FindLogs;
}

/** Why a mode would be of no use with this input. */
export function modeFault(input: PolicyInput, mode: string): string | undefined {
  const { base } = describeMode(input.rules, mode);
  if (base === 'build' && !input.scope.plan)
    return 'build mode needs an approved plan. Approve one with `planguard plan approve`, or use agent mode';
  if (base === 'edit' && input.scope.only.length === 0)
    return 'edit mode needs files to edit. Start the run with --only PATH';
  return undefined;
}

export class LiveRun implements Run {
  readonly id: string;
  readonly folder: string;
  readonly workspace: string;
  readonly options: RunOptions;
  readonly ui: Ui;
  readonly launch: Launch;
  readonly restart: (launch: Launch) => Promise<void>;
  readonly pluginConfig: Partial<PluginConfigs> = {};
  readonly events = new EventEmitter<RunEvents>().setMaxListeners(0);
  readonly controlHandlers = new Map<string, WireHandler>();
  readonly insideHandlers = new Map<string, WireHandler>();
  policyInput: PolicyInput;
  interceptReads = false;
  readonly paused: Paused;
  private readonly parts: RunParts;
  private readonly guards: Parameters<Run['guardModeChange']>[0][] = [];
  private readonly interceptors: Parameters<Run['interceptPrompt']>[0][] = [];
  private readonly states = new Map<() => unknown, unknown>();
  private builtPolicy: Policy | undefined;
  private changes: Promise<unknown> = Promise.resolve();
  private flips: Promise<unknown> = Promise.resolve();

  constructor(parts: RunParts) {
    this.parts = parts;
    this.id = parts.id;
    this.folder = parts.folder;
    this.workspace = parts.workspace;
    this.options = parts.options;
    this.ui = parts.ui;
    this.launch = parts.launch;
    this.policyInput = parts.policyInput;
    this.restart = parts.restart;
    this.paused = new Paused(this, parts.findLogs);
    parts.broker.onReport = ({ entries, refusals }) => {
      for (const entry of entries) this.log(entry);
      for (const refusal of refusals) this.events.emit('refusal', refusal);
    };
    this.onBroker('prompt', (question, withdrawn) => this.prompt(question, withdrawn));
  }

  get policy(): Policy {
    this.builtPolicy ??= createPolicy(this.policyInput);
    return this.builtPolicy;
  }

  log(entry: AuditEntry): void {
    this.parts.auditLog.write(entry, entry.mode ?? this.policyInput.mode);
  }

  stateOf<State>(create: () => State): State {
    if (!this.states.has(create)) this.states.set(create, create());
    return this.states.get(create) as State;
  }

  private async apply(patch: Partial<PolicyInput>, by: string, whenAgentHolds: WhenAgentHolds): Promise<PolicyChange> {
    const result = await crossBarrier(this.parts.broker, this.ui, patch, whenAgentHolds);
    if (!result.applied) return result;
    const from = this.policyInput.mode;
    this.policyInput = { ...this.policyInput, ...patch };
    this.builtPolicy = undefined;
    const to = this.policyInput.mode;
    if (to !== from) this.log({ kind: 'mode', decision: 'allow', detail: { from, to, by } });
    this.paused.note(result.paused, by);
    this.events.emit('policy');
    if (to !== from) this.events.emit('mode', to, from);
    return result;
  }

  changePolicy(
    change: (current: PolicyInput) => Partial<PolicyInput>,
    by = 'planguard',
    whenAgentHolds: WhenAgentHolds = 'ask',
  ): Promise<PolicyChange> {
    return this.inTurn(() => this.apply(change(this.policyInput), by, whenAgentHolds));
  }

  private inTurn<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    const result = this.changes.then(work);
    this.changes = result.catch(() => {});
    return result;
  }

  async setMode(mode: string, by: string, whenAgentHolds?: WhenAgentHolds): Promise<PolicyChange> {
    if (['hotkey', 'panel', 'command', 'editor'].includes(by)) {
      for (const guard of this.guards) {
        const reason = await guard(mode, by);
        if (reason !== undefined) return { applied: false, reason };
      }
    }
    const reason = modeFault(this.policyInput, mode);
    return reason === undefined ? this.changePolicy(() => ({ mode }), by, whenAgentHolds) : { applied: false, reason };
  }

  async tightenTo(mode: string, by: string): Promise<PolicyChange | undefined> {
    const { onlyTightens } = await import('../policy/tightening.ts');
    // In its turn, as a change that is under way may make the mode the looser one.
    return this.inTurn(() => (onlyTightens(this.policyInput, mode) ? this.apply({ mode }, by, 'ask') : undefined));
  }

  flipTarget(): string {
    const { rules, mode, scope } = this.policyInput;
    const { base } = describeMode(rules, mode);
    if (base !== 'plan' && base !== 'ask') return 'plan';
    if (scope.plan || this.options.gated) return 'build';
    return scope.only.length > 0 ? 'edit' : 'agent';
  }

  /** One after the other, so that two quick presses flip there and back. */
  flip(): Promise<void> {
    const flipped = this.flips.then(async () => {
      const result = await this.setMode(this.flipTarget(), 'hotkey');
      if (!result.applied && result.reason) this.ui.notify(`still in ${this.policyInput.mode} mode: ${result.reason}`);
    });
    this.flips = flipped.catch(() => {});
    return flipped;
  }

  private async prompt(question: PromptQuestion, withdrawn?: AbortSignal): Promise<PromptAnswer> {
    if (question.verdict.hook) return askForHook(this, question, question.verdict.hook, this.parts.remember, withdrawn);
    for (const intercept of this.interceptors) {
      const answer = intercept(question.request, question.verdict, question.pid, withdrawn);
      if (answer)
        return { allow: await answer, reason: this.ui.interactive ? undefined : 'there is no terminal to ask on' };
    }
    return askUser(this, question, this.parts.remember, withdrawn);
  }

  async authorize(
    request: Request,
    withdrawn?: AbortSignal,
    caller?: { pid: number; argv: string[] },
  ): Promise<Verdict> {
    let verdict = this.policy.judge(request);
    if (verdict.decision === 'prompt') {
      const { allow, reason = 'the user said no' } = await this.prompt(
        { request, verdict, pid: 0, argv: [], ...caller },
        withdrawn,
      );
      verdict = allow
        ? { decision: 'allow', source: 'answer', rule: 'prompt', reason: 'the user allowed it' }
        : { ...verdict, decision: 'deny', reason: `${verdict.reason}, and ${reason}` };
    }
    const entry = { ...entryOf(request, verdict), ...caller };
    // The agent talks to its model all the time.
    if (request.kind === 'network' && request.role !== 'command' && verdict.decision === 'allow') entry.quiet = true;
    this.log(entry);
    if (verdict.decision === 'deny' && !verdict.quiet) {
      this.events.emit('refusal', {
        entry,
        request,
        verdict,
        subject: subjectOf(request, this.policyInput.places.workspace),
      });
    }
    return verdict;
  }

  guardModeChange(guard: Parameters<Run['guardModeChange']>[0]): void {
    this.guards.push(guard);
  }

  interceptPrompt(prompt: Parameters<Run['interceptPrompt']>[0]): void {
    this.interceptors.push(prompt);
  }

  onControl<Name extends keyof ControlRequests>(name: Name, handler: Handler<ControlRequests[Name]>): void {
    this.controlHandlers.set(name, handler as WireHandler);
  }

  onInside<Name extends keyof InsideRequests>(name: Name, handler: InsideHandler<InsideRequests[Name]>): void {
    this.insideHandlers.set(name, (payload, closed) => handler(Object(payload), closed));
  }

  insideCaller(closed: AbortSignal): InsideCaller {
    return async <Name extends keyof InsideRequests>(
      name: Name,
      ...[payload, withdrawn]: Sent<InsideRequests[Name], [AbortSignal]>
    ): Promise<ResultOf<InsideRequests[Name]>> => {
      const handler = this.insideHandlers.get(name);
      if (!handler) throw new Failure('this run does not take that request.');
      return (await handler(payload, withdrawn ?? closed)) as ResultOf<InsideRequests[Name]>;
    };
  }

  onBroker<Name extends keyof BrokerAsks>(name: Name, handler: Handler<BrokerAsks[Name]>): void {
    this.parts.broker.handlers.set(name, handler as WireHandler);
  }

  callBroker<Name extends keyof BrokerServices>(
    name: Name,
    ...sent: Sent<BrokerServices[Name]>
  ): Promise<ResultOf<BrokerServices[Name]>> {
    return this.parts.broker.call(name, ...sent);
  }

  async holdChanges<Result>(work: () => Promise<Result>): Promise<Result> {
    await this.callBroker('hold', 1);
    try {
      return await work();
    } finally {
      await this.callBroker('hold', -1);
    }
  }
}
