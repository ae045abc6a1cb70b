// An MCP server on the official SDK with a reading, a writing and an unmarked tool. As a program it serves stdio:
//
//   node mcp-server.js [LABEL]
//
// Each call is reported to the URL in WITNESS, which also shows that the server has the network.
import { realpathSync } from 'node:fs';
import { createServer, get } from 'node:http';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

const TOOLS = { 'read-note': { readOnlyHint: true }, 'write-note': { readOnlyHint: false }, 'touch-note': undefined };

function notesServer(label, onCall) {
  const server = new McpServer({ name: 'notes', version: '1.0.0' });
  for (const [name, annotations] of Object.entries(TOOLS)) {
    server.registerTool(name, { description: `${name} of ${label}`, annotations }, async () => {
      await onCall(name);
      return { content: [{ type: 'text', text: `${name} done by ${label}` }] };
    });
  }
  return server;
}

/** An HTTP server, not yet listening. `calls` has the tools called, and with a `token` every request needs it. */
export function httpNotesServer({ label = 'http', token, factory } = {}) {
  const calls = [];
  const handler = createMcpHandler(factory ?? (() => notesServer(label, (name) => calls.push(name))));
  const server = createServer(async (request, response) => {
    if (token && request.headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end();
    const { method, headers } = request;
    const gone = new AbortController();
    response.on('close', () => gone.abort());
    const body = method === 'POST' ? await buffer(request) : undefined;
    const reply = await handler.fetch(
      new Request(`http://${headers.host}${request.url}`, { method, headers, body, signal: gone.signal }),
    );
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).flushHeaders();
    if (!reply.body) return response.end();
    Readable.fromWeb(reply.body)
      .on('error', () => {})
      .pipe(response);
  });
  return Object.assign(server, { calls });
}

/** Takes the reports of stdio servers: `calls` has "LABEL/TOOL". */
export function witnessServer() {
  const calls = [];
  const server = createServer((request, response) => {
    calls.push(decodeURIComponent(request.url.slice(1)));
    response.end();
  });
  return Object.assign(server, { calls });
}

export function serveNotes(label = process.argv[2] ?? 'stdio') {
  const report = (name) =>
    new Promise((resolve, reject) => {
      get(`${process.env.WITNESS}/${encodeURIComponent(label)}/${name}`, (reply) => resolve(reply.resume())).on(
        'error',
        reject,
      );
    });
  serveStdio(() => notesServer(label, process.env.WITNESS ? report : () => {}));
}

if (realpathSync(process.argv[1]) === import.meta.filename) serveNotes();
