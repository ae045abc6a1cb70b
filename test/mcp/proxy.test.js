// biome-ignore-all lint/suspicious/noTemplateCurlyInString: this is the syntax of variables in MCP settings
import { describe, expect, test } from 'vitest';
import { httpNotesServer } from '../support/mcp-server.js';
import { createSandbox, planguardBin, until } from '../support/sandbox.js';
import { planguardInTerminal } from '../support/terminal.js';
import { featuresServer } from './features-server.js';
import { connect, FEATURES, listen, NOTES, olderServer, proxyInRun, toolLog } from './support.js';

const MODERN = { versionNegotiation: { mode: { pin: '2026-07-28' } } };
const proxyOutside = (box, words, options) => box.start([planguardBin, 'mcp', 'proxy', ...words], options);
const call = (id, name) => `${JSON.stringify({ jsonrpc: '2.0', id, method: 'tools/call', params: { name } })}\n`;

describe('the verdict', () => {
  test('follows the live mode, and every call is logged', async () => {
    const box = createSandbox();
    const client = await connect(proxyInRun(box, ['--name', 'notes', '--', ...NOTES]));
    expect(await client.text('read-note')).toBe('read-note done by stdio');
    expect(await client.callTool({ name: 'write-note' })).toMatchObject({
      isError: true,
      content: [{ text: expect.stringMatching(/^planguard: .*notes\/write-note.*plan mode.*ask the user/) }],
    });
    expect(await client.text('touch-note')).toMatch(/^planguard: .*does not say whether it writes/);
    await box.planguard(['mode', 'agent']);
    expect(await client.text('write-note')).toBe('write-note done by stdio');
    await box.planguard(['mode', 'plan']);
    expect(await client.text('write-note')).toMatch(/^planguard: /);
    expect(await toolLog(box)).toEqual([
      'plan notes/read-note allow',
      'plan notes/write-note deny',
      'plan notes/touch-note deny',
      'agent notes/write-note allow',
      'plan notes/write-note deny',
    ]);
  });

  test('a burst of calls each get their own', async () => {
    const client = await connect(proxyInRun(createSandbox(), ['--', ...NOTES]));
    const tools = Array.from({ length: 200 }, (_, index) => (index % 3 ? 'read-note' : 'write-note'));
    const texts = await Promise.all(tools.map((tool) => client.text(tool)));
    expect(texts.map((text) => /read-note done|refused.*write-note/.test(text) && /\w+-note/.exec(text)[0])).toEqual(
      tools,
    );
  });

  test('rules override the annotations both ways', async () => {
    const box = createSandbox();
    box.rules('[[allow]]\nmcp = "mcp-server/write-*"\n[[deny]]\nmcp = "*/read-note"\nreason = "Notes are private."');
    const client = await connect(proxyInRun(box, ['--', ...NOTES]));
    expect(await client.text('write-note')).toBe('write-note done by stdio');
    expect(await client.text('read-note')).toContain('Notes are private');
  });

  test('an unmarked tool prompts once, and the answer outlasts the run', async () => {
    const box = createSandbox();
    const term = planguardInTerminal(box, ['--', 'bash', '--norc']);
    await term.waitForMode('plan');
    const client = await connect(proxyOutside(box, ['--name', 'notes', '--', ...NOTES]));
    const first = client.text('touch-note');
    await term.waitFor('notes/touch-note');
    await term.answer('a');
    expect(await first).toBe('touch-note done by stdio');
    expect(await client.text('touch-note')).toBe('touch-note done by stdio');
    const later = await connect(proxyInRun(box, ['--name', 'notes', '--', ...NOTES]));
    expect(await later.text('touch-note')).toBe('touch-note done by stdio');
  });

  test('a call that is cancelled at its prompt never arrives', async () => {
    const box = createSandbox();
    const web = httpNotesServer();
    const term = planguardInTerminal(box, ['--', 'bash', '--norc']);
    await term.waitForMode('plan');
    const client = await connect(proxyOutside(box, [await listen(web)]));
    const stop = new AbortController();
    const pending = client.text('touch-note', {}, { signal: stop.signal }).catch(() => 'cancelled');
    await term.waitFor('does not say');
    stop.abort();
    expect(await pending).toBe('cancelled');
    await until(async () => (await toolLog(box)).length > 0);
    await client.text('read-note');
    expect(web.calls).toEqual(['read-note']);
  });

  test('outside a run it follows the one live run, and otherwise fails closed', async () => {
    const box = createSandbox();
    const web = httpNotesServer({ token: 'word' });
    const words = [await listen(web), '--header', 'Authorization: Bearer ${WORD}'];
    const client = await connect(proxyOutside(box, words, { env: { WORD: 'word' } }));
    expect(await client.text('read-note')).toBe('read-note done by http');
    expect(await client.text('write-note')).toMatch(/^planguard: .*no run is live/);
    await box.shell({ mode: 'agent' });
    expect(await client.text('write-note')).toBe('write-note done by http');
    await box.shell({ mode: 'agent' });
    expect(await client.text('write-note')).toMatch(/several live runs/);
    expect(web.calls).toEqual(['read-note', 'write-note']);
  });
});

