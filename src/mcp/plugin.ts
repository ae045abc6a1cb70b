// Gives the role `server` to planguard's proxy and all that it starts, but only when the agent itself runs it. A
// model's command reaches the proxy through a shell, and so as a command, whose role never rises.
import { basename } from 'node:path';
import { programName } from '../agents/programs.ts';
import type { Caller, Exec, Objection, PluginFactory } from '../broker/plugin.ts';
import { atExecStop } from '../linux/exec-stop.ts';
import { addStartVariables } from '../linux/start-environment.ts';
import type { Grant, Role } from '../policy/types.ts';

export interface McpPluginConfig {
  /** How the command lines that planguard gave the agent begin. */
  own: string[][];
  /** The same for a proxy whose server planguard does not know. It needs the user's yes. */
  unknown: string[][];
  /** The resolved path of the `planguard` command. */
  command: string;
  /** What planguard added to NODE_OPTIONS, for the agent alone. */
  preload?: string;
  /** Agents whose servers this run is not set up to filter. */
  unprepared: string[];
  cache: string[];
  grants: { words: string[][]; sockets: string[]; writes: string[] }[];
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

export const mcpPlugin: PluginFactory = (host, config: McpPluginConfig | undefined) => {
  if (!config) return undefined;
  const answers = new Map<string, Offer>();

  function isProxy(caller: Caller, { request: { argv, path } }: Exec, starts: string[][]): boolean {
    return isAgent(caller.role) && starts.some((words) => startsWith([path, ...argv.slice(1)], words));
  }

  function needsOffer(caller: Caller, exec: Exec): boolean {
    const { argv, realPath } = exec.request;
    const isTyped = isAgent(caller.role) && realPath === config?.command && argv[1] === 'mcp' && argv[2] === 'proxy';
    return isTyped || isProxy(caller, exec, config?.unknown ?? []);
  }

  const keyOf = ({ request }: Exec): string => JSON.stringify([request.cwd, request.argv]);

  const mayStart = new Map<string, boolean>();

  function reviewAgent(exec: Exec): Objection | undefined {
    const { path, realPath, argv, cwd } = exec.request;
    const name = [path, realPath].map(programName).find((one) => config?.unprepared.includes(one));
    if (name === undefined || mayStart.get(name)) return undefined;
    if (!mayStart.has(name)) {
      const start: LateStart = { name, argv, env: exec.env, cwd };
      return host.ask<boolean>('mcp.lateStart', start, (answer) => mayStart.set(name, answer === true));
    }
    const reason = `behind this wrapper, the remote MCP servers of ${name} would not be filtered`;
    return { decision: 'deny', rule: RULE, reason, final: true, next: `start it with planguard --profile ${name}` };
  }

  return {
    roleAfterExec(caller, exec) {
      const isOffered = (): boolean => needsOffer(caller, exec) && answers.get(keyOf(exec)) === 'route';
      return caller.role === 'server' || isProxy(caller, exec, config.own) || isOffered() ? 'server' : undefined;
    },

    reviewExec(caller, exec) {
      if (!needsOffer(caller, exec)) return exec.role === 'agent' ? reviewAgent(exec) : undefined;
      const key = keyOf(exec);
      const { argv, cwd } = exec.request;
      if (!answers.has(key)) {
        return host.ask<Offer>('mcp.offer', { argv, cwd }, (answer) => answers.set(key, answer ?? 'unanswered'));
      }
      const reason = 'the user left this MCP server off';
      return answers.get(key) === 'off' ? { decision: 'deny', rule: RULE, reason, final: true } : undefined;
    },

    execAllowed(caller, exec) {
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
      const names = [basename(caller.program), basename(caller.argv[0] ?? '')];
      const matching = config.grants.filter(({ words }) =>
        words.some(([program = '', word]) => names.includes(program) && (!word || operands.includes(word))),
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
