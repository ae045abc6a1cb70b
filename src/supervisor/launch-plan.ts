// What the supervisor and the launcher say to each other, on the launcher's fd 3.
import type { Readable } from '../linux/landlock.ts';
import type { Launch } from '../runtime/run.ts';
import type { Redirect } from '../runtime/ui.ts';

export const LAUNCH_CHANNEL = 3;

/** Sent as JSON. The launcher answers with the listener, and after that with nothing unless it fails. */
export interface LaunchPlan extends Launch {
  terminal: string | undefined;
  redirects: Redirect[];
  mark: number;
  interceptReads: boolean;
  /** In a run that hides files: what the floor lets it read. */
  readable: Readable[] | undefined;
  /** The soft limit on open files that a shell would have given. Node raises its own. */
  openFiles: number | undefined;
}

export interface LaunchFailure {
  message: string;
  exitStatus: number;
}
