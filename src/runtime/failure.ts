/** planguard's own failure. Its message names the cause and the next step, and is shown without a stack. */
export class Failure extends Error {
  readonly exitStatus: number;

  constructor(message: string, exitStatus = 125) {
    super(message);
    this.exitStatus = exitStatus;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}
