/// <reference types="node" />
import type { SpawnOptions as ChildOptions, ChildProcess, ChildProcessWithoutNullStreams } from 'node:child_process';

/** A built-in mode, or one that the rules define. */
export type Mode = 'ask' | 'plan' | 'edit' | 'build' | 'agent' | (string & {});

/** What picks the rules, as the command's options of the same names do. */
export interface RuleOptions {
  /** The default is `plan`. */
  mode?: Mode;
  /** Rules files to add. */
  rules?: string | readonly string[];
  workspace?: string;
}

export interface SpawnOptions
  extends RuleOptions,
    Pick<ChildOptions, 'cwd' | 'env' | 'signal' | 'timeout' | 'killSignal' | 'stdio' | 'detached' | 'uid' | 'gid'> {
  profile?: string;
  only?: string | readonly string[];
  propose?: boolean;
  worktree?: string;
  gated?: boolean;
  wait?: boolean;
  failOnBlocked?: boolean;
}

/** A line of the audit log. */
export interface AuditRecord {
  v: number;
  time: string;
  run: string;
  mode: string;
  kind: string;
  decision?: 'allow' | 'deny';
  pid?: number;
  ppid?: number;
  argv?: string[];
  path?: string;
  operation?: string;
  rule?: string;
  reason?: string;
  count?: number;
  detail?: Record<string, unknown>;
}

/** One of a prompt's `answers`. */
export type Answer = 'yes' | 'run' | 'always' | 'everywhere' | 'no' | (string & {});

export interface WaitingPrompt {
  id: number;
  title: string;
  details: string[];
  answers: { answer: Answer; label: string }[];
}

export interface Prompt extends WaitingPrompt {
  /** Resolves to false if the prompt no longer waits. */
  answer(answer: Answer): Promise<boolean>;
}

export interface Status {
  run: string;
  live: boolean;
  workspace: string;
  mode: string;
  blocked: number;
  prompt?: WaitingPrompt;
}

export interface RunEvents {
  blocked: [record: AuditRecord];
  mode: [mode: string, previous: string];
  /** With no listener, and no host's dialog, a prompt is a no. */
  prompt: [prompt: Prompt];
}

export interface RunActions {
  on<Name extends keyof RunEvents>(event: Name, listener: (...values: RunEvents[Name]) => void): this;
  once<Name extends keyof RunEvents>(event: Name, listener: (...values: RunEvents[Name]) => void): this;
  /** Resolves once the mode is in force, and rejects with the reason if it stays. */
  setMode(mode: Mode): Promise<void>;
  /** Answers the oldest waiting prompt. */
  answer(answer: Answer): Promise<void>;
  /** The next three also work after the run has ended. */
  status(): Promise<Status>;
  /** The run's changes since a checkpoint, or its start, as a patch. */
  diff(checkpoint?: string | number): Promise<string>;
  /** Undoes the changes since a checkpoint, by default the latest with any. Resolves to the report. */
  rewind(checkpoint?: string | number): Promise<string>;
}

/** Starts a program under the guard. The child is the run's supervisor, which passes on streams, signals and the status. */
export function spawn(
  command: string,
  args?: readonly string[],
  options?: SpawnOptions & { stdio?: 'pipe' },
): RunActions & ChildProcessWithoutNullStreams;
export function spawn(command: string, args: readonly string[], options: SpawnOptions): RunActions & ChildProcess;

/** A shell line, a command's words, or one access. */
export type Question = string | readonly string[] | { write: string } | { read: string } | { host: string };

export interface Finding {
  decision: 'allow' | 'prompt' | 'unknown' | 'deny';
  subject?: string;
  rule?: string;
  reason?: string;
}

/** What the rules say of something, without doing it. */
export function check(
  question: Question,
  options?: RuleOptions & Pick<ChildOptions, 'cwd' | 'env'>,
): Promise<Finding & { mode: string; steps: Finding[] }>;
