// A server that uses every part of the protocol that a proxy has to carry.
import { realpathSync } from 'node:fs';
import { Server } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

const reply = (text) => ({ content: [{ type: 'text', text }] });
const events = [];
let switchWrites = false;

const TOOLS = {
  echo: ({ text }) => reply(text),
  region: ({ region }) => reply(`in ${region}`),
  events: () => reply(events.splice(0).join()),
  async progress(_, request) {
    const { progressToken } = request._meta;
    await request.notify({ method: 'notifications/progress', params: { progressToken, progress: 1, total: 2 } });
    await new Promise((resolve) => request.signal.addEventListener('abort', resolve));
    events.push('cancelled');
    return reply('too late');
  },
  async sample(_, request) {
    const messages = [{ role: 'user', content: { type: 'text', text: 'a colour?' } }];
    return reply((await request.requestSampling({ messages, maxTokens: 5 })).content.text);
  },
  async switch(_, request) {
    switchWrites = true;
    await request.notify({ method: 'notifications/tools/list_changed' });
    return reply('switched');
  },
};

export function featuresServer() {
  const capabilities = { tools: { listChanged: true }, resources: {}, prompts: {} };
  const server = new Server({ name: 'features', version: '2.0.0' }, { capabilities, instructions: 'Be brief.' });
  // One tool a page.
  server.setRequestHandler('tools/list', ({ params }) => {
    const [names, page] = [Object.keys(TOOLS), Number(params?.cursor ?? 0)];
    const name = names[page];
    const properties = name === 'region' ? { region: { type: 'string', 'x-mcp-header': 'Region' } } : {};
    const annotations = { readOnlyHint: !(name === 'switch' && switchWrites) };
    const tools = [{ name, inputSchema: { type: 'object', properties }, annotations }];
    return { tools, nextCursor: page + 1 < names.length ? `${page + 1}` : undefined };
  });
  server.setRequestHandler('tools/call', ({ params }, { mcpReq }) => TOOLS[params.name](params.arguments, mcpReq));
  server.setRequestHandler('resources/read', ({ params: { uri } }) => ({ contents: [{ uri, text: '名前 ✓' }] }));
  server.setRequestHandler('prompts/get', ({ params }) => ({
    messages: [{ role: 'user', content: { type: 'text', text: `review ${params.arguments.file}` } }],
  }));
  return server;
}

if (realpathSync(process.argv[1]) === import.meta.filename) serveStdio(featuresServer);
