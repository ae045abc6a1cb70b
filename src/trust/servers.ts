// Gives the role `server` to planguard's MCP proxy and all that it starts, but only when the agent itself runs it for
// a known server. Until the exec is confirmed the role is `server-launcher`, which can do nothing that the agent can't.
import { basename } from 'node:path';
import { markOf, setMark } from '../linux/processes.ts';
import { isWithin } from '../policy/paths.ts';
import type { Grant, Verdict } from '../policy/types.ts';
import { markFor } from '../runtime/marks.ts';
import type { Claim } from './confirm.ts';
import { type Caller, type Exec, type Host, splitVariable, type Wait } from './host.ts';
import { isSame } from './names.ts';
import type { OwnFiles } from './own-files.ts';
import { realFile } from './program.ts';

/** A server that may start: one of the config's, or one that the user said yes to. */
export interface KnownServer {
  name: string;
  argv: string[];
  env: Record<string, string>;
  /** Folders of its own that it may start in. */
  folders: string[];
}

export interface ServersConfig {
  /** How planguard's own command lines begin. `typed` is `planguard mcp proxy`, run through Node. */
  starts: Record<'route' | 'wrap' | 'typed', string[]>;
  known: KnownServer[];
  /** Shell lines with which the agent fetches its key. They need what a server has. */
  logins: string[];
  /** A regular expression for the variables that can choose what code runs. */
  loaders: string;
  /** The resolved path of the `planguard` command. */
  command: string;
  /** What planguard added to NODE_OPTIONS, for the agent alone. */
  preload?: string;
  cache: string[];
  grants: { neededBy: string; words: string[][]; sockets: string[]; writes: string[] }[];
}

export type Offer = 'route' | 'off' | 'unanswered';

const RULE = 'mcp:server';
const LEFT_OFF: Verdict = {
  decision: 'deny',
  source: 'guard',
  rule: RULE,
  reason: 'the user left this MCP server off',
  final: true,
};

const runs = ({ command: { argv, path } }: Exec, [program, ...words]: string[]): boolean =>
  path === program && words.every((word, index) => argv[index + 1] === word);

export class Servers {
  private readonly answers = new Map<string, Offer>();
  /** The grants that a confirmed server's command calls for. */
  private readonly needed = new Set<ServersConfig['grants'][number]>();

  constructor(
    private readonly host: Host,
    readonly config: ServersConfig,
    private readonly own: () => OwnFiles,
  ) {}

  /** Adds one that the user's editor named, in place of any of that name. */
  add(server: KnownServer): void {
    this.config.known = [...this.config.known.filter(({ name }) => name !== server.name), server];
  }

  private configured(exec: Exec): KnownServer | undefined {
    const { starts, known } = this.config;
    const { line, options } = exec.program;
    const isLogin = line !== undefined && this.config.logins.includes(line) && exec.command.argv.length === 3;
    if (isLogin && isSame(options, ['-c']) && this.own().file(exec.command.path))
      return { name: '', argv: [], env: {}, folders: [] };
    const [name, ...argv] = exec.command.argv.slice(starts.route.length);
    if (runs(exec, starts.route)) return known.find((server) => server.name === name);
    const fitting = runs(exec, starts.wrap) && argv.length > 0 ? known.filter((one) => isSame(one.argv, argv)) : [];
    const hasItsVariables = ({ env }: KnownServer) =>
      Object.entries(env).every((entry) => exec.env.includes(entry.join('=')));
    return fitting.find(hasItsVariables) ?? fitting[0];
  }

  /** For an exec by the agent: the server that it starts, or that it is the proxy but no server. */
  find(exec: Exec): { server?: KnownServer; refusal?: Verdict } | Wait | undefined {
    const [{ starts, command }, { argv, realPath, cwd }] = [this.config, exec.command];
    const server = this.configured(exec);
    if (server || runs(exec, starts.route)) return { server };
    const isTyped = realPath === command && argv[1] === 'mcp' && argv[2] === 'proxy';
    if (!isTyped && !runs(exec, starts.typed) && !runs(exec, starts.wrap)) return undefined;

    const key = JSON.stringify([cwd, argv]);
    const answer = this.answers.get(key);
    if (!answer)
      return this.host.ask('trust.offer', { argv, cwd }, (one) => this.answers.set(key, one ?? 'unanswered'));
    if (answer === 'route') return { server: { name: '', argv, env: {}, folders: [cwd] } };
    return { refusal: answer === 'off' ? LEFT_OFF : undefined };
  }

  /** Each variable that can choose what code runs goes back to the config's or the user's value. */
  private variablesFor(env: string[], server: KnownServer): Claim['variables'] {
    const loaders = new RegExp(this.config.loaders, 'i');
    const changes: Claim['variables'] = {};
    for (const [name, value] of env.map(splitVariable).filter(([name]) => loaders.test(name))) {
      const given = server.env[name] ?? this.host.policyInput.places.variables[name];
      // A version manager on the way to the agent adds to PATH.
      const isSafe = (folder: string): boolean => given?.split(':').includes(folder) || this.own().isPlace(folder);
      const wanted = name === 'PATH' ? value.split(':').filter(isSafe).join(':') || '/usr/bin:/bin' : given;
      if (wanted !== value) changes[name] = wanted;
    }
    return changes;
  }

  claim({ pid, tid }: Caller, { command, env, program }: Exec, server: KnownServer): Claim {
    const { cwd, path, realPath, argv } = command;
    const base = (markOf(tid) as number) - markFor('server-launcher', 0);
    const folders = [this.host.policyInput.places.workspace, ...server.folders];
    const isInPlace = folders.some((folder) => isWithin(cwd, folder)) || this.own().isPlace(cwd);
    // The `planguard` command is a script, which Node opens later by this name.
    const keepsItsName = !program.shebang || path === realPath || this.own().file(path) !== undefined;
    return {
      expected: { binary: realFile(program.interpreters?.at(-1) ?? realPath) ?? '', before: program.before },
      variables: this.variablesFor(env, server),
      obstacle: () => (isInPlace && keepsItsName ? undefined : 'it starts from a place that a run can write'),
      settle: (fault) => {
        // If this fails, the role stays one with no rights of its own.
        setMark(pid, markFor(fault === undefined ? 'server' : 'command', base));
        if (fault !== undefined) {
          const reason = `${fault}, so it runs as a command and not as an MCP server`;
          return this.host.log({ kind: 'command', decision: 'deny', pid, argv: argv.slice(0, 1), rule: RULE, reason });
        }
        for (const grant of this.config.grants)
          if (new RegExp(grant.neededBy).test(server.argv.join(' '))) this.needed.add(grant);
      },
    };
  }

  grantOf(caller: Caller): Grant {
    const operands = caller.argv.slice(1).map((word) => basename(word));
    const name = basename(caller.program);
    const matching = [...this.needed].filter(
      ({ words }) =>
        words.some(([program, word]) => program === name && (!word || operands.includes(word))) &&
        this.own().file(caller.program) !== undefined,
    );
    return {
      rule: RULE,
      network: true,
      sockets: matching.flatMap(({ sockets }) => sockets),
      writes: [...this.config.cache, ...matching.flatMap(({ writes }) => writes)],
    };
  }
}
