// What the review on the main thread and the broker's thread say to each other.
import type { AddedArguments } from '../../linux/start-environment.ts';
import type { CommandRequest, Grant, Verdict } from '../../policy/types.ts';
import type { Expected } from '../confirm.ts';
import type { VariableChanges } from './environment.ts';

/** A grant, for a process that turns out to be what was reviewed. */
export interface Permit extends Expected {
  grant: Grant;
  /** The request whose verdict gave the grant. For a helper, that of the command that needs it. */
  judged: CommandRequest;
  /** To change before its first instruction, and the environment that it then has. */
  variables: VariableChanges;
  env: string[];
  addedArguments: AddedArguments | undefined;
  /** The entries of the environment that planguard or the user's own wrapper set. */
  vouched: string[];
  /** It rests on a file that another mode can change. */
  dependsOnMode: boolean;
  /** Its connections are of no use to a program that inherits them. */
  encrypted: boolean;
}

/** The granted process that a command descends from. */
export interface Starter {
  permit: Permit;
  /** No other program has run between the granted one and this command. */
  direct: boolean;
  /** The granted process itself makes the exec, as a wrapper does. */
  inPlace?: boolean;
}

export interface Question {
  request: CommandRequest;
  env: string[];
  starter?: Starter;
  /** The process held a grant under an earlier program. */
  wasGranted?: boolean;
}

export interface Review {
  verdict: Verdict;
  permit?: Permit;
  /** Why a command runs without the grant that its rule names. */
  withheld?: string;
}
