// Puts a filter between the agent and each of its MCP servers, for this launch only, and adds the planning tools.
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { Agent } from '../agents/agent.ts';
import { loginLines } from '../agents/logins.ts';
import { packageFolder, planguardCommand } from '../runtime/folders.ts';
import { INSIDE_VARIABLE } from '../runtime/names.ts';
import type { RunSetup } from '../runtime/run.ts';
import type { KnownServer } from '../trust/servers.ts';
import { type Adapter, agentsWithoutPreload, loadAdapter } from './adapter.ts';
import type { Discovered } from './discover.ts';
import { standInForEditors } from './ide.ts';
import type { Reader } from './lookup.ts';
import { serverNeeds } from './needs.ts';
import { mcpCommand, NODE_VARIABLE, nodePreload } from './program.ts';
import type { ToolCall } from './protocol.ts';

/** What a run knows of its agent's servers. */
export interface Servers {
  adapter?: Adapter;
  configured: Discovered[];
  /** The names under which the agent knows planguard's own entries. */
  replaced: Set<string>;
  cacheVariables: Record<string, string>;
  reader?: () => Reader;
  leftOff: Set<string>;
  known: KnownServer[];
  /** For a filter in the supervisor. Resolves to the explanation of a refusal. */
  judge(call: ToolCall, withdrawn?: AbortSignal): Promise<string | undefined>;
}

export async function prepareServers(setup: RunSetup, agent: Agent): Promise<Servers> {
  const { env } = setup.launch;
  const socket = env[INSIDE_VARIABLE] as string;
  const adapter = agent.profile && (loadAdapter(agent.profile.extends ?? agent.name) ?? loadAdapter(agent.name));
  const { cacheVariables, ...needs } = serverNeeds(setup.policyInput.places);
  const servers: Servers = {
    adapter,
    configured: [],
    replaced: new Set(),
    cacheVariables,
    leftOff: new Set(),
    known: [],
    judge: async () => 'planguard: the run has not started.',
  };
  const usesPlugin = adapter && (await (await import('./replace.ts')).filterConfigured(setup, agent, adapter, servers));
  if (adapter?.ide) await standInForEditors(setup, adapter.ide, servers);

  // An agent that planguard does not know may run on Node, and then the preload filters its servers too.
  const preload = !adapter || adapter.preload ? `--require ${JSON.stringify(nodePreload)}` : undefined;
  if (preload) env.NODE_OPTIONS = `${env.NODE_OPTIONS ?? ''} ${preload}`.trim();
  if (preload || usesPlugin) env[NODE_VARIABLE] = process.execPath;

  setup.pluginConfig.mcp = { unprepared: adapter ? [] : agentsWithoutPreload() };
  setup.pluginConfig.servers = {
    starts: {
      route: mcpCommand('route', socket),
      wrap: mcpCommand('wrap', socket),
      typed: [...planguardCommand, 'mcp', 'proxy'],
    },
    known: servers.known,
    logins: await loginLines(setup, agent),
    command: realpathSync.native(join(packageFolder, 'bin/planguard')),
    preload,
    ...needs,
  };
  return servers;
}
