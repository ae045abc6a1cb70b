// What the supervisor's main thread and the broker's thread say to each other.

import type { MessagePort } from 'node:worker_threads';
import type { PolicyInput } from '../policy/input.ts';
import type { AimedRequest, Allowance, Request, Role, Verdict } from '../policy/types.ts';
import type { PluginConfigs, ResultOf } from '../runtime/protocol.ts';
import type { AuditEntry } from '../runtime/records.ts';
import type { Refusal } from '../runtime/run.ts';

declare module '../runtime/protocol.ts' {
  interface BrokerAsks {
    prompt(question: PromptQuestion): PromptAnswer;
    'hosts.answer'(lookup: { query: Uint8Array; role: Role }): Uint8Array;
    'hosts.route'(wish: RouteWish): Route;
  }
  interface BrokerServices {
    listen(launch: { listener: number; session: number }): void;
    changePolicy(update: PolicyUpdate): BarrierResult;
    endJobs(pids: number[]): void;
    'hosts.learn'(name: LearntName): void;
    /** Every process has ended. */
    finish(): void;
  }
}

/** Slots of the shared counters. */
export const SENT_TO_BROKER = 0;
export const UNREAD_REPORTS = 1;
/** Once the broker is up: an eventfd that ends its wait. */
export const WAKE_DESCRIPTOR = 2;

export interface BrokerData {
  port: MessagePort;
  counters: Int32Array;
}

export interface BrokerConfig {
  policyInput: PolicyInput;
  pluginConfig: Partial<PluginConfigs>;
  markBase: number;
  /** The run's terminal. */
  terminal: string | undefined;
  /** Our descriptors for the streams that the user gave the agent. */
  streams: number[];
  insideSocket: string;
  /** planguard's own processes. */
  ownPids: number[];
}

export type ToBroker =
  | { type: 'start'; config: BrokerConfig }
  | { type: 'call'; id: number; name: string; payload: unknown }
  | { type: 'answer'; ticket: number; result?: unknown; error?: string };

export type FromBroker =
  | { type: 'report'; entries: AuditEntry[]; refusals: Refusal[] }
  | { type: 'reply'; id: number; result?: unknown; error?: string }
  | { type: 'ask'; ticket?: number; name: string; payload: unknown }
  /** No call waits for this answer any more. */
  | { type: 'withdraw'; ticket: number };

/** Takes the main thread's answer, or the reason why there is none. */
export type Continuation<Message> = (result: ResultOf<Message> | undefined, error?: string) => void;

export interface PromptQuestion {
  request: Request;
  verdict: Verdict;
  pid: number;
  argv: string[];
}

export interface PromptAnswer {
  allow: boolean;
  /** What else the answer covers while the same process keeps at it. */
  burst?: Allowance;
  /** Why not, when it was not the user's own no. */
  reason?: string;
}

/** What the run was told when it looked up a name. */
export interface LearntName {
  name: string;
  addresses: string[];
  isPlaceholder: boolean;
}

/** A connection that the policy has allowed, for the main thread to make. `isLookup` is DNS over TCP. */
export interface RouteWish {
  request: AimedRequest;
  caller: { pid: number; argv: string[] };
  isLookup: boolean;
}

/** The port on loopback where its relay waits, or why there is none. */
export type Route = { port: number } | { errno: number; line?: string };

/** A process that can still write where the new policy forbids it. */
export interface Holder {
  pid: number;
  name: string;
  holds: string;
  /** Set when it holds nothing but these plain files. */
  files?: string[];
}

export interface PolicyUpdate {
  patch: Partial<PolicyInput>;
  /** Pause the agent too, if it is a holder. */
  pauseAgent: boolean;
}

/** With `blockers`, the old policy is still in force. */
export type BarrierResult = { paused: Holder[] } | { blockers: Holder[]; canPause: boolean };