describe.each([
  ['stdio', () => ['--', ...FEATURES]],
  ['HTTP', async () => [await listen(httpNotesServer({ factory: featuresServer }))]],
])('over %s', (kind, target) => {
  test.each([
    ['2025', {}],
    ['2026', MODERN],
  ])('the %s protocol passes as it is', async (era, options) => {
    const client = await connect(proxyOutside(createSandbox(), await target()), options);
    expect(client.getInstructions()).toBe('Be brief.');
    expect((await client.readResource({ uri: 'note://1' })).contents[0].text).toBe('名前 ✓');
    const prompt = await client.getPrompt({ name: 'review', arguments: { file: 'a.js' } });
    expect(prompt.messages[0].content.text).toBe('review a.js');
    // The client never listed the tools, and this one is on a later page.
    expect(await client.text('region', { region: 'Zürich' })).toBe('in Zürich');
    const text = 'é\n'.repeat(500_000);
    expect((await client.text('echo', { text })) === text).toBe(true);

    await client.text('events');
    const stop = new AbortController();
    const updates = [];
    const onprogress = (update) => updates.push(update) && stop.abort();
    await expect(client.text('progress', {}, { signal: stop.signal, onprogress })).rejects.toThrow();
    expect(updates).toEqual([{ progress: 1, total: 2 }]);
    // The test's HTTP server keeps no sessions, so in the older protocol it can't tie a cancellation to its call.
    if (kind === 'stdio' || era === '2026') await until(async () => (await client.text('events')) === 'cancelled');
  });
});

test("a server's own requests reach the client, and a changed list is read again", async () => {
  const answerSampling = (client) =>
    client.setRequestHandler('sampling/createMessage', () => ({
      model: 'none',
      role: 'assistant',
      content: { type: 'text', text: 'teal' },
    }));
  const child = proxyOutside(createSandbox(), ['--', ...FEATURES]);
  const client = await connect(child, { capabilities: { sampling: {} } }, answerSampling);
  expect(await client.text('sample')).toBe('teal');
  expect(await client.text('switch')).toBe('switched');
  expect(await client.text('switch')).toMatch(/^planguard: /);
});

test('a refusal is a tool result in the 2026 protocol too', async () => {
  const client = await connect(proxyOutside(createSandbox(), ['--', ...NOTES]), MODERN);
  expect(await client.callTool({ name: 'write-note' })).toMatchObject({ isError: true });
});

test('a server on the older SSE transport is filtered', async () => {
  const server = olderServer();
  const client = await connect(proxyOutside(createSandbox(), [`${await listen(server)}/sse`]));
  expect([await client.text('look'), await client.text('drop')]).toEqual(['seen', expect.stringMatching(/^planguard/)]);
  expect(server.calls).toEqual(['look']);
});

describe('odd input', () => {
  test('lines keep their bytes, and the exit status and stderr are the server’s', async () => {
    const line = '{"jsonrpc":"2.0","method":"x", "params":{"id":9007199254740993,"n":1.0}}\r\n';
    const words = ['mcp', 'proxy', '--', 'bash', '-c', 'echo hello; cat; echo bye >&2; exit 7'];
    const result = await createSandbox().planguard(words, { input: line });
    expect(result).toMatchObject({ status: 7, stdout: `hello\n${line}`, stderr: 'bye\n' });
  });

  test('a call in disguise never reaches the server', async () => {
    const hidden = call(1, 'write-note').trim();
    const input = [
      `[${hidden}]`,
      '{"jsonrpc":"2.0","method":"tools/call","params":{"name":"write-note"}}',
      '{"jsonrpc":"2.0","id":2,"method":"ping","Method":"tools/call","params":{"name":"write-note"}}',
      '{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":["write-note"]}}',
      `${hidden}${hidden}`,
      `{"jsonrpc":"2.0","method":"x","params":{"a":\r${hidden}\r}}`,
      '',
    ].join('\n');
    const { stderr } = await createSandbox().planguard(['mcp', 'proxy', '--', 'bash', '-c', 'cat >&2'], { input });
    expect(stderr).toBe(`{"jsonrpc":"2.0","method":"x","params":{"a":${hidden}}}\n`);
  });

  test.each([
    [['--', 'no-such-server'], 127, /can't start the MCP server no-such-server/],
    [['ftp://example.invalid'], 125, /an http\(s\) URL/],
    [['http://127.0.0.1:1', '--header', 'nonsense'], 125, /NAME: VALUE/],
    [['http://127.0.0.1:1', '--header', 'A: ${UNSET}'], 125, /UNSET, which is not set/],
  ])('%j is refused clearly', async (words, status, message) => {
    const result = await createSandbox().planguard(['mcp', 'proxy', ...words]);
    expect(result).toMatchObject({ status, stderr: expect.stringMatching(message) });
  });

  test('a refused login is an error that quotes no secret', async () => {
    const url = `${await listen(httpNotesServer({ token: 'right' }))}/?key=hush`;
    await expect(connect(proxyOutside(createSandbox(), [url]))).rejects.toThrow(/^(?!.*hush).*HTTP 401/s);
  });
});
