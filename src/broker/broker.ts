// The broker's state, shared by the handlers.

import type { Credentials } from '../linux/credentials.ts';
import type { PolicyInput } from '../policy/input.ts';
import type { CommandRequest, Policy } from '../policy/types.ts';
import type { Trust } from '../trust/trust.ts';
import type { Call } from './call.ts';
import type { Threads } from './caller.ts';
import type { SharedObjects } from './calls/shared-objects.ts';
import type { Devices } from './devices.ts';
import type { QuietRefusals } from './failures.ts';
import type { Floor } from './floor.ts';
import type { HostBook } from './host-book.ts';
import type { Ledger } from './ledger.ts';
import type { MainThread } from './main-thread.ts';
import type { Plugin, TrustedPlugin } from './plugin.ts';
import type { Prompts } from './prompts.ts';
import type { BrokerConfig } from './protocol.ts';
import type { SocketBook } from './socket-book.ts';

export interface Broker {
  readonly config: BrokerConfig;
  input: PolicyInput;
  policy: Policy;
  readonly trust: Trust;
  /** Only a run that hides files has one under its reads. */
  readonly floor: Floor | undefined;
  /** All of them, and those that may also stand in for a file. */
  readonly plugins: Plugin[];
  readonly trustedPlugins: TrustedPlugin[];
  readonly main: MainThread;
  readonly threads: Threads;
  readonly prompts: Prompts;
  readonly quietRefusals: QuietRefusals;
  readonly ledger: Ledger;
  readonly devices: Devices;
  readonly sockets: SocketBook;
  readonly hosts: HostBook;
  /** The session that the wrapped program leads. */
  session: number;
  /** Our own ids, set once a process of the run has changed its own. */
  ownCredentials?: Credentials;
  /** While above zero, no change begins. */
  holds: number;
  /** The threads of each process that the barrier has paused. */
  paused: Map<number, number[]>;
  readonly sharedObjects: SharedObjects;
  /** How many lines of explanation each process has had, and since when. */
  readonly explained: { since: number; lines: Map<number, number> };
  /** Whether a path is the agent's state or scratch space, under the present policy. */
  isAgentsOwn?: (path: string) => boolean;
  lastLoggedChange?: { tid: number; path: string; mode: string };
  lastRefusedExec?: { tid: number; request: CommandRequest };
}

/** Returns the call's result, a negative errno, or ANSWERED. */
export type CallHandler = (call: Call, broker: Broker) => number;

/** The ticket of the calls that wait for `holds` to reach zero. */
export const HOLD_TICKET = 0;
