// Works out what the kernel will start for a command, and that none of it is the run's own work.

import { statSync } from 'node:fs';
import { basename } from 'node:path';
import type { CommandRequest } from '../policy/types.ts';
import { readFileStart } from '../runtime/regular-file.ts';
import { loadRuntimes } from './grants/grammars.ts';
import type { Reach } from './own-files.ts';

/** The kernel's own limits: of a `#!` line, and of scripts that interpret scripts. */
const LINE_BYTES = 256;
const MOST_INTERPRETERS = 4;

export interface Program {
  /** The real path of the binary that will run. */
  binary: string;
  /** What the kernel puts before a script's path in argv; empty for a binary. */
  before: string[];
  /** The language that it is known to run in. */
  runtime: string | undefined;
  variables: Record<string, string>;
}

/** The interpreter and its one argument; empty for a binary; undefined for what is no readable plain file. */
function interpreterLine(path: string): string[] | undefined {
  const start = Buffer.alloc(LINE_BYTES);
  try {
    if (!statSync(path).isFile()) return undefined;
    readFileStart(path, LINE_BYTES).copy(start);
  } catch {
    return undefined;
  }
  const line = /^#![ \t]*([^ \t\n\0]+)[ \t]*([^\n\0]*?)[ \t]*[\n\0]/.exec(start.toString());
  return line?.slice(1).filter(Boolean) ?? [];
}

function runtimeNamed(program: string): string | undefined {
  return Object.entries(loadRuntimes().runtimes).find(([, { programs }]) => programs.test(basename(program)))?.[0];
}

/** The words of a `#!` line from the interpreter on, looking through `env`. */
function interpreterWords(line: string[]): string[] {
  const words = line.join(' ').split(/\s+/).filter(Boolean);
  return basename(words[0] ?? '') === 'env' ? words.slice(words[1] === '-S' ? 2 : 1) : words;
}

/** Undefined when the run could have written the program or one of its interpreters. */
export function findProgram(request: CommandRequest, reach: Reach): Program | undefined {
  const before: string[] = [];
  let binary = reach.ownFile(request.path);
  if (binary !== request.realPath) return undefined;
  let runtime = runtimeNamed(request.path);
  for (let depth = 0; binary !== undefined && depth <= MOST_INTERPRETERS; depth++) {
    const line = interpreterLine(binary);
    if (line === undefined) break;
    if (line[0] === undefined)
      return { binary, before, runtime, variables: loadRuntimes().runtimes[runtime ?? '']?.set ?? {} };
    before.unshift(...line);
    runtime = runtimeNamed(interpreterWords(line)[0] ?? '');
    binary = reach.ownFile(line[0]);
  }
  return undefined;
}

/** Whether the command is an interpreter that runs this script and nothing else. */
export function runsOnly(request: CommandRequest, script: CommandRequest, reach: Reach): boolean {
  const real = reach.ownFile(script.path);
  const line = real === undefined ? undefined : interpreterLine(real);
  if (line === undefined) return false;
  const [named, ...namedFlags] = interpreterWords(line);
  const runtime = runtimeNamed(request.path);
  const fits = runtime
    ? named === undefined || runtimeNamed(named) === runtime
    : named !== undefined && basename(named) === basename(request.path);
  const harmless = [...namedFlags, ...(loadRuntimes().runtimes[runtime ?? '']?.switches ?? [])];
  return fits && request.argv.slice(1, -script.argv.length).every((flag) => harmless.includes(flag));
}
