// biome-ignore-all lint/suspicious/noTemplateCurlyInString: this is the syntax of variables in MCP settings
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { parse } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { parseArguments } from '../../src/agents/arguments.ts';
import { loadAdapter } from '../../src/mcp/adapter.ts';
import { discoverServers } from '../../src/mcp/discover.ts';
import { endpointOf, expand, nameOf } from '../../src/mcp/expand.ts';
import { guessName } from '../../src/mcp/judges.ts';
import { createReader } from '../../src/mcp/lookup.ts';
import { createSandbox } from '../support/sandbox.js';

/** `files` has paths from the workspace, or from home after `~/`. In an object, "WS" stands for the workspace. */
function read(agent, files, { args = [], env = {}, cwd = '.', box = createSandbox() } = {}) {
  for (const [path, content] of Object.entries(files)) {
    const text = typeof content === 'string' ? content : JSON.stringify(content);
    box.write(path.replace(/^~/, box.home), text.replaceAll('WS', box.workspace).replaceAll('HOME', box.home));
  }
  const adapter = loadAdapter(agent);
  const { workspace, home } = box;
  const situation = {
    workspace,
    home,
    cwd: box.path(cwd),
    variables: env,
    arguments: parseArguments(args, parse(readFileSync(`rules/agents/${agent}.toml`, 'utf8'))),
    headless: false,
  };
  return [adapter, createReader(adapter, situation), situation];
}

const discover = (...given) => discoverServers(...read(...given));

const commands = (servers) => Object.fromEntries(servers.map(({ name, argv, url }) => [name, url ?? argv.join(' ')]));
const servers = (entries) => ({
  mcpServers: Object.fromEntries(Object.entries(entries).map(([name, command]) => [name, { command }])),
});

describe('Claude Code', () => {
  const project = { '.mcp.json': servers({ a: 'project-a', b: 'project-b' }) };
  const state = (entry) => ({ '~/.claude.json': { ...servers({ a: 'user-a' }), projects: { WS: entry } } });
  const trusted = state({ hasTrustDialogAccepted: true });
  const local = (settings) => ({ '.claude/settings.local.json': settings });
  const [ALL, USER] = [{ a: 'project-a', b: 'project-b' }, { a: 'user-a' }];

  test.each([
    ['not yet approved', trusted, [], USER],
    ['one approved', { ...trusted, ...local({ enabledMcpjsonServers: ['b'] }) }, [], { a: 'user-a', b: 'project-b' }],
    ['all approved', { ...trusted, ...local({ enableAllProjectMcpServers: true }) }, [], ALL],
    [
      'approved by a project that is not trusted',
      { ...state({}), ...local({ enableAllProjectMcpServers: true }) },
      [],
      USER,
    ],
    ['headless', trusted, ['-p', 'go'], ALL],
    ['headless, but declined', { ...trusted, ...local({ disabledMcpjsonServers: ['a', 'b'] }) }, ['-p'], USER],
    ['switched off', state({ disabledMcpServers: ['a'] }), [], {}],
    ['the local scope wins', state(servers({ a: 'local-a' })), ['-p'], { ...ALL, a: 'local-a' }],
    ['without its source', trusted, ['-p', '--setting-sources=user,local'], USER],
    ['only the flag', trusted, ['--strict-mcp-config', '--mcp-config', '.mcp.json', '{"mcpServers":{}}', '-p'], ALL],
    ['none in bare mode', trusted, ['--bare', '-p'], {}],
  ])("a project's servers: %s", (_, files, args, expected) => {
    expect(commands(discover('claude', { ...project, ...files }, { args }))).toEqual(expected);
  });

  test("an enabled plugin's servers know its folder", () => {
    const installed = (name) => [{ installPath: `HOME/.claude/plugins/cache/shop/${name}/1` }];
    const [server, ...others] = discover('claude', {
      '~/.claude.json': { projects: { WS: { hasTrustDialogAccepted: true } } },
      '~/.claude/settings.json': { enabledPlugins: { 'on@shop': true, 'off@shop': false } },
      '~/.claude/plugins/installed_plugins.json': {
        plugins: { 'on@shop': installed('on'), 'off@shop': installed('off') },
      },
      '~/.claude/plugins/cache/shop/on/1/.mcp.json': { db: { command: '${CLAUDE_PLUGIN_ROOT}/db' } },
      '~/.claude/plugins/cache/shop/off/1/.mcp.json': servers({ db: 'db' }),
    });
    expect([server.name, others]).toEqual(['plugin:on:db', []]);
    expect(expand(server.argv[0], server, {})).toMatch(/\/cache\/shop\/on\/1\/db$/);
    expect(server.defines.CLAUDE_PLUGIN_DATA).toMatch(/\/\.claude\/plugins\/data\/on-shop$/);
  });

  test('another config folder, with glob characters in its name', () => {
    const box = createSandbox();
    const env = { CLAUDE_CONFIG_DIR: join(box.home, 'a [b]*') };
    expect(commands(discover('claude', { '~/a [b]*/.claude.json': servers({ a: 'x' }) }, { box, env }))).toEqual({
      a: 'x',
    });
  });
});

