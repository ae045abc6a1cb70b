import type { WaitingPrompt } from './answers.ts';

/** What `planguard status --json` prints. */
export interface RunStatus {
  run: string;
  live: boolean;
  workspace: string;
  agent: string;
  started: string;
  mode: string;
  /** How many refusals there were, not counting quiet ones. */
  blocked: number;
  /** Of a live run: its supervisor, where the hotkey leads, and the processes that a flip paused. */
  pid?: number;
  flipsTo?: string;
  paused?: { pid: number; name: string; holds: string }[];
  /** The oldest question that waits for the user. */
  prompt?: WaitingPrompt;
  /** Of a run that ended in order. */
  ended?: string;
  exitStatus?: number;
}
