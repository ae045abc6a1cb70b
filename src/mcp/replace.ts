// Finds a known agent's servers, and replaces or watches each of them.
import { pathToFileURL } from 'node:url';
import type { Agent } from '../agents/agent.ts';
import { parseArguments } from '../agents/arguments.ts';
import { type Document, fill } from '../agents/documents.ts';
import { relaysOf } from '../agents/relay.ts';
import { noteUrls, noteVariable } from '../hosts/settings.ts';
import { Failure } from '../runtime/failure.ts';
import { INSIDE_VARIABLE } from '../runtime/names.ts';
import type { RunSetup } from '../runtime/run.ts';
import { plainLine } from '../text/plain.ts';
import type { Adapter } from './adapter.ts';
import { type Discovered, discoverServers } from './discover.ts';
import { endpointOf, expand, expandAll } from './expand.ts';
import type { Servers } from './launch.ts';
import { createReader, type Reader } from './lookup.ts';
import { agentPlugin, mcpCommand, TOOLS_SERVER } from './program.ts';
import { isRemote, situationOf } from './situation.ts';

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
  const hasHttp = servers.configured.some(({ url }) => url !== undefined);
  const isWatched = usesPlugin || (hook !== undefined && (await agent.hooksCanGuard(hasHttp)));

  for (const server of servers.configured) {
    if (server.url === undefined ? isLocked : isWatched) continue;
    const { name, url = '' } = server;
    if (isLocked) {
      throw new Failure(
        `the MCP server ${plainLine(name)} can't be filtered: a policy fixes it, and the agent's hooks are off or too old. Switch them on, or update it.`,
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
    add(TOOLS_SERVER, relaysOf(setup).tools.argv, replace.tools);
  }

  if (Object.keys(entries).length > 0) agent.addSettings({ [replace.at]: entries }, replace.carrier);
  if (usesPlugin) agent.addSettings(fill(plugin.settings, { url: pathToFileURL(agentPlugin).href }));
  if (hook && !isWatched) {
    if (without_hooks?.settings) agent.addSettings(without_hooks.settings);
    agent.addArguments(...(without_hooks?.arguments ?? []));
  }
  return usesPlugin;
}

/** Resolves to whether planguard's plugin is loaded into the agent. */
export async function filterConfigured(
  setup: RunSetup,
  agent: Agent,
  adapter: Adapter,
  servers: Servers,
): Promise<boolean> {
  const { env } = setup.launch;
  const situation = situationOf(setup, setup.launch, parseArguments(agent.userArguments, agent.profile), adapter);
  servers.reader = () => createReader(adapter, situation);
  const reader = servers.reader();
  servers.configured = discoverServers(adapter, reader, situation);
  const usesPlugin = await replaceServers(setup, agent, servers, reader);
  for (const server of servers.configured) {
    if (server.url !== undefined && !servers.replaced.has(server.name))
      agent.allowLocalUrl(endpointOf(server, env).url);
  }
  servers.known = servers.configured.map((server) => ({
    name: server.name,
    argv: server.argv?.map((word) => expand(word, server, env)) ?? [],
    env: expandAll(server.env, server, env),
    folders: Object.values(server.defines).filter((path) => path !== '/'),
  }));
  const { hosts } = setup.policyInput;
  if (hosts) {
    for (const server of servers.configured) if (server.url !== undefined) noteUrls(hosts, endpointOf(server, env).url);
    for (const known of servers.known) {
      for (const word of known.argv) noteUrls(hosts, word);
      for (const [name, value] of Object.entries(known.env)) noteVariable(hosts, name, `${value}`);
    }
  }
  if (adapter.hook) agent.watchTools(`${adapter.hook.tool.split('{')[0]}.*`);
  return usesPlugin;
}
