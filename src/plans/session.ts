// The plan of a live run. It loads when a run first has to do with a plan.

import { watch } from 'chokidar';
import { agentOf } from '../agents/agent.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import type { PolicyChange, Run } from '../runtime/run.ts';
import { plainText } from '../text/plain.ts';
import { beginBuild, endBuild } from './build-output.ts';
import { type DecisionName, decide, type PayloadOf } from './decisions.ts';
import { refresh } from './drafts.ts';
import { planOfRun, promptOf, writeReviewFile } from './handover.ts';
import { holdsOpen } from './processes.ts';
import { progressOf } from './render.ts';
import { fullText, type Message, type PlanEnforcer, type RunPlan } from './run-plan.ts';
import { allFiles, type PlanState, planInForce, policyScope } from './store.ts';

/** How long a plan file must rest before it is read. */
const REST_MS = 150;
const MAX_FOLLOWED = 20;
const MAX_UNDELIVERED = 300_000;

export class Session {
  readonly run: Run;
  readonly runPlan: RunPlan;
  /** Called after each piece of work on the plan. */
  readonly observers: Set<() => void> = new Set();
  /** Tool calls that wait for the user's decision. */
  readonly waiters: Set<(message: Message) => void> = new Set();
  readonly ended: AbortController = new AbortController();
  #queue: Promise<unknown> = Promise.resolve();
  readonly #watcher = watch([], { ignoreInitial: true, followSymlinks: false, depth: 0 })
    .on('all', () => this.#readSoon())
    // Every decision reads the files anew, so a watch that fails costs only the early notice.
    .on('error', () => {});
  #timer: NodeJS.Timeout | undefined;
  #announced = 0;
  /** The mode whose arguments the agent was started with. */
  #launchMode: string;

  constructor(run: Run, launchMode: string) {
    this.run = run;
    this.#launchMode = launchMode;
    const live: PlanEnforcer = {
      get mode() {
        return run.policy.mode.base;
      },
      enforce: (mode, by) => this.#enforce(mode, by),
      checkFresh: () => this.#checkFresh(),
      deliver: (message, fresh) => this.#deliver(message, fresh),
    };
    this.runPlan = { ...planOfRun(run), live };
    run.events.on('mode', (mode) => this.#modeChanged(mode));
    this.#showStatus();
  }

  /** Work on the plan takes turns. Nothing in a turn may wait for the user's answer on the plan. */
  inTurn<Result>(work: (runPlan: RunPlan) => Result | Promise<Result>): Promise<Result> {
    const result = this.#queue.then(() => work(this.runPlan));
    this.#queue = result
      .catch(() => {})
      .then(() => {
        this.#showStatus();
        for (const observer of this.observers) observer();
      });
    return result;
  }

  decide<Name extends DecisionName>(name: Name, payload?: PayloadOf<Name>): Promise<PlanState> {
    return this.inTurn((runPlan) => decide(runPlan, name, payload));
  }

  /** The run wrote a plan file, which is now its plan. */
  written(path: string, writer: number): Promise<void> {
    return this.inTurn(({ state, save }) => {
      const known = state.written.find((file) => file.path === path);
      const others = state.written.filter((file) => file !== known);
      if (others.length >= MAX_FOLLOWED) this.#watcher.unwatch(others.shift()?.path ?? []);
      if (!known) this.#watcher.add(path);
      state.written = [...others, { ...known, path, at: Date.now(), writer }];
      save();
      this.#readSoon();
    });
  }

  /** What the agent has yet to hear, once. */
  takeUndelivered(): string | undefined {
    const { state } = this.runPlan;
    const text = state.undelivered;
    state.undelivered = undefined;
    return text;
  }

  async close(): Promise<void> {
    this.ended.abort();
    await this.#read();
    clearTimeout(this.#timer);
    await this.#watcher.close();
    await endBuild(this.runPlan.state);
  }

  #readSoon(): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#read(), REST_MS).unref();
  }

  #read(): Promise<void> {
    return this.inTurn(async (runPlan) => {
      const { written } = runPlan.state;
      const finished = written.filter(({ writer, path }) => writer !== undefined && !holdsOpen(writer, path));
      await refresh(runPlan);
      for (const file of finished) file.writer = undefined;
      if (written.some(({ writer }) => writer !== undefined)) this.#readSoon();
      if (finished.length > 0) runPlan.save();
    }).catch((error) => this.run.ui.notify(messageOf(error)));
  }

  #showStatus(): void {
    const { state } = this.runPlan;
    const approved = planInForce(state);
    const draft = state.draft?.status === 'waiting for review' ? state.draft : undefined;
    const progress = approved?.steps.length ? `steps ${progressOf(approved)}` : undefined;
    const waiting = draft && (draft.problem ? 'plan incomplete' : 'plan to review');
    this.run.ui.setStatus('plan', [progress, waiting].filter(Boolean).join(', ') || undefined);
    if (!draft || draft.version === this.#announced || this.ended.signal.aborted) return;
    this.#announced = draft.version;
    if (!draft.problem) return;
    state.undelivered ??= `planguard can't use the plan: ${draft.problem}`;
    writeReviewFile(this.run.folder, { event: 'incomplete', text: draft.problem });
  }

  async #enforce(mode: string | undefined, by: string): Promise<void> {
    const { run } = this;
    const must = (change: PolicyChange): void => {
      if (!change.applied) throw new Failure(change.reason);
    };
    const approved = planInForce(this.runPlan.state);
    const plan = approved && policyScope(approved, this.runPlan.state.root);
    const setScope = async () => must(await run.changePolicy(({ scope }) => ({ scope: { ...scope, plan } })));
    if (approved) {
      beginBuild(this.runPlan.state, allFiles(approved));
      await setScope();
    }
    if (mode && mode !== run.policy.mode.name) must(await run.setMode(mode, by));
    if (!plan) await setScope();
  }

