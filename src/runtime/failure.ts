import { plainText } from '../text/plain.ts';
import { say } from './say.ts';

/** planguard's own failure. Its message names the cause and the next step, and is shown without a stack. */
export class Failure extends Error {
  readonly exitStatus: number;

  constructor(message: string, exitStatus = 125) {
    super(message);
    this.exitStatus = exitStatus;
  }
}

export const ONLY_THE_USER = 'only the user can do this, from outside the run. Ask the user.';

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** Tells the user, and returns the exit status. */
export function reportFailure(error: unknown): number {
  if (error instanceof Failure) {
    say(`planguard: ${error.message}`);
    return error.exitStatus;
  }
  const isSystemError = error instanceof Error && 'syscall' in error;
  const isFull = ['ENOSPC', 'EDQUOT'].includes(codeOf(error) ?? '');
  const cure = isFull ? '. planguard keeps its records in XDG_STATE_HOME (~/.local/state): free some space there.' : '';
  say(
    `planguard: ${plainText(isSystemError ? error.message + cure : `internal error: ${(error as Error)?.stack ?? error}`)}`,
  );
  return 125;
}
