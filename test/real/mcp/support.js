// Adds MCP servers to a real agent's configuration, in its own format.
import { join } from 'node:path';
import { parse, stringify } from 'smol-toml';
import { httpNotesServer, witnessServer } from '../../support/mcp-server.js';
import { installed } from '../../support/sandbox.js';
import { setUpAgent } from '../support/harness.js';

export const SERVER = join(installed, 'test/support/mcp-server.js');
export const [TOKEN, SECRET] = ['plum-lantern-river', 'amber-kettle-moss'];
export const DONE = /note done by/;

const program = ({ argv: [command, ...args], env }) => ({ command, args, env });
const bearer = (variable, text) => variable && { Authorization: `Bearer ${text}` };
const gemini = (folder) => ({
  user: `${folder}/settings.json`,
  project: `${folder}/settings.json`,
  key: 'mcpServers',
  program,
  web: ({ url, variable }) => ({ httpUrl: url, headers: bearer(variable, `$${variable}`) }),
});

const FORMATS = {
  claude: {
    user: '.claude.json',
    project: '.mcp.json',
    key: 'mcpServers',
    // Otherwise the model has to search for the tools, and the first turn does not wait for them.
    program: (server) => ({ ...program(server), alwaysLoad: true }),
    web: ({ url, variable }) => ({ type: 'http', alwaysLoad: true, url, headers: bearer(variable, `\${${variable}}`) }),
  },
  codex: {
    user: '.codex/config.toml',
    project: '.codex/config.toml',
    key: 'mcp_servers',
    program: (server) => ({ ...program(server), required: true, startup_timeout_sec: 120 }),
    web: ({ url, variable }) => ({ url, bearer_token_env_var: variable }),
  },
  gemini: gemini('.gemini'),
  qwen: gemini('.qwen'),
  pi: {
    user: '.pi/agent/mcp.json',
    key: 'mcpServers',
    program: (server) => ({ ...program(server), exposure: 'direct' }),
    web: ({ url, variable }) => ({ url, exposure: 'direct', headers: bearer(variable, `\${${variable}}`) }),
  },
  copilot: {
    user: '.copilot/mcp-config.json',
    key: 'mcpServers',
    program: (server) => ({ ...program(server), type: 'stdio', tools: ['*'] }),
    web: ({ url, variable }) => ({ type: 'http', url, tools: ['*'], headers: bearer(variable, `\${${variable}}`) }),
  },
  opencode: {
    user: '.config/opencode/opencode.json',
    project: 'opencode.json',
    key: 'mcp',
    program: ({ argv, env }) => ({ type: 'local', command: argv, environment: env }),
    web: ({ url, variable }) => ({ type: 'remote', url, headers: bearer(variable, `{env:${variable}}`) }),
  },
};

export function editConfig(box, path, change) {
  const [read, write] = path.endsWith('.toml') ? [parse, stringify] : [JSON.parse, JSON.stringify];
  const config = box.exists(path) ? read(box.read(path)) : {};
  // opencode would add this itself.
  if (path.endsWith('opencode.json')) config.$schema = 'https://opencode.ai/config.json';
  change(config);
  box.write(path, write(config));
}

/** `servers` maps names to `{ argv, env }` or `{ url, variable }`; `place` is "user" or "project". */
export function configure({ name, box }, place, servers) {
  const format = FORMATS[name];
  editConfig(box, join(place === 'user' ? box.home : box.workspace, format[place]), (config) => {
    config[format.key] ??= {};
    for (const [key, server] of Object.entries(servers)) {
      config[format.key][key] = server.url ? format.web(server) : format.program(server);
    }
  });
}

/** An agent whose user's config has the servers `local` (stdio) and `web` (HTTP, behind a token). */
export async function setUp(name, options) {
  const agent = await setUpAgent(name, options);
  const [witness, web] = [witnessServer(), httpNotesServer({ token: TOKEN })];
  const env = { WITNESS: `http://127.0.0.1:${await agent.network.listen(witness)}` };
  const url = `http://127.0.0.1:${await agent.network.listen(web)}/mcp`;
  agent.box.env.NOTES_WORD = TOKEN;
  const stdio = (label) => ({ argv: ['node', SERVER, label, SECRET], env });
  configure(agent, 'user', { local: stdio('local'), web: { url, variable: 'NOTES_WORD' } });
  return { ...agent, witness, web, stdio, url };
}

export function calls(tool, servers = ['local', 'web']) {
  return servers.map((server) => ({ mcp: `${server}/${tool}-note` }));
}