  #checkFresh(): void {
    const agent = agentOf(this.run);
    if (agent.launchFor({ mode: 'build', prompt: 'plan' })) return;
    throw new Failure(`no profile says how to give ${agent.name} a first prompt. Approve without --fresh.`);
  }

  /** A user who flips to agent mode has answered a waiting review in another way. */
  #modeChanged(mode: string): void {
    if (this.run.policy.mode.base !== 'agent') return;
    const text = `The user switched planguard to ${mode} mode without approving a scope. Go ahead with the plan.`;
    for (const waiter of this.waiters) waiter({ event: 'mode-changed', text });
  }

  async #deliver(news: Message, fresh: boolean): Promise<void> {
    const { run } = this;
    const agent = agentOf(run);
    const earlier = this.takeUndelivered();
    const message = earlier && !fresh ? { ...news, text: `${earlier}\n${news.text}` } : news;
    writeReviewFile(run.folder, message);
    // Edits go along with the decision that follows them.
    if (news.event !== 'edited') {
      const mode = run.policy.mode.name;
      const restarts = fresh || (news.event !== 'rejected' && agent.argumentsDiffer(this.#launchMode, mode));
      if (restarts && (await agent.restart(run, { mode, prompt: promptOf(message, run.folder), resume: !fresh }))) {
        this.#launchMode = mode;
        return;
      }
      if (this.waiters.size > 0) return this.waiters.forEach((waiter) => void waiter(message));
      // With no profile to go by, only what the user wrote for the agent is typed to it.
      const isTyped = agent.profile ? agent.takesMessages : !agent.isShell && news.event === 'changes-requested';
      if (run.ui.hasScreen && isTyped) {
        // An unknown agent may take each line as a message of its own.
        const text = agent.profile ? fullText(message) : message.text.replace(/\s*\n\s*/g, ' ');
        return run.ui.sendToAgent(plainText(text));
      }
    }
    this.runPlan.state.undelivered = fullText(message).slice(-MAX_UNDELIVERED);
  }
}
