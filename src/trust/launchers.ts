// The programs at the head of a command that only start another: `env`, `npx`, a version manager.
import { namesOf, programName } from './names.ts';
import { isInterpreter, isShell, workOf } from './runtimes.ts';

/** From rules/agents/_common.toml. */
export interface Launchers {
  packages: string[];
  commands: string[];
  options: string[];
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
      if (!isInterpreter(name)) found ??= { kind, target };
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
    const target = asLauncher(programName(rest[0] ?? ''), rest, launchers)?.target;
    if (target !== undefined) {
      at += target;
      continue;
    }
    const script = isInterpreter(rest[0]) ? (workOf(rest).scriptAt ?? 0) : 0;
    return { names: namesOf(rest[script] ?? ''), start: at + script + 1, isShell: isShell(rest[0]) };
  }
}
