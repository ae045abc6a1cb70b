// What this folder, and the broker's plugins, know of the broker.
import type { PolicyInput } from '../policy/input.ts';
import type { Policy, Role } from '../policy/types.ts';
import type { BrokerAsks, PayloadOf, ResultOf, Sent } from '../runtime/protocol.ts';
import type { AuditEntry } from '../runtime/records.ts';
import type { Command, Program } from './program.ts';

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

/** An exec that waits for its answer. The variables and the program are read on first use. */
export interface Exec {
  readonly command: Command;
  readonly env: string[];
  readonly program: Program;
}

/** Parks the call until the main thread has answered. The call is then judged again from its start. */
export interface Wait {
  wait: number;
}

export interface Host {
  readonly policy: Policy;
  readonly policyInput: PolicyInput;
  /** Has the main thread's `onBroker` handler do something. `then` runs here before the parked call is retried. */
  ask<Name extends keyof BrokerAsks>(
    name: Name,
    payload: PayloadOf<BrokerAsks[Name]>,
    then: (result: ResultOf<BrokerAsks[Name]> | undefined, error?: string) => void,
  ): Wait;
  /** The same, with no answer. */
  tell<Name extends keyof BrokerAsks>(name: Name, ...sent: Sent<BrokerAsks[Name]>): void;
  log(entry: AuditEntry): void;
}

/** An entry of an environment as its name and its value. */
export function splitVariable(entry: string): [name: string, value: string] {
  const at = entry.indexOf('=');
  return at < 0 ? [entry, ''] : [entry.slice(0, at), entry.slice(at + 1)];
}
