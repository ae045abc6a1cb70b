// Servers that the user's editor hands to the agent during the run.
import { agentOf } from '../agents/agent.ts';
import { relaysOf } from '../agents/relay.ts';
import { INSIDE_VARIABLE } from '../runtime/names.ts';
import type { Run } from '../runtime/run.ts';
import type { ConfiguredServer } from './expand.ts';
import { serversOf } from './feature.ts';
import { mcpCommand, TOOLS_SERVER } from './program.ts';

export type HandedServer = Pick<ConfiguredServer, 'name' | 'argv' | 'url' | 'env' | 'headers'>;

/**
 * The commands to give the agent in their place, by name, with the planning tools if it lacks them. A wrapped shell
 * has no agent, and so no server.
 */
export async function routeHandedServers(run: Run, handed: HandedServer[]): Promise<Map<string, string[]>> {
  const servers = serversOf(run);
  const routed = new Map<string, string[]>();
  if (!servers) return routed;
  for (const server of handed) {
    const { name, argv = [], env } = server;
    const at = servers.configured.findIndex((old) => old.name === name);
    const whole = { ...server, headerVariables: [], defines: {}, syntax: {}, folder: run.launch.cwd, kept: {} };
    servers.configured[at < 0 ? servers.configured.length : at] = whole;
    servers.leftOff.delete(name);
    await run.callBroker('trust.addServer', { name, argv, env, folders: [] });
    routed.set(name, [...mcpCommand('route', run.launch.env[INSIDE_VARIABLE] as string), name]);
  }
  const { converses, profile } = agentOf(run);
  const hasTools = servers.replaced.has(TOOLS_SERVER) || routed.has(TOOLS_SERVER);
  if (profile && converses && !hasTools && run.policyInput.rules.settings.plan.tools)
    routed.set(TOOLS_SERVER, relaysOf(run).tools.argv);
  return routed;
}
