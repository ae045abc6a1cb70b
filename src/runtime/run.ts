// A run as its features see it. The supervisor implements this; a feature imports nothing from the supervisor.

import type { EventEmitter } from 'node:events';
import type { PolicyInput } from '../policy/input.ts';
import type { Policy, Request, Verdict } from '../policy/types.ts';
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
} from './protocol.ts';
import type { AuditEntry } from './records.ts';
import type { Ui } from './ui.ts';

/** The command line of a run. */
export interface RunOptions {
  command: string[];
  mode?: string;
  rules: string[];
  profile?: string;
  workspace?: string;
  statusLine: boolean;
  only: string[];
  propose: boolean;
  worktree?: string;
  gated: boolean;
  /** With no terminal, a question waits for `planguard answer`. */
  wait?: boolean;
  failOnBlocked?: boolean;
  /** Started by `runGuarded`: its folder is removed at exit, and it needs no checkpoints, plans or tools. */
  side: boolean;
  /** The run whose plan this one carries on. */
  resume?: string;
}

export interface Launch {
  argv: string[];
  env: Record<string, string>;
  cwd: string;
}

export interface Refusal {
  entry: AuditEntry;
  /** Absent for what is refused in every mode, such as a mount. */
  request?: Request;
  verdict: Verdict;
  /** One line for people, safe to print: "write src/app.js". */
  subject: string;
}

export interface RunEvents {
  /** A mode is now in force. */
  mode: [mode: string, previous: string];
  /** Any part of the policy changed. */
  policy: [];
  /** Not sent for quiet refusals. */
  refusal: [refusal: Refusal];
  /** The user sent the agent a message. It may be reported by both the terminal and a hook. */
  userPrompt: [text?: string];
  /** Under an editor: the agent has finished its answer. */
  turnEnd: [];
}

/** A refused change leaves the old policy in force. */
export type PolicyChange =
  | { applied: true; paused: { pid: number; name: string; holds: string }[] }
  | { applied: false; reason: string; canPauseAgent?: boolean };

/** What exists from before the agent starts. */
export interface RunSetup {
  readonly id: string;
  /** The run's folder in the state folder, which nothing in the run can write. */
  readonly folder: string;
  /** The workspace as the user knows it. `policyInput.places.workspace` differs for a proposal or a worktree. */
  readonly workspace: string;
  readonly options: RunOptions;
  readonly ui: Ui;
  /** `prepare` may change the launch and the policy's input in place. Later, use `restart` and `changePolicy`. */
  readonly launch: Launch;
  readonly policyInput: PolicyInput;
  /** Plain data for the broker's plugins, by plugin name. Read once, after every `prepare`. */
  readonly pluginConfig: Partial<PluginConfigs>;
  /** Set in `prepare` to have the broker see opens for reading too. It slows them. */
  interceptReads: boolean;
  log(entry: AuditEntry): void;
  /** What a feature keeps for this run. `create` makes it at first use, and is the key to it from then on. */
  stateOf<State>(create: () => State): State;
}

export interface Run extends RunSetup {
  readonly events: EventEmitter<RunEvents>;
  readonly policy: Policy;
  /** Resolves once the new policy is in force and nothing can write through what it held before. Changes queue. */
  changePolicy(change: (current: PolicyInput) => Partial<PolicyInput>): Promise<PolicyChange>;
  /** `by` goes to the log: "hotkey", "panel", "command", "editor", "plan approval". */
  setMode(mode: string, by: string): Promise<PolicyChange>;
  /** The same for a request from inside the run. Undefined, with no change, unless that mode allows strictly less. */
  tightenTo(mode: string, by: string): Promise<PolicyChange | undefined>;
  /** The mode that the hotkey leads to. */
  flipTarget(): string;
  /** What the hotkey does. */
  flip(): Promise<void>;
  /** Called before the user enters a mode by hotkey, panel, command or editor. A returned reason stops the change. */
  guardModeChange(guard: (mode: string, by: string) => Promise<string | undefined> | string | undefined): void;
  /** Judges a request made outside the broker (an MCP call), prompts if need be, logs it, and reports a refusal. */
  authorize(request: Request, withdrawn?: AbortSignal, caller?: { pid: number; argv: string[] }): Promise<Verdict>;
  /** Replaces the standard prompt for some requests. Returning undefined passes; else it says whether to allow. */
  interceptPrompt(
    prompt: (request: Request, verdict: Verdict, pid: number, withdrawn?: AbortSignal) => Promise<boolean> | undefined,
  ): void;
  /** Serves a request from the user's other terminals (see `callRun`). Nothing inside a run can send one. */
  onControl<Name extends keyof ControlRequests>(name: Name, handler: Handler<ControlRequests[Name]>): void;
  /** Serves a request from inside the run (see `callFromInside`). Anything there can send it: it only ever asks. */
  onInside<Name extends keyof InsideRequests>(name: Name, handler: InsideHandler<InsideRequests[Name]>): void;
  /** Passes on a request that came from inside the run by another way than its socket, and lasts until `closed`. */
  insideCaller(closed: AbortSignal): InsideCaller;
  /** Serves a broker plugin's `host.ask` and `host.tell`. */
  onBroker<Name extends keyof BrokerAsks>(name: Name, handler: Handler<BrokerAsks[Name]>): void;
  /** Calls one of a broker plugin's `services`, between two system calls. */
  callBroker<Name extends keyof BrokerServices>(
    name: Name,
    ...sent: Sent<BrokerServices[Name]>
  ): Promise<ResultOf<BrokerServices[Name]>>;
  /** Runs work while the broker lets no change begin. Calls wait, and go on afterwards. */
  holdChanges<Result>(work: () => Promise<Result>): Promise<Result>;
  /** Ends every process of the run, and starts the agent again in the same terminal. */
  restart(launch: Launch): Promise<void>;
}

/** One topic's part in a run. Keep `prepare` and `start` cheap: load libraries on first use. */
export interface Feature {
  /** Before the agent starts, in the order of the supervisor's list. A thrown error stops the start. */
  prepare?(setup: RunSetup): void | Promise<void>;
  /** The policy is in force and the agent is about to start. Register handlers here. */
  start?(run: Run): void;
  /** Every process has ended, and a question can still be asked. */
  beforeFinish?(run: Run): Promise<void> | undefined;
  /** Every process has ended and the terminal is restored. Returns lines for the exit summary. */
  finish?(run: Run): string[] | undefined | Promise<string[] | undefined>;
}
