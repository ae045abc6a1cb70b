// What an argv says about the program that it starts.
import { wordMatcher } from '../policy/globs.ts';
import { nameOf } from '../policy/paths.ts';
import type { Launchers } from './schema.ts';

const INLINE_CODE = /^(-[cep]|-pe|--eval|--print)(=|$)/;
const INTERPRETER_OPTIONS = ['-r', '--require', '--import', '--loader', '--conditions', '--env-file', '-X', '-W', '-I'];
const SHELL_OPTIONS = ['-o', '+o', '-O', '+O', '--rcfile', '--init-file'];
/** File names that say nothing about the program. */
const PLAIN_NAMES = ['index', 'cli', 'main', '__main__', 'bin', 'run'];

const matchers = new WeakMap<string[], ((name: string) => boolean)[]>();

export function isAmong(name: string, globs: string[]): boolean {
  if (globs.includes(name)) return true;
  const compiled = matchers.get(globs) ?? globs.filter((glob) => /[*?[]/.test(glob)).map(wordMatcher);
  matchers.set(globs, compiled);
  return compiled.some((matches) => matches(name));
}

/** `claude` for `/opt/bin/claude.exe`, `aider` for `aider==0.80`. */
export function programName(word: string): string {
  return nameOf(word)
    .replace(/(?<=.)(@|==).*/s, '')
    .replace(/\.([cm]?[jt]s|py|rb|sh|exe)$/, '');
}

/** The npm package that a file lies in. */
export function packageOf(path: string): { folder: string; name: string } | undefined {
  const found = /^.*\/node_modules\/((?:@[^/]+\/)?[^/.][^/]*)(?=\/)/s.exec(path);
  return found ? { folder: found[0], name: found[1] as string } : undefined;
}

/** The names that a file or a package goes by, the most telling first. */
export function namesOf(word: string): string[] {
  const name = programName(word);
  const inPackage = /^@[^/]+\/[^/@]+/.exec(word)?.[0] ?? packageOf(word)?.name;
  if (!inPackage) return [name];
  return [PLAIN_NAMES.includes(name) ? nameOf(inPackage) : name, inPackage];
}

/** The index of the script that an interpreter is given, or of its module. */
export function scriptIndex(argv: string[]): number | undefined {
  for (let at = 1; at < argv.length; at++) {
    const word = argv[at] as string;
    if (word === '-' || INLINE_CODE.test(word)) return undefined;
    const isRun = word === 'run' && /^(bun|deno)$/.test(programName(argv[0] ?? ''));
    if (!word.startsWith('-') && !isRun) return at;
    if (INTERPRETER_OPTIONS.includes(word) && !(word === '-I' && argv[0]?.includes('python'))) at++;
  }
  return undefined;
}

/** What a shell is told to run: a line, a script file, or, with neither, its input. */
export function shellWork(argv: string[]): { line?: string; script?: string } {
  let isLine = false;
  for (let at = 1; at < argv.length; at++) {
    const word = argv[at] as string;
    if (/^-[a-z]*s[a-z]*$/i.test(word)) return {};
    if (!/^[-+]/.test(word)) return isLine ? { line: word } : { script: word };
    isLine ||= /^-[a-z]*c[a-z]*$/i.test(word);
    if (SHELL_OPTIONS.includes(word) || /^-[a-z]+o$/.test(word)) at++;
  }
  return {};
}

export interface Launcher {
  kind: 'packages' | 'commands';
  /** The index of the program that it runs; undefined when its words are not those of a launch. */
  target: number | undefined;
}

function targetOf(argv: string[], pattern: string[], { options }: Launchers): number | undefined {
  let at = 1;
  const skipOptions = () => {
    while (/^-|^\w+=(?!=)/.test(argv[at] ?? '')) at += options.includes(argv[at] as string) ? 2 : 1;
  };
  for (const part of pattern) {
    if (part === '--') return argv.includes('--') ? argv.indexOf('--') + 1 : undefined;
    skipOptions();
    if (part !== '_' && argv[at] !== part) return undefined;
    at++;
  }
  skipOptions();
  return at < argv.length ? at : undefined;
}

export function asLauncher(name: string, argv: string[], launchers: Launchers): Launcher | undefined {
  let found: Launcher | undefined;
  for (const kind of ['packages', 'commands'] as const) {
    for (const entry of launchers[kind]) {
      if (entry !== name && !entry.startsWith(`${name} `)) continue;
      const target = targetOf(argv, entry.split(' ').slice(1), launchers);
      if (target !== undefined) return { kind, target };
      if (!isAmong(name, launchers.interpreters)) found ??= { kind, target };
    }
  }
  return found;
}

export interface Wrapped {
  names: string[];
  /** Where the agent's own arguments start. */
  start: number;
  isShell: boolean;
}

/** Looks past the launchers at the head of a command. */
export function identify(argv: string[], launchers: Launchers): Wrapped {
  for (let at = 0; ; ) {
    const rest = argv.slice(at);
    const name = programName(rest[0] ?? '');
    const target = asLauncher(name, rest, launchers)?.target;
    if (target !== undefined) {
      at += target;
      continue;
    }
    const script = isAmong(name, launchers.interpreters) ? (scriptIndex(rest) ?? 0) : 0;
    const isShell = isAmong(nameOf(rest[0] ?? ''), launchers.shells);
    return { names: namesOf(rest[script] ?? ''), start: at + script + 1, isShell };
  }
}
