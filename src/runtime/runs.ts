// The index of runs: one folder each, described by its run.json.

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, Failure } from './failure.ts';
import { runsFolder } from './folders.ts';
import { replaceFile } from './replace-file.ts';

export interface RunInfo {
  v: 1;
  id: string;
  workspace: string;
  /** Where the agent works, when that is a proposal's copy or a worktree. */
  tree?: string;
  /** The wrapped program's name. Its arguments are in the log, masked. */
  agent: string;
  started: string;
  /** The supervisor, and what tells it from a later process with the same id. */
  pid: number;
  birth: string;
  ended?: string;
  exitStatus?: number;
}

export function runFolder(id: string): string {
  return join(runsFolder, id);
}

export function processBirth(pid: number): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return fields[0] === 'Z'
      ? undefined
      : `${readFileSync('/proc/sys/kernel/random/boot_id', 'latin1').trim()}/${fields[19]}`;
  } catch {
    return undefined;
  }
}

export function isLive(run: RunInfo): boolean {
  return run.ended === undefined && processBirth(run.pid) === run.birth;
}

/** Replaces a private file in one step, so that a reader or a crash never meets half of it. */
export function saveFile(path: string, content: string | Buffer): void {
  replaceFile(path, content, { mode: 0o600 });
}

export function saveRunInfo(run: RunInfo): void {
  saveFile(join(runFolder(run.id), 'run.json'), `${JSON.stringify(run)}\n`);
}

export function readRunInfo(id: string): RunInfo | undefined {
  let run: RunInfo;
  try {
    run = JSON.parse(readFileSync(join(runFolder(id), 'run.json'), 'utf8'));
  } catch (error) {
    if (error instanceof SyntaxError || codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
    throw new Failure(`can't read the record of run ${id}: ${codeOf(error)}. Check the owner of ${runsFolder}.`);
  }
  return run?.id === id ? run : undefined;
}

/** Newest first. */
export function listRuns(workspace?: string): RunInfo[] {
  if (!existsSync(runsFolder)) return [];
  return readdirSync(runsFolder)
    .flatMap((id) => readRunInfo(id) ?? [])
    .filter((run) => workspace === undefined || run.workspace === workspace || run.tree === workspace)
    .sort((a, b) => (a.started < b.started ? 1 : -1));
}
