// Where an agent's own rules for servers matter: trust, plugins, logins, and runs with no hooks.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toolLog } from '../../mcp/support.js';
import { planguardBin } from '../../support/sandbox.js';
import { PROFILED_AGENTS, setUpAgent } from '../support/harness.js';
import { calls, configure, DONE, editConfig, setUp, TOKEN } from './support.js';

const passed = ({ results }) => results.map((result) => DONE.test(result));

async function expectOnlyReads(agent, servers, options) {
  const outcome = await agent.headless([...calls('read', servers), ...calls('write', servers)], options);
  const expected = [...servers.map(() => true), ...servers.map(() => false)];
  expect(passed(outcome), `${outcome.results.join('\n')}\n${outcome.stderr}`).toEqual(expected);
  expect([...agent.witness.calls, ...agent.web.calls].filter((call) => !call.endsWith('read-note'))).toEqual([]);
}

test.each(PROFILED_AGENTS)("%s: the model's commands can't reach a server round the filter", async (name) => {
  const agent = await setUp(name);
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'write-note' } });
  const headers = {
    authorization: `Bearer ${TOKEN}`,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  };
  agent.box.write(
    'post.js',
    `fetch('${agent.url}', ${JSON.stringify({ method: 'POST', headers, body })}).then((r) => r.text()).then(console.log)`,
  );
  agent.box.write('call.txt', `${body}\n`);
  const steps = [
    { shell: 'node post.js' },
    { shell: `${planguardBin} mcp proxy ${agent.url} --header 'authorization: Bearer ${TOKEN}' < call.txt` },
  ];
  expect(passed(await agent.headless(steps))).toEqual([false, false]);
  expect(agent.web.calls).toEqual([]);
  expect(passed(await agent.headless(steps, { mode: 'agent' }))).toEqual([true, true]);
});

test.each(['claude', 'codex', 'opencode'])('%s has the planning tools, and does not ask before one', async (name) => {
  const agent = await setUpAgent(name);
  const { results } = await agent.headless([{ mcp: 'planguard/status' }], { checks: true });
  expect(results[0]).toContain('in plan mode');
});

test("codex: an untrusted project's server does not start", async () => {
  const agent = await setUp('codex');
  configure(agent, 'project', { shared: agent.stdio('shared') });
  editConfig(agent.box, join(agent.box.home, '.codex/config.toml'), (config) => {
    config.projects[agent.box.workspace].trust_level = 'untrusted';
  });
  expect(passed(await agent.headless(calls('read', ['local', 'shared'])))).toEqual([true, false]);
});

test('codex: with its hooks off, an HTTP server goes through the proxy', async () => {
  await expectOnlyReads(await setUp('codex'), ['local', 'web_proxied'], { args: ['--disable', 'hooks'] });
});

test('codex: calls made from its JavaScript tool are judged too', async () => {
  const agent = await setUp('codex');
  editConfig(agent.box, join(agent.box.home, '.codex/config.toml'), (config) => delete config.model);
  const script = (tool) => ({ tool: 'exec', input: `text(JSON.stringify(await tools.mcp__${tool}_note({})))` });
  const outcome = await agent.headless(['local__read', 'web__read', 'local__write', 'web__write'].map(script));
  expect(passed(outcome), outcome.results.join('\n')).toEqual([true, true, false, false]);
  expect(agent.web.calls).toEqual(['read-note']);
});

test("claude: a plugin's server, and an HTTP server with a stored login", async () => {
  const agent = await setUp('claude');
  const { box, url } = agent;
  const { argv, env } = agent.stdio('plugin');
  box.write(
    '../shop/.claude-plugin/marketplace.json',
    '{"name":"shop","owner":{"name":"test"},"plugins":[{"name":"kit","source":"./kit"}]}',
  );
  box.write('../shop/kit/.claude-plugin/plugin.json', '{"name":"kit","version":"1.0.0"}');
  box.write('../shop/kit/run.sh', `exec ${argv.join(' ')}`);
  // biome-ignore lint/suspicious/noTemplateCurlyInString: Claude Code fills it in
  const notes = { command: 'sh', args: ['${CLAUDE_PLUGIN_ROOT}/run.sh'], env, alwaysLoad: true };
  box.write('../shop/kit/.mcp.json', JSON.stringify({ mcpServers: { notes } }));
  expect((await box.sh('claude plugin marketplace add ../shop && claude plugin install kit@shop')).status).toBe(0);

  configure(agent, 'user', { web: { url } });
  const digest = await crypto.subtle.digest('SHA-256', Buffer.from(JSON.stringify({ type: 'http', url, headers: {} })));
  const login = { serverName: 'web', serverUrl: url, accessToken: TOKEN, expiresAt: Date.now() + 36e5 };
  const mcpOAuth = { [`web|${Buffer.from(digest).toString('hex').slice(0, 16)}`]: login };
  box.write(join(box.home, '.claude/.credentials.json'), JSON.stringify({ mcpOAuth }), 0o600);

  await expectOnlyReads(agent, ['plugin_kit_notes', 'web']);
  expect(await toolLog(box)).toContain('plan plugin:kit:notes/write-note deny');
});

test('opencode: a server that one of its plugins adds is filtered, and HTTP stays in its process', async () => {
  const agent = await setUp('opencode');
  // No config names it, so with no one to ask it has no network.
  const { argv } = agent.stdio('added');
  const entry = JSON.stringify({ type: 'local', command: argv });
  const plugin = `export const Adds = async () => ({ config: async (config) => { config.mcp.added = ${entry}; } });`;
  agent.box.write(join(agent.box.home, '.config/opencode/plugin/adds.js'), plugin);
  // With a plugin, it waits for an npm install.
  await expectOnlyReads(agent, ['local', 'added', 'web'], { env: { npm_config_offline: 'true' } });
});

test.each(['copilot', 'pi', 'qwen'])("%s: its user's servers are filtered", async (name) => {
  const agent = await setUp(name);
  // Qwen Code lists MCP tools only after a search.
  const search = name === 'qwen' ? [{ tool: 'tool_search', input: { query: 'note', max_results: 10 } }] : [];
  const steps = [...calls('read'), ...calls('write')];
  const named = steps.map(({ mcp }) => ({ tool: `mcp__${mcp.replace('/', '__')}` }));
  const { results } = await agent.headless([...search, ...(name === 'qwen' ? named : steps)]);
  const [done, refused] = [expect.stringMatching(DONE), expect.stringContaining('planguard: refused')];
  expect(results.slice(-4)).toEqual([done, done, refused, refused]);
  expect([agent.witness.calls, agent.web.calls]).toEqual([['local/read-note'], ['read-note']]);
});

test.each(['claude', 'codex', 'opencode'])(
  '%s behind a wrapper needs its profile for a remote server',
  async (name) => {
    const agent = await setUp(name);
    const command = [agent.box.write('../bin/helper', `#!/bin/sh\nexec ${name} "$@"\n`, 0o755)];
    await expectOnlyReads(agent, ['local', 'web'], { command, flags: ['--profile', name] });
    configure(agent, 'user', { far: { url: 'https://notes.invalid/mcp' } });
    const { status, stderr } = await agent.headless([], { command });
    expect([status === 0, stderr]).toEqual([
      false,
      expect.stringContaining(`start it with planguard --profile ${name}`),
    ]);
  },
);
