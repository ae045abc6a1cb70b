// What servers may write and reach in every mode, from rules/mcp/servers.toml.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { escapeGlob } from '../policy/globs.ts';
import { expandPath, fixedPartOf } from '../policy/rule-paths.ts';
import type { Places } from '../policy/types.ts';
import { resolveExisting } from '../runtime/places.ts';
import type { ServersConfig } from '../trust/servers.ts';
import { loadServerNeeds } from './adapter.ts';

export interface Needs extends Pick<ServersConfig, 'cache' | 'grants' | 'loaders'> {
  cacheVariables: Record<string, string>;
}

/**
 * Only servers can write their cache in a read-only mode. In the run's TMPDIR, a command could plant code that a
 * server then runs with the network.
 */
export function serverNeeds(places: Places): Needs {
  const { cache, grant, loaders } = loadServerNeeds();
  const folder = join(resolveExisting(fixedPartOf(expandPath('$XDG_CACHE_HOME', places) as string)), 'planguard/mcp');
  const missing: string[] = [];
  for (let parent = dirname(folder); !existsSync(parent); parent = dirname(parent)) missing.push(escapeGlob(parent));

  const { DOCKER_HOST, CONTAINER_HOST } = places.variables;
  const hosts = [DOCKER_HOST, CONTAINER_HOST].flatMap((host) => /^unix:\/\/(\/.+)/.exec(host ?? '')?.[1] ?? []);
  const globsOf = (patterns: string[] = []): string[] =>
    patterns.flatMap((pattern) =>
      pattern === '{host}'
        ? hosts.map((host) => escapeGlob(resolveExisting(host)))
        : (expandPath(pattern, places) ?? []),
    );
  return {
    loaders: `^(${loaders.join('|')})$`,
    cache: [`${escapeGlob(folder)}/**`, ...missing],
    cacheVariables: Object.fromEntries(Object.entries(cache).map(([name, part]) => [name, join(folder, part)])),
    grants: grant.map(({ needed_by, words, sockets, writes }) => ({
      neededBy: needed_by,
      words: words.map((command) => command.split(' ')),
      sockets: globsOf(sockets),
      writes: globsOf(writes),
    })),
  };
}
