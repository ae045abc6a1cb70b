import { expect, test } from 'vitest';
import { loadAdapter } from '../../src/mcp/adapter.ts';
import { hookedCalls } from '../../src/mcp/hook.ts';
import { httpNotesServer } from '../support/mcp-server.js';
import { listen, olderServer } from './support.js';

function identifier(servers, logins = []) {
  const adapter = loadAdapter('codex');
  return hookedCalls({
    adapter,
    hook: adapter.hook,
    servers: servers.map((server) => ({ headers: {}, headerVariables: [], syntax: {}, ...server })),
    filtered: new Set(['db', 'planguard']),
    env: {},
    reader: () => ({ find: () => logins.map((value) => ({ value })) }),
  });
}

test.each([
  ['Bash', undefined],
  ['mcp__db__drop', undefined],
  ['mcp__planguard__status', 'own'],
  ['mcp__apps__send', { server: 'apps', tool: 'send' }],
  // These may be tools of the unknown servers `db__live` and `planguard__x`.
  ['mcp__db__live__drop', { server: 'db', tool: 'live__drop' }],
  ['mcp__planguard__x__drop', { server: 'planguard', tool: 'x__drop' }],
])('%s', async (name, expected) => {
  expect(await identifier([])(name)).toEqual(expected);
});

test("real names and marks come from the server's list, on either transport", async () => {
  const identify = identifier([
    { name: 'my-notes', url: await listen(httpNotesServer()) },
    { name: 'old', url: `${await listen(olderServer())}/sse` },
  ]);
  const expected = { server: 'my-notes', tool: 'write-note', readOnlyHint: false };
  expect(await identify('mcp__my_notes__write_note')).toEqual(expected);
  expect(await identify('mcp__old__look')).toMatchObject({ readOnlyHint: true });
});

test("the agent's token goes only to the address that it is for", async () => {
  const url = await listen(httpNotesServer({ token: 'word' }));
  const hintWith = async (server_url) =>
    (await identifier([{ name: 'web', url }], [{ server_url, access_token: 'word' }])('mcp__web__read_note'))
      .readOnlyHint;
  expect([await hintWith(url), await hintWith(`${url}/other`)]).toEqual([true, undefined]);
});
