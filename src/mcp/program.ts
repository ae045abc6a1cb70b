// The command lines with which an agent starts planguard's MCP proxy. They hold no secret, and they name the run's
// socket because some agents give a server no environment.
import { join } from 'node:path';
import { packageFolder } from '../runtime/folders.ts';

/** `route NAME` filters a configured server, and `wrap NAME ARGV...` any other. */
export type Job = 'route' | 'wrap';

/** The name under which an agent gets the planning tools. */
export const TOOLS_SERVER = 'planguard';

export const mcpProgram: string = join(packageFolder, 'dist/mcp.cjs');
export const relayScript: string = join(packageFolder, 'dist/relay.sh');

export const nodePreload: string = join(packageFolder, 'dist/mcp-preload.cjs');
export const agentPlugin: string = join(packageFolder, 'dist/mcp-plugin.cjs');

/** Names planguard's Node for the code that is loaded into an agent, whose own may be another. */
export const NODE_VARIABLE = 'PLANGUARD_NODE';

export function mcpCommand(job: Job, socket: string, node: string = process.execPath): string[] {
  return [node, mcpProgram, job, socket];
}
