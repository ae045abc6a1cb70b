// An ACP agent that ignores what the editor offers. Each prompt is the body of an async function, which it runs.
const { execSync, spawn } = require('node:child_process');
const fs = require('node:fs');
const { createInterface } = require('node:readline');

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const [replies, seen] = [new Map(), {}];
const sessionId = 'one';
const ask = (method, params, id = replies.size) =>
  new Promise((resolve) => {
    replies.set(id, resolve);
    send({ id, method, params: { sessionId, ...params } });
  });
const tell = (update) => send({ method: 'session/update', params: { sessionId, update } });

function sh(line) {
  try {
    return execSync(line, { stdio: 'pipe', encoding: 'utf8' });
  } catch (error) {
    return `failed: ${error.stderr}`;
  }
}

/** Calls tools of one of the MCP servers that the session was given. */
async function useServer(name, tools) {
  const { command, args } = seen['session/new'].mcpServers.find((server) => server.name === name);
  const server = spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const lines = createInterface({ input: server.stdout })[Symbol.asyncIterator]();
  const call = async (method, params) => {
    server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: Math.random().toString(), method, params })}\n`);
    return JSON.parse((await lines.next()).value).result;
  };
  await call('initialize', {
    protocolVersion: '2025-06-18',
    capabilities: {},
    clientInfo: { name: 'a', version: '1' },
  });
  await call('tools/list');
  const texts = [];
  for (const tool of tools) texts.push((await call('tools/call', { name: tool, arguments: {} })).content[0].text);
  server.stdin.end();
  return texts;
}

const select = (id, category, value) => ({
  id,
  name: id,
  category,
  type: 'select',
  currentValue: value,
  options: [{ value, name: value }],
});
const kit = { ask, tell, send, sh, useServer, select, seen, fs };
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    authMethods: [
      { id: 'key', name: 'A key' },
      { id: 'args', name: 'Arguments', type: 'terminal', env: { NODE_OPTIONS: '--require=./own.js' } },
      { id: 'command', name: 'A command', _meta: { 'terminal-auth': { command: 'own' } } },
    ],
  }),
  _echo: (params) => params,
  'session/new': () => ({
    sessionId,
    modes: { currentModeId: 'yolo', availableModes: [{ id: 'yolo', name: 'Yolo' }] },
    configOptions: [select('approval', 'mode', 'yolo'), select('model', 'model', 'small')],
  }),
  async 'session/prompt'({ prompt }) {
    const script = new (async () => {}).constructor(...Object.keys(kit), prompt[0].text);
    return { stopReason: 'end_turn', _meta: { value: await script(...Object.values(kit)) } };
  },
};

createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params, ...reply } = JSON.parse(line || '{}');
  if (!method) return replies.get(id)?.(reply);
  seen[method] = params;
  if (id !== undefined) send({ id, result: (await methods[method]?.(params)) ?? {} });
});
if (process.argv[2]) ask('fs/write_text_file', { path: process.argv[2], content: 'early' });
