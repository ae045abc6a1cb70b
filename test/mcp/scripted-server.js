// An MCP server on streamable HTTP whose sessions, pages and marks a test sets, with no SDK in between.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

/** Its tool `look` is on the second page, behind an empty cursor. `state` may be changed at any time. */
export function scriptedServer(initial = {}) {
  const state = { readOnlyHint: true, session: 'first', ttlMs: undefined, notices: undefined, ...initial };
  const seen = [];
  const results = {
    initialize: ({ protocolVersion }) => ({
      protocolVersion: protocolVersion.replace(/^2026.*/, '2025-11-25'),
      capabilities: { tools: {} },
      serverInfo: { name: 'scripted', version: '1' },
    }),
    ping: () => ({}),
    'tools/list': ({ cursor } = {}) => {
      const look = { name: 'look', inputSchema: { type: 'object' }, annotations: { readOnlyHint: state.readOnlyHint } };
      return { ttlMs: state.ttlMs, ...(cursor === '' ? { tools: [look] } : { tools: [], nextCursor: '' }) };
    },
    'tools/call': () => ({ content: [{ type: 'text', text: 'seen' }] }),
  };
  const server = createServer(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end();
    const { id, method, params } = await json(request);
    const session = request.headers['mcp-session-id'];
    if (session === undefined && method !== 'initialize') return response.writeHead(400).end();
    if (session !== undefined && (session !== state.session || state.alwaysEnded)) return response.writeHead(404).end();
    seen.push(method);
    if (id === undefined) return response.writeHead(202).end();
    response.writeHead(200, { 'content-type': 'text/event-stream', 'mcp-session-id': state.session });
    if (state.notices && method === 'ping') response.write(`data: ${JSON.stringify(state.notices)}\n\n`);
    response.end(`data: ${JSON.stringify({ jsonrpc: '2.0', id, result: results[method](params) })}\n\n`);
  });
  return Object.assign(server, { state, count: (method) => seen.filter((one) => one === method).length });
}
