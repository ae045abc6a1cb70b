// The role of a process after an exec. A role never rises, and whatever is in doubt is a command.
import { isBelow, nameOf } from '../policy/paths.ts';
import type { Role, Verdict } from '../policy/types.ts';
import type { Caller, Exec, Host, Wait } from './host.ts';
import { LaunchChain, type Link } from './launch-chain.ts';
import type { Launchers } from './launchers.ts';
import { isAmong, isSame, programName } from './names.ts';
import type { OwnFiles } from './own-files.ts';
import type { Processes } from './processes.ts';
import { type AgentStart, isRestart, loadsAsAgent } from './restart.ts';
import type { KnownServer, Servers } from './servers.ts';

/** The agent's names, and what its profile says of the programs that it starts. */
export interface Identity {
  names: string[];
  profile?: {
    wraps?: string[];
    helpers?: string[];
    helper_scripts?: string[];
    command_marker?: string;
    other_program?: { variable: string };
  };
}

export interface RolesConfig {
  identity: Identity;
  launchers: Launchers;
  /** The commands of every known agent. */
  knownAgents: string[];
  /** Helpers that run what a repository's config names. */
  configurableHelpers: string[];
  /** The clipboard's and the notifications' programs. */
  desktopHelpers: string[];
  /** What planguard gave the agent to run: the relay's commands, its hooks' shell lines, and the stand-in opener. */
  relays: string[][];
  hookLines: string[];
  opener: string | undefined;
}

export interface Assignment {
  role: Role;
  link?: Link;
  server?: KnownServer;
  /** It may not start, whatever the rules say. */
  refusal?: Verdict;
}

const MAX_NAMES = 16;
const MAX_REMEMBERED = 256;
/** How long the list of scripts that the agent's settings name is taken to hold. */
const SCRIPTS_MS = 2000;
/** With another, such as `--rcfile`, a shell may run more than its line. */
const PLAIN_SHELL_OPTION = /^-[cfil]+$|^--(login|noprofile|norc)$/;

const COMMAND: Assignment = { role: 'command' };
const HELPER: Assignment = { role: 'helper' };
const byProfile = (reason: string): Verdict => ({ decision: 'allow', source: 'profile', rule: 'profile', reason });

export class Roles {
  private readonly chain: LaunchChain;
  private agentStart: AgentStart | undefined;
  private scripts = { paths: [] as string[], until: 0 };
  /** An agent starts the same few programs hundreds of times. Only a yes is kept, until the policy changes. */
  private readonly ownPrograms = new WeakMap<OwnFiles, Set<string>>();

  constructor(
    private readonly host: Host,
    private readonly config: RolesConfig,
    processes: Processes,
    private readonly servers: Servers | undefined,
    private readonly own: () => OwnFiles,
  ) {
    this.chain = new LaunchChain(config, processes, own);
  }

  /** The first line that applies decides. */
  assign(caller: Caller, exec: Exec): Assignment | Wait {
    if (caller.role === 'server') return { role: 'server' };
    if (caller.role === 'helper') return this.staysHelper(caller, exec) ? HELPER : COMMAND;
    if (caller.role !== 'launcher' && caller.role !== 'agent') return COMMAND;

    const proxy = this.servers?.find(exec);
    if (proxy) return 'wait' in proxy ? proxy : { ...proxy, role: proxy.server ? 'server-launcher' : 'command' };
    if (this.isRelay([exec.command.path, ...exec.command.argv.slice(1)])) return HELPER;
    if (caller.role === 'launcher') return this.afterLauncher(caller, exec);

    const { identity } = this.config;
    const marker = identity.profile?.command_marker;
    if (marker !== undefined && caller.argv[1] === marker) return COMMAND;
    if (this.agentStart && isRestart(caller, exec, this.agentStart, identity, this.own())) return { role: 'agent' };
    return this.isHousekeeping(exec) && this.isOwnProgram(exec) ? HELPER : COMMAND;
  }

  /** The exec goes ahead. */
  admitted(caller: Caller, { command, env, program }: Exec, role: Role): void {
    if (role === 'agent' && caller.role === 'launcher')
      this.agentStart = { exec: { command, env, program }, at: Date.now() };
  }

