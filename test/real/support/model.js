// A model server that plays a script. Each request of the conversation takes the next step:
//
//   { shell: 'git status' }                  { read: 'a.txt' }
//   { write: 'b.txt', content: 'x\n' }       { edit: 'a.txt', from: 'a whole line', to: 'another' }
//   { tool: 'Agent', input: {} }             { mcp: 'server/tool', input: {} }
//   { text: 'ends the turn' }                a function, awaited when its turn comes, that may return a step
//
// With no step left, the answer is the text "Done.".
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { until } from '../../support/sandbox.js';
import { PROTOCOLS } from './protocols.js';

/** What agents ask on the side, with the conversation's tools attached. */
const SIDE_REQUEST = /SUGGESTION MODE|Managed memory|Generate a concise.*title/i;

function findMcpTool(tools, wanted) {
  const simple = (name) => name.replace(/[^a-z0-9]+/gi, '_').replace(/^mcp_/, '');
  return tools.find(({ namespace = '', name }) => simple(namespace ? `${namespace}_${name}` : name) === simple(wanted));
}

/** `toCall` turns a shell or file step into the agent's `[tool name, input]`. */
export function createModel(toCall) {
  const queue = [];
  let serial = 0;

  function callFor(entry, tools) {
    const { step } = entry;
    if (step.tool) return { name: step.tool, namespace: step.namespace, input: step.input ?? {} };
    if (!step.mcp) {
      const [name, input] = toCall(step);
      return { name, input };
    }
    const tool = findMcpTool(tools, step.mcp);
    if (tool) return { name: tool.name, namespace: tool.namespace, input: step.input ?? {} };
    if (entry.searched || !tools.some(({ name }) => name === 'tool_search')) return undefined;
    // Codex lists MCP tools only once the model has searched for them.
    entry.searched = true;
    queue.unshift(entry);
    return { name: 'tool_search', input: { query: step.mcp.replace('/', ' '), limit: 50 } };
  }

  async function nextReply(tools) {
    const id = `call_${++serial}`;
    for (let entry = queue.shift(); entry; entry = queue.shift()) {
      if (typeof entry.step === 'function') entry.step = await entry.step();
      if (typeof entry.step !== 'object' || !entry.step) continue;
      if ('text' in entry.step) {
        entry.result = entry.step.text;
        return { id, text: entry.step.text };
      }
      const call = callFor(entry, tools);
      if (call) {
        if (queue[0] !== entry) entry.id = id;
        return { id, ...call };
      }
      entry.result = `no such tool: ${entry.step.mcp}`;
    }
    return { id, text: 'Done.' };
  }

  async function answer(path, body) {
    const protocol = PROTOCOLS.find((candidate) => candidate.path.test(path));
    if (!protocol) return /count_?tokens/i.test(path) ? { input_tokens: 10, totalTokens: 10 } : undefined;
    const tools = protocol.tools(body);
    const wantsTitle = body.text?.format?.schema?.properties?.title;
    if (tools.length === 0 || wantsTitle || SIDE_REQUEST.test(protocol.last(body).slice(0, 200))) {
      model.sideRequests.push(body);
      return protocol.reply({ id: `side_${++serial}`, text: 'Untitled' }, body, path);
    }
    model.requests.push(body);
    model.tools = tools.map(({ name }) => name);
    for (const [id, result] of protocol.results(body)) {
      const entry = model.entries.find((candidate) => candidate.id === id);
      if (entry) entry.result ??= result;
    }
    return protocol.reply(await nextReply(tools), body, path);
  }

  const model = {
    /** The bodies of the conversation's requests, and of all others (titles, summaries). */
    requests: [],
    sideRequests: [],
    /** The names of the tools in the latest request. */
    tools: [],
    /** Every step added, as `{ step, result }`. The result is the text that the model got back. */
    entries: [],
    add(...steps) {
      const entries = steps.map((step) => ({ step }));
      queue.push(...entries);
      model.entries.push(...entries);
      return entries;
    },
    /** The latest request as text, to look for context in. */
    heard: () => JSON.stringify(model.requests.at(-1) ?? ''),
    /** Waits until the script is used up. */
    finished: (what = 'the end of the script') => until(() => queue.length === 0, what, 180_000),
    server: createServer(async (request, response) => {
      const content = await readText(request).catch(() => '');
      const path = new URL(request.url, 'http://model').pathname;
      const reply = request.method === 'POST' && content ? await answer(path, JSON.parse(content)) : undefined;
      const streamed = typeof reply === 'string';
      response.writeHead(reply ? 200 : 404, { 'content-type': streamed ? 'text/event-stream' : 'application/json' });
      response.end(streamed ? reply : JSON.stringify(reply ?? {}));
    }),
  };
  return model;
}
