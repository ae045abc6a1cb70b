// Stands in for Claude Code: starts the server that SERVER names in its --mcp-config, on its own streams. With
// AS_COMMAND it starts the same argv as a model would, through a shell.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

const at = process.argv.findLastIndex((word) => word.startsWith('--mcp-config'));
const value = at < 0 ? '{}' : process.argv[at].replace(/^--mcp-config=?/, '') || process.argv[at + 1];
const { mcpServers = {} } = JSON.parse(value.startsWith('{') ? value : readFileSync(value, 'utf8'));
const server = mcpServers[process.env.SERVER];
if (!server) {
  console.log(JSON.stringify({ mcpServers, argv: process.argv }));
  process.exit(3);
}
const shell = process.env.AS_COMMAND ? ['bash', '-c', '"$@"', 'bash'] : [];
const [program, ...args] = [...shell, server.command, ...server.args];
process.exit(spawnSync(program, args, { stdio: 'inherit' }).status);
