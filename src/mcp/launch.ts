// Puts a filter between the agent and each of its MCP servers, for this launch only, and adds the planning tools.
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Agent } from '../agents/agent.ts';
import { parseArguments } from '../agents/arguments.ts';
import { type Document, fill } from '../agents/documents.ts';
import { Failure } from '../runtime/failure.ts';
import { packageFolder, planguardCommand } from '../runtime/folders.ts';
import { INSIDE_VARIABLE } from '../runtime/names.ts';
import type { RunSetup } from '../runtime/run.ts';
import { plainLine } from '../text/plain.ts';
import { type Adapter, agentsWithoutPreload, loadAdapter } from './adapter.ts';
import { type Discovered, discoverServers } from './discover.ts';
import { endpointOf } from './expand.ts';
import { createReader, type Reader } from './lookup.ts';
import { serverNeeds } from './needs.ts';
import type { McpPluginConfig } from './plugin.ts';
import { agentPlugin, mcpCommand, NODE_VARIABLE, nodePreload, TOOLS_SERVER } from './program.ts';
import { isRemote, situationOf } from './situation.ts';

/** What a run knows of its agent's servers. */
export interface Servers {
  adapter?: Adapter;
  configured: Discovered[];
  /** The names under which the agent knows planguard's own entries. */
  replaced: Set<string>;
  cacheVariables: Record<string, string>;
  reader?: () => Reader;
  leftOff: Set<string>;
}

/** Adds planguard's entries to the agent's servers. Resolves to whether its plugin is loaded too. */
async function replaceServers(setup: RunSetup, agent: Agent, servers: Servers, reader: Reader): Promise<boolean> {
  const adapter = servers.adapter as Adapter;
  const { replace, hook, plugin, without_hooks } = adapter;
  if (!replace || !agent.converses) return false;
  const socket = setup.launch.env[INSIDE_VARIABLE] as string;
  const entries: Record<string, Document> = {};
  const add = (name: string, argv: string[], extra?: Document): void => {
    entries[name] = { ...extra, ...fill(replace.entry, { argv, program: argv[0], arguments: argv.slice(1) }) };
    servers.replaced.add(name);
  };
  const route = ({ name, kept, url, headerVariables }: Discovered): void => {
    const argv = [...mcpCommand('route', socket), name];
    if (url === undefined || !replace.http_suffix) {
      add(name, argv, adapter.merges ? undefined : kept);
      return;
    }
    const variables = { [replace.passed_variables as string]: headerVariables.map(({ variable }) => variable) };
    add(name + replace.http_suffix, argv, { ...kept, ...variables });
    entries[name] = replace.off as Document;
  };

  const isLocked = reader.holds('locked');
  const hasRemote = servers.configured.some((server) => isRemote(server, setup.launch.env));
  const canPlugIn = plugin !== undefined && !reader.holds('plugin_off');
  const usesPlugin = canPlugIn && (hasRemote || reader.holds('plugin_needed'));
  const isWatched = usesPlugin || (hook !== undefined && agent.hasHooks);

  for (const server of servers.configured) {
    if (server.url === undefined ? isLocked : isWatched) continue;
    const { name, url = '' } = server;
    if (isLocked) {
      throw new Failure(
        `the MCP server ${plainLine(name)} can't be filtered: a policy fixes it, and the agent's hooks are off. Switch them on.`,
      );
    }
    const answer = isRemote(server, setup.launch.env)
      ? await (await import('./offers.ts')).offerEndpoint(setup, name, url)
      : 'route';
    if (answer === 'route') route(server);
    else {
      servers.leftOff.add(name);
      // With no switch for it, the entry becomes a proxy that refuses to start.
      if (replace.off) entries[name] = replace.off;
      else route(server);
    }
  }
  if (setup.policyInput.rules.settings.plan.tools && !setup.options.side && !isLocked) {
    add(TOOLS_SERVER, mcpCommand('serve', socket), replace.tools);
  }

  if (Object.keys(entries).length > 0) agent.addSettings({ [replace.at]: entries }, replace.carrier);
  if (usesPlugin) agent.addSettings(fill(plugin.settings, { url: pathToFileURL(agentPlugin).href }));
  if (hook && !isWatched) {
    if (without_hooks?.settings) agent.addSettings(without_hooks.settings);
    agent.addArguments(...(without_hooks?.arguments ?? []));
  }
  return usesPlugin;
}

export async function prepareServers(setup: RunSetup, agent: Agent): Promise<Servers> {
  const { env } = setup.launch;
  const socket = env[INSIDE_VARIABLE] as string;
  const adapter = agent.profile && (loadAdapter(agent.profile.extends ?? agent.name) ?? loadAdapter(agent.name));
  const { cacheVariables, ...needs } = serverNeeds(setup.policyInput.places);
  const servers: Servers = { adapter, configured: [], replaced: new Set(), cacheVariables, leftOff: new Set() };
  let usesPlugin = false;

  if (adapter) {
    const situation = situationOf(setup, setup.launch, parseArguments(agent.userArguments, agent.profile), adapter);
    servers.reader = () => createReader(adapter, situation);
    const reader = servers.reader();
    servers.configured = discoverServers(adapter, reader, situation);
    usesPlugin = await replaceServers(setup, agent, servers, reader);
    for (const server of servers.configured) {
      if (server.url !== undefined && !servers.replaced.has(server.name))
        agent.allowLocalUrl(endpointOf(server, env).url);
    }
    if (adapter.hook) agent.watchTools(`${adapter.hook.tool.split('{')[0]}.*`);
  }

  // An agent that planguard does not know may run on Node, and then the preload filters its servers too.
  const preload = !adapter || adapter.preload ? `--require ${JSON.stringify(nodePreload)}` : undefined;
  if (preload) env.NODE_OPTIONS = `${env.NODE_OPTIONS ?? ''} ${preload}`.trim();
  if (preload || usesPlugin) env[NODE_VARIABLE] = process.execPath;

  const wrap = mcpCommand('wrap', socket);
  const wrapIsOwn = usesPlugin || adapter?.preload;
  setup.pluginConfig.mcp = {
    own: [mcpCommand('serve', socket), mcpCommand('route', socket), ...(wrapIsOwn ? [wrap] : [])],
    unknown: [[...planguardCommand, 'mcp', 'proxy'], ...(wrapIsOwn ? [] : [wrap])],
    command: realpathSync.native(join(packageFolder, 'bin/planguard')),
    preload,
    unprepared: adapter ? [] : agentsWithoutPreload(),
    ...needs,
  } satisfies McpPluginConfig;
  return servers;
}