describe('Codex', () => {
  const user = (trust) => `[projects."WS"]\ntrust_level = "${trust}"\n[mcp_servers.a]\ncommand = "a"\nargs = ["1"]\n`;
  const files = (trust) => ({
    '~/.codex/config.toml': user(trust),
    '~/.codex/fast.config.toml': '[mcp_servers.a]\nenabled = false',
    'sub/.codex/config.toml': '[mcp_servers.a]\nargs = ["2"]\n[mcp_servers.b]\nurl = "https://b.invalid"',
  });
  test.each([
    ['trusted', [], { a: 'a 2', b: 'https://b.invalid' }],
    ['untrusted', ['--trust'], { a: 'a 1' }],
    ['untrusted', ['-p', 'fast'], {}],
    ['untrusted', ['-cmcp_servers.a.command=bare word', '--config', 'mcp_servers.a.args=[]'], { a: 'bare word' }],
    ['trusted', ['--ignore-user-config'], {}],
  ])('%s, with %j', (trust, args, expected) => {
    expect(commands(discover('codex', files(trust), { args, cwd: 'sub' }))).toEqual(expected);
  });
});

test("Gemini CLI's extensions count, and a project's servers only in a trusted folder", () => {
  const files = {
    '~/.gemini/extensions/x/gemini-extension.json': servers({ a: 'extension' }),
    '.gemini/settings.json': { mcpServers: { b: { httpUrl: 'http://localhost:9' } } },
  };
  expect(commands(discover('gemini', files))).toEqual({ a: 'extension' });
  const trusted = { ...files, '~/.gemini/trustedFolders.json': { WS: 'TRUST_FOLDER' } };
  expect(commands(discover('gemini', trusted))).toEqual({ a: 'extension', b: 'http://localhost:9' });
});

describe('opencode', () => {
  const config = `{ // mine\n"mcp": { "a": { "url": "http://localhost:{env:PORT}", "headers": { "K": "{file:./key}" }, }, } }\n`;
  test.each([
    ['as it is', config],
    ['with a BOM and CRLF', `\ufeff${config.replaceAll('\n', '\r\n')}`],
  ])('JSON with comments, %s', (_, text) => {
    const [server] = discover('opencode', {
      '~/.config/opencode/opencode.jsonc': text,
      '~/.config/opencode/key': 'k\n',
    });
    expect(endpointOf(server, { PORT: '7' })).toEqual({ url: 'http://localhost:7', headers: { K: 'k' } });
  });

  test.each([
    ['nothing out of sight', { 'opencode.json': { mcp: {} } }, false],
    ['a variable outside a string', { 'opencode.json': '{"mcp":{"a":{"enabled":{env:ON}}}}' }, true],
    ['a file above the project', { '../opencode.json': { mcp: {} } }, true],
    ['a login to an organisation', { '~/.local/share/opencode/auth.json': { x: { type: 'wellknown' } } }, true],
  ])('whether it needs the plugin: %s', (_, files, expected) => {
    expect(read('opencode', files)[1].holds('plugin_needed')).toBe(expected);
  });

  test('a FIFO or a broken file is passed over', () => {
    const box = createSandbox();
    execFileSync('mkfifo', [box.path('opencode.json')]);
    const env = { OPENCODE_CONFIG_CONTENT: '{"mcp":{"a":{"command":["x","y"]}}}' };
    expect(commands(discover('opencode', { 'opencode.jsonc': '{"mcp":{"b":{"command":["z"]' }, { box, env }))).toEqual({
      a: 'x y',
    });
  });
});

test('no value in a config makes discovery fail or yields a malformed server', () => {
  const keys = fc.constantFrom('command', 'args', 'env', 'url', 'headers', 'type', '__proto__');
  const box = createSandbox();
  const property = fc.property(
    fc.oneof(fc.dictionary(keys, fc.jsonValue({ maxDepth: 2 })), fc.jsonValue()),
    (entry) => {
      for (const server of discover('claude', { '~/.claude.json': { mcpServers: { a: entry } } }, { box })) {
        const texts = [...(server.argv ?? [server.url]), ...Object.values({ ...server.env, ...server.headers })];
        expect(texts.every((text) => typeof text === 'string')).toBe(true);
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 150 });
});

test('servers that the agent started are told apart by their variables', () => {
  const entry = (env) => ({ command: 'db', args: ['--at=${extensionPath}/x'], env });
  const mcpServers = { dev: entry({ DB: 'dev' }), live: entry({ DB: '$LIVE' }), web: { url: 'https://a.invalid' } };
  const known = discover('gemini', { '~/.gemini/settings.json': { mcpServers } });
  const name = (seen) => nameOf(seen, known, { LIVE: 'live' });
  expect(['dev', 'live', 'other'].map((DB) => name({ argv: ['db', '--at=/e/x'], env: { DB } }))).toEqual([
    'dev',
    'live',
    'dev+live',
  ]);
  expect(name({ argv: ['db', '--at=/e/y'], env: {} })).toBeUndefined();
  expect(name({ url: 'https://a.invalid/', headers: {} })).toBe('web');
});

test.each([
  ['npx -y @scope/server-notes@1.2', 'server-notes'],
  ['/usr/bin/node ./build/notes.js hush', 'notes'],
  ['docker run -i --rm -e TOKEN=a/hush --key hush example.invalid/notes:2', 'notes'],
  ['notes-server hush', 'notes-server'],
])('a server with no name: %s', (line, name) => {
  expect(guessName({ argv: line.split(' ') })).toBe(name);
});
