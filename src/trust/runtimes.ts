// Shells and interpreters, from rules/runtimes.json, and what their arguments tell them to run.
import data from '../../rules/runtimes.json';
import type { VariableRules } from '../policy/grammars/schema.ts';
import { nameOf } from '../policy/paths.ts';
import { isAmong, programName } from './names.ts';

export interface Runtime {
  name: string;
  programs: string[];
  /** PATH decides what it loads: a shell's scripts and the tools that they ask, Python's own installation. */
  loadsByPath?: boolean;
  /** Options that load no code. */
  switches?: string[];
  /** Options that take the next word. */
  options?: string[];
  /** Variables that a granted process is given. */
  set?: Record<string, string>;
  /** Where it looks for libraries, from a variable, its installation (`$PREFIX`) or each folder `$ABOVE` the script. */
  libraries?: string[];
  userLibraries?: string[];
  /** Files beside a script that it may load in place of any library. */
  modules?: string[];
  /** Programs that need nothing that the user has linked, or installed as editable. */
  standalone?: string[];
  environment: VariableRules;
}

/** What a shell or an interpreter is told to run: a line, a script, or with neither its input or code in an option. */
export interface Work {
  /** Its own words, before the line or the script. */
  options: string[];
  line?: string;
  /** Where the script, or the module, stands in argv. */
  scriptAt?: number;
}

export const RUNTIMES: Runtime[] = data.runtimes;
export const VARIABLES_OF_ALL: VariableRules = data.environment;
/** Lists of folders to look for code in. A program can do without one of the folders. */
export const SEARCH_PATHS: string[] = data.searchPaths;

const INLINE_CODE = /^(-[cep]|-pe|--eval|--print)(=|$)/;

export function runtimeOf(program: string): Runtime | undefined {
  // A login shell's argv[0] starts with a dash.
  const name = nameOf(program).replace(/^-|\.exe$/g, '');
  return RUNTIMES.find(({ programs }) => isAmong(name, programs));
}

export function isShell(program: string | undefined): boolean {
  return runtimeOf(program ?? '')?.name === 'shell';
}

export function isInterpreter(program: string | undefined): boolean {
  return (runtimeOf(program ?? '')?.name ?? 'shell') !== 'shell';
}

export function workOf(argv: string[], runtime: Runtime | undefined = runtimeOf(argv[0] ?? '')): Work {
  const isOfShell = runtime?.name === 'shell';
  let isLine = false;
  for (let at = 1; at < argv.length; at++) {
    const word = argv[at] as string;
    if (isOfShell ? /^-[a-z]*s[a-z]*$/i.test(word) : word === '-' || INLINE_CODE.test(word)) break;
    const isRun = word === 'run' && /^(bun|deno)$/.test(programName(argv[0] ?? ''));
    if (!isRun && !(isOfShell ? /^[-+]/ : /^-/).test(word))
      return { options: argv.slice(1, at), ...(isLine ? { line: word } : { scriptAt: at }) };
    isLine ||= isOfShell && /^-[a-z]*c[a-z]*$/i.test(word);
    if (runtime?.options?.includes(word) || (isOfShell && /^-[a-z]+o$/.test(word))) at++;
  }
  return { options: argv.slice(1) };
}

/** The line of `bash -c LINE`. */
export function shellLineOf(argv: string[]): string | undefined {
  return isShell(argv[0]) ? workOf(argv).line : undefined;
}
