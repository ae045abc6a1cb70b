// An agent that shows itself only when a wrapper starts it has none of planguard's settings, and so no filter.
import { parseArguments } from '../agents/arguments.ts';
import { loadCatalog, profileFor } from '../agents/profiles.ts';
import type { Run } from '../runtime/run.ts';
import { loadAdapter } from './adapter.ts';
import { discoverServers } from './discover.ts';
import { createReader } from './lookup.ts';
import type { LateStart } from './plugin.ts';
import { isRemote, situationOf } from './situation.ts';

/** Whether it may start. Its other servers are harmless: they run as commands, or their ports are closed. */
export async function mayStart(run: Run, { name, argv, env: entries, cwd }: LateStart): Promise<boolean> {
  const adapter = loadAdapter(name);
  if (!adapter) return true;
  const env = Object.fromEntries(entries.map((entry) => entry.split(/=(.*)/s)));
  const given = parseArguments(argv.slice(1), profileFor(await loadCatalog(), [name]));
  const situation = situationOf(run, { argv, env, cwd }, given, adapter);
  const servers = discoverServers(adapter, createReader(adapter, situation), situation);
  if (servers.length > 0) run.ui.notify(`MCP servers behind a wrapper need planguard --profile ${name}`);
  return !servers.some((server) => isRemote(server, env));
}
