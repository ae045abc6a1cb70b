// Gives the role `server` to planguard's proxy and all that it starts, but only when the agent itself runs it for a
// known server. A model's command reaches the proxy through a shell, and so as a command, whose role never rises.
// Until the exec is confirmed the role is `server-launcher`, which can do nothing that the agent can't.
import { basename } from 'node:path';
import { programName } from '../agents/programs.ts';
import type { Caller, Exec, Objection, PluginFactory } from '../broker/plugin.ts';
import { atExecStop } from '../linux/exec-stop.ts';
import { markOf, setMark } from '../linux/processes.ts';
import { addStartVariables } from '../linux/start-environment.ts';
import type { Grant, Role } from '../policy/types.ts';
import { markFor } from '../runtime/marks.ts';
import { createReach } from '../trust/own-files.ts';
import { isSame } from '../trust/started.ts';
import { admit, type KnownServer } from './admission.ts';

export interface McpPluginConfig {
  /** How planguard's own command lines begin. `typed` is `planguard mcp proxy`, run through Node. */
  starts: Record<'route' | 'wrap' | 'typed', string[]>;
  known: KnownServer[];
  /** A regular expression for the variables that can choose what code runs. */
  loaders: string;
  /** The resolved path of the `planguard` command. */
  command: string;
  /** What planguard added to NODE_OPTIONS, for the agent alone. */
  preload?: string;
  /** Agents whose servers this run is not set up to filter. */
  unprepared: string[];
  cache: string[];
  grants: { neededBy: string; words: string[][]; sockets: string[]; writes: string[] }[];
}

export interface LateStart {
  name: string;
  argv: string[];
  env: string[];
  cwd: string;
}

export type Offer = 'route' | 'off' | 'unanswered';

const RULE = 'mcp:server';

const isAgent = (role: Role): boolean => role === 'agent' || role === 'launcher';
const startsWith = (argv: string[], words: string[]): boolean => words.every((word, index) => argv[index] === word);