  /** Lets planguard's own programs and the user's hooks start. That gives them no right but to run. */
  excuse(caller: Caller, exec: Exec, role: Role, verdict: Verdict): Verdict | Wait {
    if (verdict.decision === 'allow') return verdict;
    const { path, argv, realPath } = exec.command;
    // A rule against `sh` or `cat` is about the model's commands, and an agent goes on with a tool whose hook fails.
    const isPlanguards =
      role === 'helper' &&
      (this.isRelay([path, ...argv.slice(1)]) ||
        (isSame(argv, ['cat']) && this.isRelay(caller.argv)) ||
        this.config.hookLines.includes(exec.program.line ?? ''));
    if (isPlanguards) return byProfile('planguard gave it to the agent to run');
    if (verdict.source !== 'mode') return verdict;
    if (path === this.config.opener) return byProfile('the page opens outside the guard');
    if (Date.now() > this.scripts.until) {
      return this.host.ask('trust.namedScripts', undefined, (paths = []) => {
        this.scripts = { paths, until: Date.now() + SCRIPTS_MS };
      });
    }
    return this.scripts.paths.includes(realPath) ? byProfile('the agent’s settings name it') : verdict;
  }

  private isRelay(argv: string[]): boolean {
    return this.config.relays.some((relay) => isSame(relay, argv));
  }

  private isOwnProgram({ command: { path, realPath } }: Exec): boolean {
    const [own, key] = [this.own(), `${path}\0${realPath}`];
    const known = this.ownPrograms.get(own) ?? new Set();
    this.ownPrograms.set(own, known);
    if (known.has(key)) return true;
    if (own.file(path.startsWith('/proc/') ? realPath : path) !== realPath) return false;
    if (known.size < MAX_REMEMBERED) known.add(key);
    return true;
  }

  private afterLauncher(caller: Caller, exec: Exec): Assignment | Wait {
    const link = this.chain.next(caller, exec);
    if (link === 'command') return COMMAND;
    if (link !== 'agent') return { role: 'launcher', link };
    // Behind a wrapper or a package runner, the agent's name shows only now.
    const [{ kind, script, names }, { identity }] = [exec.program, this.config];
    const isNew = (kind === 'binary' || script !== undefined) && !identity.names.includes(names[0] ?? '');
    if (identity.profile || !isNew || identity.names.length >= MAX_NAMES) return { role: 'agent' };
    return this.host.ask('trust.identified', { names }, (adopted) => {
      this.config.identity = adopted ?? { names: [...identity.names, ...names] };
    });
  }

  private staysHelper(caller: Caller, exec: Exec): boolean {
    const isConfigurable = (path: string) => isAmong(nameOf(path), this.config.configurableHelpers);
    return (!isConfigurable(caller.program) || isConfigurable(exec.command.path)) && this.isOwnProgram(exec);
  }

  private isEditor({ command, program: { names, argv } }: Exec): boolean {
    const { variables, temp } = this.host.policyInput.places;
    return [variables.VISUAL, variables.EDITOR].some((editor) => {
      const [program = '', ...options] = editor?.trim().split(/\s+/) ?? [];
      const isAsSet = names[0] === programName(program) && argv.slice(1, -1).join(' ') === options.join(' ');
      return isAsSet && isBelow(command.argv.at(-1) ?? '', temp);
    });
  }

  private isHousekeeping(exec: Exec): boolean {
    const { identity, hookLines, desktopHelpers } = this.config;
    const { helpers, helper_scripts = [] } = identity.profile ?? {};
    const { line, options } = exec.program;
    if (line !== undefined) {
      if (!options.every((word) => PLAIN_SHELL_OPTION.test(word))) return false;
      return hookLines.includes(line) || helper_scripts.some((source) => new RegExp(source).test(line));
    }
    const name = nameOf(exec.command.path);
    if (isAmong(name, helpers)) return true;
    // No profile vouches that the model can't start these, with variables of its choice.
    const isForUser = isAmong(name, desktopHelpers) || this.isEditor(exec);
    return isForUser && this.agentStart !== undefined && loadsAsAgent(exec, this.agentStart);
  }
}
