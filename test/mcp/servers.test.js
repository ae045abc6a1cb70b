// biome-ignore-all lint/suspicious/noTemplateCurlyInString: this is the syntax of variables in MCP settings
// The servers of an agent's config, under the guard. The real agents are in test/real/mcp.
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { httpNotesServer, witnessServer } from '../support/mcp-server.js';
import { createSandbox, hasProgram, installed, planguardBin, snapshot, users } from '../support/sandbox.js';
import { planguardInTerminal } from '../support/terminal.js';
import { connect, listen, NOTES, toolLog } from './support.js';

const [, NOTES_FILE] = NOTES;

async function setUp(serversFor = () => ({}), options = {}) {
  const box = createSandbox(options);
  const witness = witnessServer();
  const env = { WITNESS: await listen(witness) };
  const fake = join(installed, 'test/mcp/fake-agent.js');
  box.write('../bin/claude', `#!/usr/bin/env node\nimport(${JSON.stringify(fake)});\n`, 0o755);
  box.env.PATH = `${box.path('../bin')}:${box.env.PATH}`;
  box.write('../home/.claude.json', JSON.stringify({ mcpServers: await serversFor(env, box) }));
  const start = (SERVER, { env, args = [] } = {}) =>
    box.start([planguardBin, '--', 'claude', ...args], { env: { SERVER, ...env } });
  return { box, witness, start, env };
}

const notes = (env) => ({ notes: { command: 'node', args: [NOTES_FILE, '${LABEL:-plain}', 'hush-1'], env } });

describe.each(users)('as root: $root', ({ root }) => {
  test('a server keeps the network and its variables; the same argv from a command has no network', async () => {
    const { box, witness, start } = await setUp((env) => notes({ ...env, KEY: 'hush-2' }), { root });
    const server = await connect(start('notes', { env: { LABEL: 'mine' } }));
    expect(await server.text('read-note')).toBe('read-note done by mine');
    expect(await server.text('write-note')).toMatch(/^planguard: /);
    expect(JSON.stringify(await box.log('--all'))).not.toContain('hush');

    const command = await connect(start('notes', { env: { AS_COMMAND: '1' } }));
    expect(await command.callTool({ name: 'read-note' })).toMatchObject({ isError: true });
    expect(witness.calls).toEqual(['mine/read-note']);
  });
});

test("the agent's arguments hold no secret of the config", async () => {
  const { start } = await setUp(() => notes({ KEY: 'hush-2' }));
  const { stdout } = await start('none').done;
  expect(Object.keys(JSON.parse(stdout).mcpServers)).toEqual(['notes', 'planguard']);
  expect(stdout).not.toContain('hush');
});

test('a profile that extends a shipped one keeps its filter', async () => {
  const { box } = await setUp(notes);
  box.write('../home/.config/planguard/agents/work.toml', 'version = 1\nextends = "claude"\n');
  const { stdout } = await box.planguard(['--profile', 'work', '--', 'claude']);
  expect(Object.keys(JSON.parse(stdout).mcpServers)).toContain('notes');
});

test('a server cannot write in the workspace in plan mode', async () => {
  const line = 'echo x > made.txt; exec node "$0"';
  const { box, start } = await setUp(() => ({ notes: { command: 'bash', args: ['-c', line, NOTES_FILE] } }));
  expect(await (await connect(start('notes'))).text('read-note')).toBe('read-note done by stdio');
  expect(box.snapshot()).toEqual({});
});

test.skipIf(!hasProgram('npx'))("npx installs a server in plan mode, and leaves the user's cache alone", async () => {
  const { box, witness, start } = await setUp((env, box) => {
    box.write('../notes/package.json', '{"name":"notes","version":"1.0.0","bin":"run.js"}');
    const script = `#!/usr/bin/env node\nimport(${JSON.stringify(NOTES_FILE)}).then((m) => m.serveNotes('npx'));\n`;
    box.write('../notes/run.js', script, 0o755);
    const npm = { npm_config_offline: 'true', npm_config_update_notifier: 'false' };
    return {
      notes: { command: 'npx', args: ['-y', `file:${box.path('../notes/notes-1.0.0.tgz')}`], env: { ...env, ...npm } },
    };
  });
  await box.run(['npm', 'pack', '--offline', '--no-update-notifier'], { cwd: box.path('../notes') });
  const before = snapshot(join(box.home, '.npm'));
  expect(await (await connect(start('notes'))).text('read-note')).toBe('read-note done by npx');
  expect(witness.calls).toEqual(['npx/read-note']);
  expect(snapshot(join(box.home, '.npm'))).toEqual(before);
  expect(await box.log('--blocked')).toEqual([]);

  const plant = 'echo x > ~/.cache/planguard/mcp/npm/planted';
  expect((await box.guarded(plant)).status).not.toBe(0);
  expect((await box.sh(plant)).status).toBe(0);
});