export const mcpPlugin: PluginFactory<'mcp'> = (host, config) => {
  if (!config) return undefined;
  const answers = new Map<string, Offer>();

  const { starts, known } = config;
  const loaders = new RegExp(config.loaders, 'i');
  /** The grants that a confirmed server's command calls for. */
  const needed = new Set<McpPluginConfig['grants'][number]>();

  const runs = ({ request: { argv, path } }: Exec, start: string[]): boolean =>
    startsWith([path, ...argv.slice(1)], start);

  function configuredServer(exec: Exec): KnownServer | undefined {
    const [name, ...argv] = exec.request.argv.slice(starts.route.length);
    if (runs(exec, starts.route)) return known.find((server) => server.name === name);
    const fitting =
      runs(exec, starts.wrap) && argv.length > 0 ? known.filter((server) => isSame(server.argv, argv)) : [];
    const hasItsVariables = ({ env }: KnownServer) =>
      Object.entries(env).every((entry) => exec.env.includes(entry.join('=')));
    return fitting.find(hasItsVariables) ?? fitting[0];
  }

  function needsOffer(caller: Caller, exec: Exec): boolean {
    if (!isAgent(caller.role)) return false;
    const { argv, realPath } = exec.request;
    const isTyped = realPath === config?.command && argv[1] === 'mcp' && argv[2] === 'proxy';
    return isTyped || runs(exec, starts.typed) || (runs(exec, starts.wrap) && !configuredServer(exec));
  }

  function serverOf(caller: Caller, exec: Exec): KnownServer | undefined {
    if (!needsOffer(caller, exec)) return configuredServer(exec);
    const { argv, cwd } = exec.request;
    return answers.get(keyOf(exec)) === 'route' ? { name: '', argv, env: {}, folders: [cwd] } : undefined;
  }

  function confirm(caller: Caller, exec: Exec): () => void {
    const { pid, tid } = caller;
    const server = serverOf(caller, exec);
    const base = (markOf(tid) as number) - markFor('server-launcher', 0);
    return atExecStop(pid, tid, (isStopped) => {
      const isServer = isStopped && server !== undefined && admit(pid, exec.request, server, loaders, host);
      // If this fails, the role stays one with no rights of its own.
      setMark(pid, markFor(isServer ? 'server' : 'command', base));
      if (!isServer) {
        const reason = 'it did not start as it was checked, so it runs as a command and not as an MCP server';
        host.log({ kind: 'command', decision: 'deny', pid, argv: exec.request.argv.slice(0, 1), rule: RULE, reason });
        return;
      }
      for (const grant of config?.grants ?? []) {
        if (new RegExp(grant.neededBy).test(server.argv.join(' '))) needed.add(grant);
      }
    });
  }

  const keyOf = ({ request }: Exec): string => JSON.stringify([request.cwd, request.argv]);

  const mayStart = new Map<string, boolean>();

  function reviewAgent(exec: Exec): Objection | undefined {
    const { path, realPath, argv, cwd } = exec.request;
    const name = [path, realPath].map(programName).find((one) => config?.unprepared.includes(one));
    if (name === undefined || mayStart.get(name)) return undefined;
    if (!mayStart.has(name)) {
      const start: LateStart = { name, argv, env: exec.env, cwd };
      return host.ask('mcp.lateStart', start, (answer) => mayStart.set(name, answer === true));
    }
    const reason = `behind this wrapper, the remote MCP servers of ${name} would not be filtered`;
    return {
      decision: 'deny',
      source: 'plugin',
      rule: RULE,
      reason,
      final: true,
      next: `start it with planguard --profile ${name}`,
    };
  }

  return {
    roleAfterExec(caller, exec) {
      if (caller.role === 'server') return 'server';
      if (!isAgent(caller.role)) return undefined;
      if (serverOf(caller, exec)) return 'server-launcher';
      return needsOffer(caller, exec) || runs(exec, starts.route) ? 'command' : undefined;
    },

    reviewExec(caller, exec) {
      if (!needsOffer(caller, exec)) return exec.role === 'agent' ? reviewAgent(exec) : undefined;
      const key = keyOf(exec);
      const { argv, cwd } = exec.request;
      if (!answers.has(key)) {
        return host.ask('mcp.offer', { argv, cwd }, (answer) => answers.set(key, answer ?? 'unanswered'));
      }
      const reason = 'the user left this MCP server off';
      return answers.get(key) === 'off'
        ? { decision: 'deny', source: 'plugin', rule: RULE, reason, final: true }
        : undefined;
    },

    execAllowed(caller, exec) {
      if (exec.role === 'server-launcher') return confirm(caller, exec);
      if (!config.preload || !isAgent(caller.role) || isAgent(exec.role)) return undefined;
      const options = exec.env.find((entry) => entry.startsWith('NODE_OPTIONS='))?.replace('NODE_OPTIONS=', '');
      if (!options?.includes(config.preload)) return undefined;
      const own = options.replace(config.preload, '').trim();
      // Where this fails, the preload stays and does nothing.
      return atExecStop(caller.pid, caller.tid, (isStopped) => {
        if (isStopped) addStartVariables(caller.pid, new Map([['NODE_OPTIONS', own || undefined]]));
      });
    },

    grantOf(caller): Grant | undefined {
      if (caller.role !== 'server') return undefined;
      const operands = caller.argv.slice(1).map((word) => basename(word));
      const name = basename(caller.program);
      const matching = [...needed].filter(
        ({ words }) =>
          words.some(([program, word]) => program === name && (!word || operands.includes(word))) &&
          createReach(host.policy, host.policyInput, '/').ownFile(caller.program) !== undefined,
      );
      return {
        rule: RULE,
        network: true,
        sockets: matching.flatMap(({ sockets }) => sockets),
        writes: [...config.cache, ...matching.flatMap(({ writes }) => writes)],
      };
    },
  };
};
