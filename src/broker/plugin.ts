// How a feature takes part in the broker's thread. Hooks are synchronous and hold up every other call while they
// run, so slow work goes to the main thread through `host.ask`. A hook that throws refuses the call.

import type { FileStatus } from '../linux/files.ts';
import type { AddedArguments } from '../linux/start-environment.ts';
import type { Request, Role, Verdict, WriteOperation } from '../policy/types.ts';
import type { BrokerServices, PluginConfigs } from '../runtime/protocol.ts';
import type { Caller, Exec, Host, Wait } from '../trust/host.ts';
import type { Processes } from '../trust/processes.ts';

export type { Caller, Exec, FileStatus, Wait };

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
  /** For an `open` that creates the file: the mode that it gets. */
  newMode?: () => number;
  /** For `symlink`: what the link will say. */
  target?: string;
  /** For a change of mode or ACL: the owner could no longer read and enter it. */
  locksOut?: boolean;
}

/** A plugin's word against a call. It can't allow, and it can't grant. `about` is what to log and ask about instead. */
export type Veto = Verdict & { decision: 'deny' | 'prompt'; grant?: never; about?: Request };

export type Objection = Veto | Wait;

export interface PluginHost extends Host {
  readonly processes: Pick<Processes, 'nearest'>;
  /** Call it before writing a file on the run's behalf, outside any call. */
  announceWrite(path: string): void;
}

/** Between calls the broker rings it, once its descriptor can be read or its time has come. */
export interface Bell {
  /** Negative for none. */
  readonly fd: number;
  readonly time: number;
  ring(now: number): void;
}

/** It observes, and may object. A fault in it can't let through what the policy refuses. */
export interface Plugin {
  /** No rule forbids this exec, after which the process will have that role. */
  beforeExec?(caller: Caller, exec: Exec, role: Role): Objection | undefined;
  /** The exec goes ahead. It may still fail. */
  afterExec?(caller: Caller, exec: Exec): void;
  /** The policy allows these changes, all of one call: two for a rename, else one. They may still fail. */
  beforeChange?(caller: Caller, changes: Change[]): Objection | undefined;
  /** For a change, the broker has opened a regular file that the caller does not have yet. A new one has no status. */
  onOpen?(fd: number, status: FileStatus | undefined, writes: boolean): void;
  /** The changes were made. After an `open`, the content goes on changing unseen. */
  afterChange?(caller: Caller, changes: Change[], isTakenOver?: boolean): void;
  /** A plugin is about to write a file on the run's behalf. */
  beforeLateWrite?(path: string): void;
  /** An existing regular file is opened for reading. Only when the run intercepts reads. */
  onRead?(caller: Caller, path: string): void;

  /** At most one plugin has one. */
  bell?: Bell;
  /** In the run's first pause: does ahead what its first call would wait for. */
  warmUp?(): void;
  /** A new policy is in force. */
  policyChanged?(): void;
  /** Every process has ended. */
  finish?(): void;
  /** What the main thread can call with `callBroker`. Names are global: prefix them with the plugin's. */
  services?: Partial<BrokerServices>;
}

/** Answers a call in the plugin's way: with a result, an errno, or a descriptor, which the broker then closes. */
export type Substitute = { value: number } | { errno: number } | { fd: number };

/** It also stands in for files, so it is part of the trusted core. entries/broker.ts names each. */
export interface TrustedPlugin extends Plugin {
  /** A change that the policy refuses can be stood in for, as long as no file changes. */
  substitute?(caller: Caller, change: Change, isRefused: boolean): Substitute | undefined;
  /** The same for a path that does not exist, in a restricted mode: what was stood in for is not there. */
  substituteMissing?(caller: Caller, operation: WriteOperation, path: string): Substitute | undefined;
  /** Performs an allowed change in the broker's stead, such as an open that must go to a private copy. */
  takeOver?(caller: Caller, changes: Change[]): Substitute | undefined;
  /** Variables and arguments that point a program at stand-ins for its files. */
  startFor?(exec: Exec, role: Role): { variables: Record<string, string>; added?: AddedArguments } | undefined;
  /** Whether a process is better ended than paused, when it holds what a new policy forbids. */
  isDisposable?(process: Caller): boolean;
}

/** `config` is the run's `pluginConfig[name]`. A plugin with nothing to do in this run returns undefined. */
export type PluginFactory<Name extends string = string, Kind = Plugin> = (
  host: PluginHost,
  config: Name extends keyof PluginConfigs ? PluginConfigs[Name] | undefined : undefined,
) => Kind | undefined;

export type TrustedPluginFactory<Name extends string = string> = PluginFactory<Name, TrustedPlugin>;
