// A plugin in opencode's format. Its `config` hook sees the final configuration, before any server starts.
import { behindProxy, filterHttpServers } from '../mcp/in-agent.ts';

interface Config {
  mcp?: Record<string, { command?: string[]; url?: string }>;
}

const names = new Map<string, Set<string>>();

function config({ mcp = {} }: Config): void {
  for (const [name, server] of Object.entries(mcp)) {
    if (server.command) server.command = behindProxy(server.command, name);
    else if (server.url && URL.canParse(server.url)) {
      const { href } = new URL(server.url);
      names.set(href, new Set(names.get(href)).add(name));
    }
  }
}

filterHttpServers((url) => {
  const [name, other] = names.get(url) ?? [];
  return other === undefined ? name : undefined;
});

export const id = 'planguard-mcp';
export const server = async () => ({ config });
