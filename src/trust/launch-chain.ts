// The launch chain: the shims, runners and wrapper scripts between the wrapped command and the agent.
import type { Caller, Exec } from './host.ts';
import { asLauncher, identify, type Launcher } from './launchers.ts';
import { programName } from './names.ts';
import type { OwnFiles } from './own-files.ts';
import type { Processes } from './processes.ts';
import { fromFolder, hasPlainOptions, type Program } from './program.ts';
import type { RolesConfig } from './roles.ts';
import { isInterpreter, runtimeOf, workOf } from './runtimes.ts';

/** A runner starts only what it was told to. A script may be an agent itself, so most of its children are commands. */
export type Link = Launcher['kind'] | 'script';

export class LaunchChain {
  /** The programs that a package runner has gone on to. */
  private readonly targets = new Set<string>();

  constructor(
    private readonly config: RolesConfig,
    private readonly processes: Processes,
    private readonly own: () => OwnFiles,
  ) {}

  private isAgentName(name: string): boolean {
    const { identity, knownAgents } = this.config;
    return (identity.names.includes(name) && !isInterpreter(name)) || knownAgents.includes(name);
  }

  private launcherOf({ names, argv }: Program): Launcher | undefined {
    return names.map((name) => asLauncher(name, argv, this.config.launchers)).find(Boolean);
  }

  /** Whether what a script forks is on the way to an agent, and no command that a model could have chosen. */
  private joinsFromScript({ command: { path, cwd }, program }: Exec): boolean {
    if (program.line !== undefined || (!program.shebang && !hasPlainOptions(program))) return false;
    if (program.names.some((name) => this.targets.has(name))) return true;
    const isOwn = (file: string) => this.own().file(fromFolder(cwd, file)) !== undefined;
    const file = program.shebang ? path : (program.script ?? path);
    if (program.names.some((name) => this.isAgentName(name))) return isOwn(file) || this.own().isOnSearchPath(file);
    const launcher = this.launcherOf(program);
    if (!isOwn(path)) return false;
    if (launcher?.target === undefined)
      return (
        !launcher && program.kind === 'interpreter' && !program.shebang && program.script !== undefined && isOwn(file)
      );

    const rest = program.argv.slice(launcher.target);
    const { names, start } = identify(rest, this.config.launchers);
    const word = rest[start - 1] ?? '';
    if (start === 1 || !isInterpreter(rest[0]))
      return names.some((name) => this.isAgentName(name)) && (!/^[./]/.test(word) || isOwn(word));
    return hasPlainOptions({ ...workOf(rest), runtime: runtimeOf(rest[0] ?? '') }) && isOwn(word);
  }

  /** What a launcher's exec leads to: a further link, or the end of the chain. */
  next(caller: Caller, exec: Exec): Link | 'agent' | 'command' {
    const inPlace = this.processes.get(caller.pid)?.link;
    // planguard's own launcher is the supervisor's child, and has run nothing yet.
    const isFirst = !inPlace && caller.ppid === process.pid && caller.argv[1]?.endsWith('/launcher.cjs');
    const from = inPlace ?? (isFirst ? 'commands' : (this.processes.get(caller.ppid)?.link ?? 'script'));
    if (!inPlace && from === 'script' && !this.joinsFromScript(exec)) return 'command';

    const { program } = exec;
    if (program.shebang?.throughEnv) return 'commands';
    if (program.kind !== 'shell') return this.launcherOf(program)?.kind ?? 'agent';
    if (program.script !== undefined) return 'script';
    if (program.line === undefined || from === 'commands') return 'command';
    const [first = ''] = program.line.trim().split(/\s/);
    if (from === 'packages') this.targets.add(programName(first.replace(/["']/g, '')));
    return 'script';
  }
}
