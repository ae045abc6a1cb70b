// How a feature takes part in the broker's thread. Hooks are synchronous and hold up every other call while they
// run, so slow work goes to the main thread through `host.ask`. A hook that throws refuses the call.

import type { FileStatus } from '../linux/files.ts';
import type { PolicyInput } from '../policy/input.ts';
import type { CommandRequest, Grant, Policy, Role, Verdict, WriteOperation } from '../policy/types.ts';
import type { BrokerAsks, BrokerServices, PayloadOf, PluginConfigs, Sent } from '../runtime/protocol.ts';
import type { AuditEntry } from '../runtime/records.ts';
import type { Continuation } from './protocol.ts';

/** The thread whose call is being answered. */
export interface Caller {
  readonly tid: number;
  readonly pid: number;
  readonly ppid: number;
  readonly role: Role;
  /** The resolved path of the program that it runs now. */
  readonly program: string;
  readonly argv: string[];
}

export type { FileStatus };

/** One path that a call is about to change. */
export interface Change {
  operation: WriteOperation;
  path: string;
  /** What is there now, not following a link; undefined when nothing is. */
  status: FileStatus | undefined;
  /** For a rename or a link, the other path. */
  other?: string;
  /** For `open`, the caller's flags; for a rename, its flags (RENAME_EXCHANGE swaps the two). */
  flags?: number;
  /** For a change of mode or ACL: the owner could no longer read and enter it. */
  locksOut?: boolean;
}

export interface Exec {
  request: Omit<CommandRequest, 'role'>;
  /** The role that the new program will have. Not yet known in `roleAfterExec`. */
  role: Role;
  /** Read on first use. */
  readonly env: string[];
}

/** Parks the call until the main thread has answered. The call is then judged again from its start. */
export interface Wait {
  wait: number;
}

/** A plugin's word against a call that the policy allows: a `deny` or `prompt` verdict, or a wait. */
export type Objection = Verdict | Wait;

/** Answers a call in the plugin's way: with a result, an errno, or a descriptor, which the broker then closes. */
export type Substitute = { value: number } | { errno: number } | { fd: number };

export interface PluginHost {
  readonly policy: Policy;
  readonly policyInput: PolicyInput;
  /** Has the main thread's `onBroker` handler do something. `then` runs here before the parked call is retried. */
  ask<Name extends keyof BrokerAsks>(
    name: Name,
    payload: PayloadOf<BrokerAsks[Name]>,
    then: Continuation<BrokerAsks[Name]>,
  ): Wait;
  /** The same, with no answer. */
  tell<Name extends keyof BrokerAsks>(name: Name, ...sent: Sent<BrokerAsks[Name]>): void;
  log(entry: AuditEntry): void;
}

export interface Plugin {
  /** The role after an exec. The broker never lets it rise. With no answer, the role is `command`. */
  roleAfterExec?(caller: Caller, exec: Exec): Role | undefined;
  /** Sees the policy's verdict on an exec, and may replace it, or answer the call without running anything. */
  reviewExec?(caller: Caller, exec: Exec, verdict: Verdict): Objection | undefined;
  /** An exec is about to be continued. A returned function runs right after that. */
  execAllowed?(caller: Caller, exec: Exec, verdict: Verdict): (() => void) | undefined;
  /** The confirmed grant of a command. Asked only when a request would be refused without one. */
  grantOf?(caller: Caller): Grant | undefined;

  /** A change that the policy refuses can be stood in for, as long as no file changes. */
  substitute?(caller: Caller, change: Change): Substitute | undefined;
  /** The same for a path that does not exist, in a restricted mode: what was stood in for is not there. */
  substituteMissing?(caller: Caller, operation: WriteOperation, path: string): Substitute | undefined;
  /** The policy allows these changes, all of one call: two for a rename, else one. They may still fail. */
  beforeChange?(caller: Caller, changes: Change[]): Objection | undefined;
  /** Performs an allowed change in the broker's stead, such as an open that must go to a private copy. */
  takeOver?(caller: Caller, changes: Change[]): Substitute | undefined;
  /** The changes were made. After an `open`, the content goes on changing unseen. */
  afterChange?(caller: Caller, changes: Change[]): void;
  /** An existing regular file is opened for reading. Only when the run intercepts reads. */
  onRead?(caller: Caller, path: string): void;

  /** A new policy is in force. */
  policyChanged?(): void;
  /** Every process has ended. */
  finish?(): void;
  /** What the main thread can call with `callBroker`. Names are global: prefix them with the plugin's. */
  services?: Partial<BrokerServices>;
}

/** `config` is the run's `pluginConfig[name]`. A plugin with nothing to do in this run returns undefined. */
export type PluginFactory<Name extends string = string> = (
  host: PluginHost,
  config: Name extends keyof PluginConfigs ? PluginConfigs[Name] | undefined : undefined,
) => Plugin | undefined;
