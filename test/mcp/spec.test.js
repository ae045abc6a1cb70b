// Sessions, cursors, the life of a list and batches, in each of the three ways in which planguard filters.
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { loadAdapter } from '../../src/mcp/adapter.ts';
import { hookedCalls } from '../../src/mcp/hook.ts';
import { watchFetch } from '../../src/mcp/watch-fetch.ts';
import { createSandbox, planguardBin } from '../support/sandbox.js';
import { scriptedServer } from './scripted-server.js';
import { listen, NOTES } from './support.js';

const message = (id, method, params) => ({ jsonrpc: '2.0', id, method, params });
const call = (id, name = 'look') => message(id, 'tools/call', { name });
const hello = (protocolVersion) =>
  message(0, 'initialize', { protocolVersion, capabilities: {}, clientInfo: { name: 'test', version: '1' } });
const INITIALIZED = message(undefined, 'notifications/initialized');
const CHANGED = message(undefined, 'notifications/tools/list_changed');
const passed = ({ result }) => result?.content[0].text === 'seen';

/** With no run to follow, the proxy passes only what is marked read-only. */
async function startProxy(target, revision = '2025-06-18') {
  const child = createSandbox().start([planguardBin, 'mcp', 'proxy', ...target]);
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value);
  const send = (value) => child.stdin.write(`${typeof value === 'string' ? value : JSON.stringify(value)}\n`);
  const ask = (value) => {
    send(value);
    return next();
  };
  await ask(hello(revision));
  send(INITIALIZED);
  return { send, next, ask };
}

/** Each gives a function that says whether a call of `look` counts as reading. */
const FILTERS = {
  async proxy(url) {
    const { ask } = await startProxy([url]);
    return async () => passed(await ask(call(1)));
  },
  async hook(url) {
    const adapter = loadAdapter('codex');
    const servers = [{ name: 'web', url, headers: {}, headerVariables: [], syntax: {} }];
    const reader = () => ({ find: () => [] });
    const identify = hookedCalls({ adapter, hook: adapter.hook, servers, filtered: new Set(), env: {}, reader });
    return async () => (await identify('mcp__web__look')).readOnlyHint === true;
  },
  async fetch(url) {
    const original = globalThis.fetch;
    onTestFinished(() => Object.assign(globalThis, { fetch: original }));
    watchFetch(() => async (judged) => (judged.readOnlyHint ? undefined : 'refused'));
    const init = { method: 'POST', headers: { 'mcp-session-id': 'first' }, body: JSON.stringify(call(1)) };
    return async () => (await (await fetch(url, init)).text()).includes('seen');
  },
};

describe.each(Object.keys(FILTERS))('the %s filter', (name) => {
  test('follows an empty cursor, and keeps a list while it is fresh', async () => {
    const server = scriptedServer({ ttlMs: 3_600_000 });
    const reads = await FILTERS[name](await listen(server));
    expect([await reads(), await reads(), server.count('tools/list')]).toEqual([true, true, 2]);
  });

  test.each([0, 50])('does not trust a mark after its ttlMs of %i', async (ttlMs) => {
    const server = scriptedServer({ ttlMs });
    const reads = await FILTERS[name](await listen(server));
    expect(await reads()).toBe(true);
    server.state.readOnlyHint = false;
    await sleep(ttlMs + 5);
    expect(await reads()).toBe(false);
  });
});

describe('after a 404', () => {
  test('the proxy opens one new session, and every request that met it is answered', async () => {
    const server = scriptedServer();
    const { ask, send, next } = await startProxy([await listen(server)]);
    await ask(call(1));
    server.state.session = 'second';
    for (const request of [call(2), call(3), message(4, 'ping')]) send(request);
    const answers = [await next(), await next(), await next()].toSorted((a, b) => a.id - b.id);
    expect(answers).toMatchObject([2, 3, 4].map((id) => ({ id, result: {} })));
    expect(['initialize', 'notifications/initialized', 'tools/call'].map(server.count)).toEqual([2, 2, 3]);
  });

  test("a call is judged by the new session's marks", async () => {
    const server = scriptedServer();
    const { ask } = await startProxy([await listen(server)]);
    expect(passed(await ask(call(1)))).toBe(true);
    Object.assign(server.state, { session: 'second', readOnlyHint: false });
    expect((await ask(call(2))).result.isError).toBe(true);
    expect(server.count('tools/call')).toBe(1);
  });

  test('a server that ends every session gives an error, and works once it has stopped that', async () => {
    const server = scriptedServer();
    const { ask } = await startProxy([await listen(server)]);
    await ask(message(1, 'ping'));
    server.state.alwaysEnded = true;
    expect((await ask(message(2, 'ping'))).error.message).toContain('404');
    Object.assign(server.state, { alwaysEnded: false, session: 'second' });
    expect(await ask(message(3, 'ping'))).toMatchObject({ result: {} });
  });
});

describe('a batch', () => {
  test('of revision 2025-03-26 has each call judged, and is answered as one', async () => {
    const { ask, send } = await startProxy(['--', ...NOTES], '2025-03-26');
    const answers = await ask([call(1, 'read-note'), CHANGED, call(2, 'write-note'), 7, message(3, 'ping'), hello('')]);
    const textOf = (id) => answers.find((answer) => answer.id === id).result.content?.[0].text;
    expect([1, 2, 3].map(textOf)).toEqual(['read-note done by stdio', expect.stringMatching(/^planguard/), undefined]);
    expect(answers.filter(({ id }) => id === null).map(({ error }) => error.code)).toEqual([-32600, -32600]);
    expect(answers).toHaveLength(5);

    send([CHANGED]);
    expect((await ask([])).error.code).toBe(-32600);
    const cancel = message(undefined, 'notifications/cancelled', { requestId: 4 });
    expect(await ask([call(4, 'read-note'), cancel, message(5, 'ping')])).toMatchObject([{ id: 5 }]);
  });

  test('of a later revision is refused', async () => {
    const { ask } = await startProxy(['--', ...NOTES]);
    expect((await ask([call(1, 'read-note')])).error.code).toBe(-32600);
  });

  test('keeps the bytes of its members', async () => {
    const member = '{"jsonrpc":"2.0","method":"x","params":{"n":9007199254740993,"s":"],"}}';
    const input = `${JSON.stringify(hello('2025-03-26'))}\n[ ${member} , ${member}]\n`;
    const { stderr } = await createSandbox().planguard(['mcp', 'proxy', '--', 'bash', '-c', 'cat >&2'], { input });
    expect(stderr.split('\n').slice(1)).toEqual([member, member, '']);
  });

  test("from the server arrives, and a notice in it ends the list's life", async () => {
    const server = scriptedServer({ notices: [CHANGED, CHANGED] });
    const { ask, next } = await startProxy([await listen(server)], '2025-03-26');
    expect(passed(await ask(call(1)))).toBe(true);
    server.state.readOnlyHint = false;
    expect([await ask(message(2, 'ping')), await next(), await next()]).toMatchObject([{}, {}, { id: 2 }]);
    expect(passed(await ask(call(3)))).toBe(false);
  });
});
