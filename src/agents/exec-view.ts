// What an exec really starts, with a script's `#!` line taken into account.
import { realpathSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { fsPath } from '../linux/names.ts';
import { nameOf } from '../policy/paths.ts';
import type { CommandRequest } from '../policy/types.ts';
import { readFileStart } from '../runtime/regular-file.ts';
import { isAmong, namesOf, programName, scriptIndex, shellWork } from './programs.ts';
import type { Launchers } from './schema.ts';

export interface ExecView {
  kind: 'shell' | 'interpreter' | 'binary';
  /** The script's names if there is one, else the program's. */
  names: string[];
  /** The arguments as the named program sees them. */
  argv: string[];
  /** The real path of the script, or the name of a module. */
  script?: string;
  /** What a shell was given with `-c`. */
  line?: string;
  /** The script's own `#!` line starts it. Through `env`, one more exec follows. */
  shebang?: 'direct' | 'env';
}

const SHEBANG_BYTES = 256;

function shebangOf(path: string): string[] | undefined {
  try {
    const line = /^#!(.*)/.exec(readFileStart(fsPath(path), SHEBANG_BYTES).toString())?.[1];
    return line?.trim().split(/\s+/);
  } catch {
    return undefined;
  }
}

function realFile(path: string): string | undefined {
  try {
    return realpathSync.native(fsPath(path));
  } catch {
    return undefined;
  }
}

/** A file that the run has made or changed is no part of the agent that the user started. */
export function predatesRun(path: string): boolean {
  if (!path.startsWith('/')) return false;
  return (statSync(fsPath(path), { throwIfNoEntry: false })?.ctimeMs ?? Infinity) < performance.timeOrigin;
}

export function viewOf(request: Omit<CommandRequest, 'role'>, { shells, interpreters }: Launchers): ExecView {
  const { argv, realPath, cwd } = request;
  const path = request.path.startsWith('/proc/') ? realPath : request.path;
  const shebang = shebangOf(realPath);
  if (shebang) {
    const isEnv = nameOf(shebang[0] ?? '') === 'env';
    const runner = isEnv ? shebang.slice(1).find((word) => !/^-|=/.test(word)) : shebang[0];
    const kind = isAmong(nameOf(runner ?? ''), shells) ? 'shell' : 'interpreter';
    return {
      kind,
      names: [...namesOf(path), ...namesOf(realPath)],
      argv,
      script: realPath,
      shebang: isEnv ? 'env' : 'direct',
    };
  }
  const names = [programName(path), programName(realPath)];
  if (isAmong(nameOf(path), shells) || (isAmong(nameOf(realPath), shells) && nameOf(realPath) !== 'busybox')) {
    const { line, script } = shellWork(argv);
    const file = script === undefined ? undefined : realFile(resolve(cwd, script));
    return { kind: 'shell', names: file ? namesOf(script as string) : names, argv, script: file, line };
  }
  if (!isAmong(programName(realPath), interpreters)) return { kind: 'binary', names, argv };
  const at = scriptIndex([path, ...argv.slice(1)]);
  const word = at === undefined ? undefined : (argv[at] as string);
  if (word === undefined) return { kind: 'interpreter', names, argv };
  const isModule = argv[(at as number) - 1] === '-m';
  const script = isModule ? word : realFile(resolve(cwd, word));
  if (script === undefined) return { kind: 'interpreter', names, argv };
  return { kind: 'interpreter', names: [...namesOf(word), ...namesOf(script)], argv: argv.slice(at), script };
}
