import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { Client } from '@modelcontextprotocol/client';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { onTestFinished } from 'vitest';
import { installed, planguardBin } from '../support/sandbox.js';

export const NOTES = ['node', join(installed, 'test/support/mcp-server.js')];
export const FEATURES = ['node', join(installed, 'test/mcp/features-server.js')];

/** An SDK client on a process's stdin and stdout. */
export async function connect(child, options = {}, prepare = () => {}) {
  const client = new Client({ name: 'test', version: '1' }, options);
  prepare(client);
  await client
    .connect(new StdioServerTransport(child.stdout, child.stdin, { maxBufferSize: 2 ** 28 }))
    .catch((error) => {
      throw new Error(`${error.message}\n${child.err}`);
    });
  client.text = async (name, args, callOptions) =>
    (await client.callTool({ name, arguments: args }, callOptions)).content[0].text;
  return client;
}

/** `planguard mcp proxy`, as a command inside a run. */
export function proxyInRun(box, words, { mode = 'plan', env } = {}) {
  const line = ['bash', '-c', '"$0" mcp proxy "$@"', planguardBin, ...words];
  return box.start([planguardBin, '--mode', mode, '--', ...line], { env });
}

export async function listen(server) {
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => {
    server.closeAllConnections?.();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

export async function toolLog(box) {
  const records = (await box.log()).filter(({ kind }) => kind === 'mcp');
  return records.map(({ mode, path, decision }) => `${mode} ${path} ${decision}`);
}

/** A server on the SSE transport of 2024, which the SDK no longer serves. Its one tool is `look`. */
export function olderServer() {
  const calls = [];
  let stream;
  const results = {
    initialize: {
      protocolVersion: '2024-11-05',
      capabilities: { tools: {} },
      serverInfo: { name: 'old', version: '1' },
    },
    'tools/list': { tools: [{ name: 'look', inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } }] },
    'tools/call': { content: [{ type: 'text', text: 'seen' }] },
  };
  const server = createServer(async (request, response) => {
    if (request.method === 'GET') {
      stream = response.writeHead(200, { 'content-type': 'text/event-stream' });
      return stream.write('event: endpoint\ndata: /messages\n\n');
    }
    if (request.url !== '/messages') return response.writeHead(405).end();
    const { id, method, params } = await json(request);
    response.writeHead(202).end();
    if (method === 'tools/call') calls.push(params.name);
    if (id !== undefined) stream.write(`data: ${JSON.stringify({ jsonrpc: '2.0', id, result: results[method] })}\n\n`);
  });
  return Object.assign(server, { calls });
}