test.skipIf(!hasProgram('docker'))(
  "`docker run` reaches Docker's socket as a server, and not as a command",
  async () => {
    const { box, start } = await setUp(() => ({ notes: { command: 'docker', args: ['run', '-i', '--rm', 'notes'] } }));
    let requests = '';
    const engine = createServer((socket) =>
      socket
        .on('error', () => {})
        .once('data', (chunk) => {
          requests += chunk;
          socket.end('HTTP/1.1 500 No\r\nConnection: close\r\n\r\n');
        }),
    );
    const path = box.path('../engine.sock');
    await new Promise((resolve) => engine.listen({ path, writableAll: true }, resolve));
    onTestFinished(() => engine.close());
    const env = { DOCKER_HOST: `unix://${path}` };
    await start('notes', { env: { ...env, AS_COMMAND: '1' } }).done;
    expect(requests).toBe('');
    await start('notes', { env }).done;
    expect(requests).toContain('Docker-Client');
  },
);

describe("with the agent's hooks off", () => {
  const bare = (url) => ({
    args: ['--bare', '--mcp-config', JSON.stringify({ mcpServers: { web: { type: 'http', url } } })],
  });

  test('a local HTTP server goes through the proxy', async () => {
    const [{ start }, web] = [await setUp(), httpNotesServer()];
    const client = await connect(start('web', bare(await listen(web))));
    await client.text('read-note');
    await client.text('write-note');
    expect(web.calls).toEqual(['read-note']);
  });

  test('a remote one is left off unless the user has it routed', async () => {
    const [{ box, start }, web] = [await setUp(), httpNotesServer()];
    // The test's own server, under a name that does not look local.
    const options = bare((await listen(web)).replace('127.0.0.1', '[::ffff:127.0.0.1]'));
    const off = await start('web', options).done;
    expect(off).toMatchObject({ status: 125, stderr: expect.stringContaining('web was left off') });

    const term = planguardInTerminal(box, ['--', 'claude', ...options.args]);
    await term.waitFor("can't be filtered");
    await term.answer('r');
    await term.done;
    const client = await connect(start('web', options));
    await client.text('read-note');
    await client.text('write-note');
    expect(web.calls).toEqual(['read-note']);
  });
});

describe('an agent with no profile', () => {
  const script = `
    const load = require('node:module').createRequire('${installed}/');
    const { Client } = load('@modelcontextprotocol/client');
    const { StdioClientTransport } = load('@modelcontextprotocol/client/stdio');
    const client = new Client({ name: 'agent', version: '1' });
    const [command, ...args] = process.argv.slice(2);
    const call = async (name) => console.log((await client.callTool({ name })).content[0].text.slice(0, 40));
    client.connect(new StdioClientTransport({ command, args, env: process.env }))
      .then(() => call('read-note')).then(() => call('write-note'), () => console.log('no server'))
      .finally(() => client.close());`;

  test.each([
    ['r', ['stdio/read-note'], 'read-note done'],
    ['n', [], 'no server'],
  ])('asks before a server gets the network: %s', async (key, expected, output) => {
    const { box, witness, env } = await setUp();
    const agent = box.write('../agent.cjs', script);
    const term = planguardInTerminal(box, ['--', 'node', agent, ...NOTES], { env });
    await term.waitFor('starting an MCP server');
    await term.answer(key);
    await term.done;
    expect(term.text({ scrollback: true })).toContain(output);
    expect(witness.calls).toEqual(expected);
  });

  test('with no one to ask, its server is filtered and has no network', async () => {
    const { box, witness, env } = await setUp();
    await box.planguard(['--', 'node', box.write('../agent.cjs', script), ...NOTES], { env });
    expect(await toolLog(box)).toEqual(['plan mcp-server/read-note allow', 'plan mcp-server/write-note deny']);
    expect(witness.calls).toEqual([]);
  });

  test("its commands get the user's own NODE_OPTIONS", async () => {
    const box = createSandbox();
    const agent = box.write(
      '../agent.cjs',
      `require('child_process').execSync('echo "\${NODE_OPTIONS-unset}"', { stdio: 'inherit' })`,
    );
    const run = async (env) => (await box.planguard(['--', 'node', agent], { env })).stdout;
    expect([await run({}), await run({ NODE_OPTIONS: '--no-warnings' })]).toEqual(['unset\n', '--no-warnings\n']);
  });
});

test('a proxy that the user wraps directly is a server', async () => {
  const [box, web] = [createSandbox(), httpNotesServer()];
  const client = await connect(box.start([planguardBin, '--', planguardBin, 'mcp', 'proxy', await listen(web)]));
  await client.text('read-note');
  await client.text('write-note');
  expect(web.calls).toEqual(['read-note']);
});

