import { createServer } from 'node:http';
import { Client, SSEClientTransport, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { expect, onTestFinished, test } from 'vitest';
import { watchFetch } from '../../src/mcp/watch-fetch.ts';
import { httpNotesServer } from '../support/mcp-server.js';
import { listen, olderServer } from './support.js';

function watch() {
  const original = globalThis.fetch;
  onTestFinished(() => {
    globalThis.fetch = original;
  });
  const judged = [];
  watchFetch((url) => async ({ tool, readOnlyHint }) => {
    judged.push([new URL(url).pathname, tool, readOnlyHint]);
    return readOnlyHint ? undefined : 'refused';
  });
  return judged;
}

async function connect(transport, options) {
  const client = new Client({ name: 'test', version: '1' }, options);
  await client.connect(transport);
  onTestFinished(() => client.close());
  await client.listTools();
  return async (name) => (await client.callTool({ name })).content[0].text;
}

test.each([{}, { versionNegotiation: { mode: 'auto' } }])('streamable HTTP, with %j', async (options) => {
  const [judged, web] = [watch(), httpNotesServer()];
  const call = await connect(new StreamableHTTPClientTransport(new URL(`${await listen(web)}/mcp`)), options);
  expect([await call('read-note'), await call('write-note')]).toEqual(['read-note done by http', 'refused']);
  expect(web.calls).toEqual(['read-note']);
  expect(judged).toEqual([
    ['/mcp', 'read-note', true],
    ['/mcp', 'write-note', false],
  ]);
});

test('the older SSE transport, under the address of its stream', async () => {
  const [judged, server] = [watch(), olderServer()];
  const call = await connect(new SSEClientTransport(new URL(`${await listen(server)}/sse`)));
  expect(await call('look')).toBe('seen');
  await expect(call('drop')).rejects.toThrow('refused');
  expect([server.calls, judged[0]]).toEqual([['look'], ['/sse', 'look', true]]);
});

test('a request to a model that quotes a call passes unjudged', async () => {
  const judged = watch();
  const url = await listen(createServer((request, response) => request.pipe(response)));
  const body = JSON.stringify({ messages: [{ jsonrpc: '2.0', method: 'tools/call' }] });
  expect(await (await fetch(url, { method: 'POST', body })).text()).toBe(body);
  expect(judged).toEqual([]);
});
