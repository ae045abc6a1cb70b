// What the review on the main thread and the plugin in the broker's thread say to each other.
import type { AddedArguments } from '../../linux/start-environment.ts';
import type { CommandRequest, Grant, Verdict } from '../../policy/types.ts';

/** A grant, for a process that turns out to be what was reviewed. */
export interface Permit {
  grant: Grant;
  /** The request whose verdict gave the grant. For a helper, that of the command that needs it. */
  judged: CommandRequest;
  /** The real path of the binary that must be running, and what the kernel puts before a script's path in argv. */
  binary: string;
  before: string[];
  /** To set before its first instruction. */
  variables: Record<string, string>;
  addedArguments?: AddedArguments;
  /** It rests on a file that another mode can change. */
  dependsOnMode: boolean;
  /** Its connections are of no use to a program that inherits them. */
  encrypted: boolean;
}

export interface Starter {
  permit: Permit;
  /** No other program has run between the granted one and this command. */
  direct: boolean;
}

export interface Question {
  request: CommandRequest;
  env: string[];
  starter?: Starter;
}

export interface Review {
  verdict: Verdict;
  permit?: Permit;
  /** Why a command runs without the grant that its rule names. */
  withheld?: string;
}

export const REVIEW = 'remote.review';
