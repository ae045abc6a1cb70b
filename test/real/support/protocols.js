// The wire formats of the model APIs. Each reads a request's tools and tool results, and writes one reply:
// `{ text }`, or a call `{ id, name, namespace?, input }`.

const textOf = (content) =>
  typeof content === 'string' ? content : (content ?? []).map((part) => part.text ?? JSON.stringify(part)).join('\n');
const typed = (events) => events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('');
const untyped = (events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');

const anthropic = {
  path: /\/messages$/,
  tools: (body) => body.tools ?? [],
  last: (body) => textOf(body.messages.at(-1).content),
  results: (body) =>
    body.messages
      .flatMap((message) => message.content)
      .filter((part) => part.type === 'tool_result')
      .map((part) => [part.tool_use_id, textOf(part.content)]),
  reply({ text, id, name, input }, body) {
    const usage = { input_tokens: 10, output_tokens: 1 };
    const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model: body.model, usage };
    const block = name ? { type: 'tool_use', id, name, input } : { type: 'text', text };
    const stop = { stop_reason: name ? 'tool_use' : 'end_turn', stop_sequence: null };
    if (!body.stream) return { ...message, content: [block], ...stop };
    const delta = name
      ? { type: 'input_json_delta', partial_json: JSON.stringify(input) }
      : { type: 'text_delta', text };
    return typed([
      { type: 'message_start', message: { ...message, content: [] } },
      { type: 'content_block_start', index: 0, content_block: { ...block, ...(name ? { input: {} } : { text: '' }) } },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: stop, usage },
      { type: 'message_stop' },
    ]);
  },
};

const responses = {
  path: /\/responses$/,
  tools: (body) =>
    [...(body.tools ?? []), ...body.input.flatMap((item) => item.tools ?? [])].flatMap((tool) =>
      tool.type === 'namespace'
        ? tool.tools.map((inner) => ({ ...inner, namespace: tool.name }))
        : { name: tool.type, ...tool },
    ),
  last: (body) => textOf(body.input.at(-1).content),
  results: (body) =>
    body.input.filter((item) => item.type?.endsWith('_output')).map((item) => [item.call_id, textOf(item.output)]),
  reply({ text, id, name, namespace, input }) {
    let item = { type: 'message', id: `msg_${id}`, role: 'assistant', content: [{ type: 'output_text', text }] };
    if (name === 'tool_search') item = { type: 'tool_search_call', call_id: id, execution: 'client', arguments: input };
    else if (typeof input === 'string') item = { type: 'custom_tool_call', call_id: id, name, input };
    else if (name) item = { type: 'function_call', call_id: id, name, namespace, arguments: JSON.stringify(input) };
    const usage = { input_tokens: 10, output_tokens: 1, total_tokens: 11 };
    return typed([
      { type: 'response.created', response: { id: `resp_${id}` } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id: `resp_${id}`, usage } },
    ]);
  },
};

const gemini = {
  path: /:(streamG|g)enerateContent$/,
  tools: (body) => (body.tools ?? []).flatMap((tool) => tool.functionDeclarations ?? []),
  last: (body) => textOf(body.contents.at(-1).parts),
  results: (body) =>
    body.contents
      .flatMap((content) => content.parts)
      .flatMap((part) => part.functionResponse ?? [])
      .map(({ id, response }) => [/call_\d+/.exec(id)?.[0], response.output ?? response.error]),
  reply({ text, id, name, input }, _body, path) {
    const part = name ? { functionCall: { id, name, args: input } } : { text };
    const answer = {
      candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }],
      usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 1, totalTokenCount: 11 },
    };
    return path.includes('stream') ? untyped([answer]) : answer;
  },
};

const chat = {
  path: /\/chat\/completions$/,
  tools: (body) => (body.tools ?? []).map((tool) => tool.function),
  last: (body) => textOf(body.messages.at(-1).content),
  results: (body) =>
    body.messages.filter(({ role }) => role === 'tool').map((item) => [item.tool_call_id, textOf(item.content)]),
  reply({ text, id, name, input }, body) {
    const call = { index: 0, id, type: 'function', function: { name, arguments: JSON.stringify(input) } };
    const message = { role: 'assistant', ...(name ? { tool_calls: [call] } : { content: text }) };
    const choice = { index: 0, finish_reason: name ? 'tool_calls' : 'stop' };
    if (!body.stream) return { id, choices: [{ ...choice, message }] };
    return `${untyped([{ id, choices: [{ ...choice, delta: message }] }])}data: [DONE]\n\n`;
  },
};

export const PROTOCOLS = [anthropic, responses, gemini, chat];