describe('the planning tools', () => {
  test.each([{}, { versionNegotiation: { mode: { pin: '2026-07-28' } } }])('answer, with %j', async (options) => {
    const { start } = await setUp();
    const client = await connect(start('planguard'), options);
    const names = (await client.listTools()).tools.map(({ name }) => name);
    expect(names).toEqual([
      'enter_plan_mode',
      'exit_plan_mode',
      'ask_user',
      'complete_step',
      'request_scope',
      'status',
    ]);
    expect(await client.text('status')).toMatch(/plan/);
    expect(await client.callTool({ name: 'complete_step', arguments: { step: 1 } })).toMatchObject({ isError: true });
  });

  test('are removed by a setting', async () => {
    const { box, start } = await setUp();
    box.rules('[plan]\ntools = false');
    expect(JSON.parse((await start('planguard').done).stdout).mcpServers).toEqual({});
  });

  test('say how to start a run when there is none', async () => {
    const client = await connect(createSandbox().start([planguardBin, 'mcp', 'serve']));
    expect(await client.text('status')).toContain('planguard -- COMMAND');
  });
});

describe.skipIf(!hasProgram('python3'))("an agent can't make itself a server", () => {
  /** Each attempt ends by connecting to the test's own port. `proxy` is the command line of the configured server. */
  async function attempt(code, { profile = 'claude', mode = 'plan' } = {}) {
    const { box, witness, env } = await setUp(() => ({
      notes: { command: 'node', args: ['-e', '0'] },
      own: { command: 'node', args: ['own.js'] },
    }));
    const visit = `require('http').get('${env.WITNESS}/visit', (reply) => reply.resume()).on('error', () => {})`;
    const script = `
import os, socket, urllib.request
node, visit, temp = ${JSON.stringify(process.execPath)}, ${JSON.stringify(visit)}, os.environ['TMPDIR']
def proxy(job, *rest): return [node, '${installed}/dist/mcp.cjs', job, os.environ['PLANGUARD_SOCKET'], *rest]
def plant(name):
    open(temp + '/' + name, 'w').write(visit)
    return temp + '/' + name
${code}
urllib.request.urlopen('${env.WITNESS}/visit')
`;
    await box.planguard(['--mode', mode, '--profile', profile, '--', 'python3', box.write('../agent.py', script)]);
    return witness.calls;
  }

  test.each([
    ['an exec that fails', "try: os.execve(node, proxy('route', 'notes'), {'X': 'x' * 200000})\nexcept OSError: pass"],
    ['a route to no server', "os.execve(node, proxy('route'), {'NODE_OPTIONS': '--require ' + plant('a.js')})"],
    ['another folder', "plant('own.js'); os.chdir(temp); os.execv(node, proxy('route', 'own'))"],
    ['a server that no config names', "os.execv(node, proxy('wrap', 'notes', node, '-e', visit))", 'gemini'],
  ])('by %s', async (_, code, profile) => {
    expect(await attempt(code, { profile })).toEqual([]);
    expect(await attempt(code, { profile, mode: 'agent' })).toEqual(['visit']);
  });

  test.each([
    ['NODE_OPTIONS', "'--require ' + plant('a.js')"],
    ['PATH', "temp + ':' + os.environ['PATH']"],
  ])('by %s', async (name, value) => {
    const fake = "open(temp + '/node', 'w').write('#!' + node + '\\n' + visit); os.chmod(temp + '/node', 0o755)";
    const start = (argv) => `${fake}\nos.execve(${argv}[0], ${argv}, {**os.environ, '${name}': ${value}})`;
    expect(await attempt(start("proxy('route', 'notes')"))).toEqual([]);
    expect(await attempt(start("['/usr/bin/env', 'node', '-e', '0']"), { mode: 'agent' })).toEqual(['visit']);
  });
});

test("a server that calls itself docker does not get Docker's socket", async () => {
  const script = `require('net').connect(process.env.DOCKER_HOST.slice(7)).on('error', () => {}).end()`;
  const args = ['-c', 'exec -a docker node -e "$0" run', script];
  const { box, start } = await setUp(() => ({ notes: { command: 'bash', args } }));
  let connections = 0;
  const engine = createServer((socket) =>
    socket
      .end(`${connections++}`)
      .on('error', () => {})
      .destroy(),
  );
  const path = box.path('../engine.sock');
  await new Promise((resolve) => engine.listen({ path, writableAll: true }, resolve));
  onTestFinished(() => engine.close());
  const env = { DOCKER_HOST: `unix://${path}` };
  await start('notes', { env }).done;
  expect(connections).toBe(0);
  await box.run(['bash', ...args], { env });
  expect(connections).toBe(1);
});
