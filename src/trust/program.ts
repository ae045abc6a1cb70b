// What an exec really runs: through `#!` lines, an interpreter's script, or a shell's line.
import { realpathSync } from 'node:fs';
import { fsPath } from '../linux/names.ts';
import { nameOf } from '../policy/paths.ts';
import type { CommandRequest } from '../policy/types.ts';
import { readFileStart } from '../runtime/regular-file.ts';
import { isAmong, namesOf, programName } from './names.ts';
import { type Runtime, runtimeOf, workOf } from './runtimes.ts';

/** An exec as its caller asks for it. */
export type Command = Omit<CommandRequest, 'role'>;

export interface Program {
  kind: 'shell' | 'interpreter' | 'binary';
  runtime: Runtime | undefined;
  /** The script's names if there is one, else the program's. */
  names: string[];
  /** The arguments as the named program sees them. */
  argv: string[];
  /** The shell's or the interpreter's own options. */
  options: string[];
  /** The real path of the script, or the name of a module. */
  script?: string;
  /** What a shell was given with `-c`. */
  line?: string;
  /** The script's own `#!` line starts it. Through `env`, one more exec follows. */
  shebang?: { interpreter: string; throughEnv: boolean };
  /** The interpreters that the kernel opens in turn, as they are named. Undefined when a file can't be read. */
  interpreters: string[] | undefined;
  /** What the kernel puts before a script's path in argv. */
  before: string[];
}

/** The kernel's own limits: of a `#!` line, and of scripts that interpret scripts. */
const MAX_LINE_BYTES = 256;
const MAX_INTERPRETERS = 4;

export function fromFolder(cwd: string, path: string): string {
  return path.startsWith('/') ? path : `${cwd}/${path}`;
}

export function realFile(path: string): string | undefined {
  try {
    return realpathSync.native(fsPath(path));
  } catch {
    return undefined;
  }
}

/** The interpreter and its one argument; empty for a binary; undefined for what is no readable plain file. */
function interpreterLine(path: string): string[] | undefined {
  try {
    const start = `${readFileStart(fsPath(path), MAX_LINE_BYTES)}\0`;
    return (/^#![ \t]*([^ \t\n\0]+)[ \t]*([^\n\0]*?)[ \t]*[\n\0]/.exec(start) ?? []).slice(1).filter(Boolean);
  } catch {
    return undefined;
  }
}

function followInterpreters({
  realPath,
  cwd,
}: Command): Pick<Program, 'interpreters' | 'before'> & { first: string[] } {
  const lines: string[][] = [];
  let line = interpreterLine(realPath);
  while (line?.[0] !== undefined && lines.push(line) <= MAX_INTERPRETERS)
    line = interpreterLine(fromFolder(cwd, line[0]));
  const interpreters = line?.length === 0 ? lines.map(([path = '']) => fromFolder(cwd, path)) : undefined;
  return { interpreters, before: lines.toReversed().flat(), first: lines[0] ?? [] };
}

export function programOf(command: Command): Program {
  const { argv, realPath, cwd } = command;
  const path = command.path.startsWith('/proc/') ? realPath : command.path;
  const { first, ...kernel } = followInterpreters(command);
  const kindOf = (runtime: Runtime | undefined) => (runtime?.name === 'shell' ? 'shell' : 'interpreter');

  if (first.length > 0) {
    const words = first.join(' ').split(/\s+/);
    const throughEnv = nameOf(first[0] ?? '') === 'env';
    const at = throughEnv ? words.findIndex((word, index) => index > 0 && !/^-|=/.test(word)) : 0;
    const [interpreter, options] = [words[at] ?? '', words.slice(at + 1)];
    const [runtime, names] = [runtimeOf(interpreter), [...namesOf(path), ...namesOf(realPath)]];
    const shebang = { interpreter, throughEnv };
    return { ...kernel, kind: kindOf(runtime), runtime, names, argv, options, script: realPath, shebang };
  }

  // busybox is a shell only under a shell's name.
  const runtime = runtimeOf(path) ?? (nameOf(realPath) === 'busybox' ? undefined : runtimeOf(realPath));
  const itself = { ...kernel, runtime, names: [programName(path), programName(realPath)], argv };
  if (!runtime) return { ...itself, kind: 'binary', options: [] };
  const { options, line, scriptAt } = workOf([path, ...argv.slice(1)], runtime);
  const word = scriptAt === undefined ? undefined : argv[scriptAt];
  const script = word === undefined || options.at(-1) === '-m' ? word : realFile(fromFolder(cwd, word));
  const running: Program = { ...itself, kind: kindOf(runtime), options, line };
  if (word === undefined || script === undefined) return running;
  return { ...running, names: [...namesOf(word), ...namesOf(script)], argv: argv.slice(scriptAt), script };
}

/** Whether its options load no code besides the script. Those in `also` are the user's own choice. */
export function hasPlainOptions(
  { options, runtime }: Pick<Program, 'options' | 'runtime'>,
  also: string[] = [],
): boolean {
  return options.every((option) => option === '-m' || also.includes(option) || isAmong(option, runtime?.switches));
}

/** What `node /usr/bin/npm view x` stands for if its program is an interpreter: `/usr/bin/npm view x`. */
export function scriptRequest(request: CommandRequest): CommandRequest | undefined {
  const { argv, cwd } = request;
  const { scriptAt = 0 } = workOf(argv);
  const script = argv[scriptAt] ?? '';
  if (scriptAt === 0 || !script.includes('/')) return undefined;
  const path = fromFolder(cwd, script);
  return { ...request, argv: argv.slice(scriptAt), path, realPath: path };
}

/** Whether a command is the script's own kind of interpreter, and runs that script and nothing else. */
export function runsOnly(command: Command, script: Command): boolean {
  const { shebang, runtime: wanted, options: named, interpreters } = programOf(script);
  const runtime = runtimeOf(command.path);
  const fits = runtime
    ? !shebang || wanted === runtime
    : shebang !== undefined && nameOf(shebang.interpreter) === nameOf(command.path);
  const options = command.argv.slice(1, -script.argv.length);
  return fits && interpreters !== undefined && !options.includes('-m') && hasPlainOptions({ options, runtime }, named);
}
