// The ways to start a proxy. Each resolves to its exit status.

import { callFromInside, INSIDE_VARIABLE } from '../runtime/channel.ts';
import { Failure } from '../runtime/failure.ts';
import { type ConfiguredServer, endpointOf, expand, expandAll } from './expand.ts';
import type { Endpoint } from './http.ts';
import { findName, guessName, judgeInside, judgeOutside } from './judges.ts';
import type { Judge } from './messages.ts';
import { FILTERED_VARIABLE, proxyEndpoint, proxyProgram } from './proxy.ts';

export type Target = { argv: string[] } | Endpoint;

/** The run's answer to `mcp.route`. `cache` holds variables for a server that is a program. */
export interface Route {
  server?: ConfiguredServer;
  cache: Record<string, string>;
}

/** Its own copy wins over a variable in any letter case, as npm reads both. */
function withCache(cache: Record<string, string>, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const replaced = Object.keys(cache).map((name) => name.toLowerCase());
  const rest = Object.entries(env).filter(([name]) => !replaced.includes(name.toLowerCase()));
  return { ...Object.fromEntries(rest), ...cache };
}

export async function proxyConfigured(name: string): Promise<number> {
  const { server, cache } = await callFromInside('mcp.route', { name });
  if (!server) throw new Failure('this run knows no such MCP server.');
  const judge = judgeInside(() => name);
  if (!server.argv) return proxyEndpoint(endpointOf(server, process.env), judge);
  const env = { ...process.env, ...server.defines, ...expandAll(server.env, server, process.env) };
  const argv = server.argv.map((word) => expand(word, server, process.env));
  return proxyProgram({ argv, env: withCache(cache, env) }, judge);
}

export async function proxyTarget(target: Target, options: { name?: string; run?: string }): Promise<number> {
  const isInside = process.env[INSIDE_VARIABLE] !== undefined;
  const seen = 'argv' in target ? { argv: target.argv, env: process.env } : target;
  const name = options.name || (isInside ? await findName(seen) : guessName(target));
  let judge: Judge = isInside ? judgeInside(() => name) : judgeOutside(name, options.run);
  if (isInside && process.env[FILTERED_VARIABLE]) judge = async () => undefined;
  if (!('argv' in target)) return proxyEndpoint(target, judge);
  const { cache } = isInside ? await callFromInside('mcp.route', {}) : { cache: {} };
  return proxyProgram({ argv: target.argv, env: withCache(cache, process.env) }, judge);
}
