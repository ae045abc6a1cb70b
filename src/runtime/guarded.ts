// A side run: one command under the guard, for work that planguard itself needs done in a place that a run could write.
import { spawn } from 'node:child_process';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Scope } from '../policy/types.ts';
import { planguardCommand, stateFolder } from './folders.ts';
import { SIDE_RUN_VARIABLE } from './names.ts';
import { saveFile } from './runs.ts';

export interface SideRunLimits {
  scope?: Scope;
  readOnlyTrees?: string[];
  /** The workspace that this one is a copy or a worktree of. Its rules count, as a run may have changed the copy's. */
  original?: string;
  /** It works on a proposal's copy or a worktree, which a run that hides files could not read. */
  readsCopies?: boolean;
}

export interface GuardedOptions {
  workspace: string;
  mode: string;
  /** Default: the workspace. */
  cwd?: string;
  /** More of planguard's own options, such as `--rules FILE`. */
  flags?: string[];
  /** What `edit` and `build` may write, and trees that nothing may. */
  limits?: SideRunLimits;
  env?: Record<string, string | undefined>;
  input?: string | Buffer;
  signal?: AbortSignal;
  /** Takes the output as it comes, instead of the result. */
  onOutput?: (chunk: Buffer, stream: 'stdout' | 'stderr') => void;
}

export interface GuardedResult {
  status: number;
  stdout: Buffer;
  stderr: Buffer;
}

/** With `bash -c ...` as the argv, all of it is judged as commands. Any other program counts as the agent. */
export function runGuarded(argv: string[], options: GuardedOptions): Promise<GuardedResult> {
  const { workspace, mode, cwd = workspace, flags = [], env, input, signal, onOutput } = options;
  const [node, main] = planguardCommand as [string, string];
  const limitsFile = join(stateFolder, `side-run-${crypto.randomUUID()}.json`);
  mkdirSync(stateFolder, { recursive: true, mode: 0o700 });
  saveFile(limitsFile, JSON.stringify(options.limits ?? {}));
  const child = spawn(node, [main, '--workspace', workspace, '--mode', mode, ...flags, '--', ...argv], {
    cwd,
    env: { ...process.env, ...env, [SIDE_RUN_VARIABLE]: limitsFile },
    signal,
  });
  const output = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].on('data', (chunk: Buffer) => (onOutput ? onOutput(chunk, stream) : output[stream].push(chunk)));
  }
  child.stdin.on('error', () => {}).end(input);
  return new Promise<GuardedResult>((resolve, reject) => {
    child.on('error', reject);
    child.on('close', (status) =>
      resolve({ status: status ?? 125, stdout: Buffer.concat(output.stdout), stderr: Buffer.concat(output.stderr) }),
    );
  }).finally(() => rmSync(limitsFile, { force: true }));
}
