// Whether an exec by the agent starts the agent again: the same code, loaded in the same way.
import { statSync } from 'node:fs';
import { fsPath } from '../linux/names.ts';
import { nameOf } from '../policy/paths.ts';
import { type Caller, type Exec, splitVariable } from './host.ts';
import { isAmong, isSame, packageOf, programName } from './names.ts';
import type { OwnFiles } from './own-files.ts';
import { hasPlainOptions } from './program.ts';
import type { Identity } from './roles.ts';
import { RUNTIMES, VARIABLES_OF_ALL } from './runtimes.ts';

/** The agent as the launch chain started it. */
export interface AgentStart {
  exec: Exec;
  at: number;
}

/** Whether each variable that loads code is unset, or as the agent got it. */
export function loadsAsAgent({ env, program }: Exec, start: AgentStart): boolean {
  // An agent's binary is likely to have Node or Bun built in.
  const runtime = program.runtime ?? RUNTIMES.find(({ name }) => name === 'node');
  const rules = [VARIABLES_OF_ALL, ...(runtime ? [runtime.environment] : [])];
  return env.every((entry) => {
    if (start.exec.env.includes(entry)) return true;
    const [name] = splitVariable(entry);
    const is = (list: keyof typeof VARIABLES_OF_ALL) => rules.some((one) => isAmong(name, one[list]));
    return is('free') || !(is('fixed') || is('own') || is('switches'));
  });
}

/** Its own npm package, or one for a platform, such as `codex-linux-x64` beside `codex`. */
function isInPackage(file: string, { command, program }: Exec): boolean {
  const [own, other] = [packageOf(program.script ?? command.realPath), packageOf(file)];
  return !!own && !!other && (other.folder === own.folder || other.name.startsWith(`${own.name}-`));
}

/** A package that the profile names, or one of its platforms, installed together with the adapter. */
function isWrapped(file: string, { command, program }: Exec, wraps: string[] = []): boolean {
  const { name } = packageOf(file) ?? {};
  const treeOf = (path: string) => path.split('/node_modules/')[0];
  const isNamed = wraps.some((one) => name === one || name?.startsWith(`${one}-`));
  return isNamed && treeOf(file) === treeOf(program.script ?? command.realPath);
}

export function isRestart(
  caller: Caller,
  exec: Exec,
  start: AgentStart,
  { names, profile }: Identity,
  own: OwnFiles,
): boolean {
  const [{ path, realPath, argv }, { program }, first] = [exec.command, exec, start.exec.program];
  const isUnchanged = (file: string) =>
    (statSync(fsPath(file), { throwIfNoEntry: false })?.ctimeMs ?? Number.POSITIVE_INFINITY) <= start.at;
  const isAdapted = (file: string) => isWrapped(file, start.exec, profile?.wraps) && isUnchanged(file);
  const isOwnPackage = (file: string) => (isInPackage(file, start.exec) && isUnchanged(file)) || isAdapted(file);

  if (program.kind === 'shell') return false;
  if (program.kind === 'interpreter') {
    const { script, shebang } = program;
    // Another script of the package is a second stage only if it gets the user's own arguments.
    const isAgents =
      script !== undefined &&
      (script === first.script
        ? !script.startsWith('/') || isUnchanged(script)
        : isAdapted(script) || (isOwnPackage(script) && isSame(program.argv.slice(1), first.argv.slice(1))));
    const isSameInterpreter = shebang || realPath === caller.program || own.file(realPath) !== undefined;
    // Python finds its libraries by argv[0].
    const isSoNamed = [path, nameOf(path), start.exec.command.argv[0]].includes(argv[0]) || shebang;
    if (!isAgents || !isSameInterpreter || !isSoNamed || !hasPlainOptions(program, first.options)) return false;
  } else {
    // One binary can be several programs, told apart by argv[0].
    const called = programName(argv[0] ?? '');
    const isAgents =
      realPath === caller.program
        ? ['exe', nameOf(realPath), programName(realPath), ...names].includes(called)
        : isOwnPackage(realPath)
          ? names.some((name) => called.startsWith(name))
          : names.includes(programName(realPath)) && own.file(realPath) !== undefined;
    if (!isAgents) return false;
  }
  // Last, as the environment is slow to read.
  const variable = profile?.other_program?.variable;
  return !exec.env.some((entry) => splitVariable(entry)[0] === variable) && loadsAsAgent(exec, start);
}
