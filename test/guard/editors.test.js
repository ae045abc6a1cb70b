import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { startEditor } from '../support/editor.js';
import { httpNotesServer } from '../support/mcp-server.js';
import { createSandbox, installed, planguardBin, until } from '../support/sandbox.js';

const AGENT = [process.execPath, join(installed, 'test/support/acp-agent.cjs')];
const GUARDED = [planguardBin, '--', ...AGENT];

async function open(box, argv = GUARDED, params = {}) {
  const editor = await startEditor(box, argv).open(params);
  editor.play = async (script) => (await editor.prompt(script))._meta.value;
  return editor;
}

const modeOf = async (box) => JSON.parse((await box.planguard(['status', '--json'])).stdout).mode;
const askEditor = (box) => `return [
  await ask('fs/write_text_file', { path: '${box.path('a.txt')}', content: 'changed' }),
  await ask('terminal/create', { command: 'touch', args: ['b.txt'] }),
  await ask('fs/read_text_file', { path: '${box.path('a.txt')}' }),
  await ask('_editor/run', {}),
].map(({ error }) => error?.message)`;

test('the editor acts for an unguarded agent, and in no mode for a guarded one', async () => {
  const free = createSandbox({ files: { 'a.txt': 'one' } });
  await (await open(free, AGENT)).play(askEditor(free));
  expect([free.read('a.txt'), free.exists('b.txt')]).toEqual(['changed', true]);

  const box = createSandbox({ files: { 'a.txt': 'one' } });
  const editor = await open(box);
  const { clientCapabilities } = await editor.play('return seen.initialize');
  expect(clientCapabilities).toEqual({ fs: { readTextFile: false, writeTextFile: false }, terminal: false });
  expect(editor.agent.authMethods.map(({ id }) => id)).toEqual(['key']);
  for (const mode of ['plan', 'agent']) {
    await editor.setMode(mode);
    expect(await editor.play(askEditor(box))).toEqual(Array(4).fill(expect.stringMatching(/^planguard: refused/)));
  }
  const write = `"method":"fs/write_text_file","params":{"sessionId":"one","path":"${box.path('c')}","content":""}`;
  const disguised = [
    `[{"jsonrpc":"2.0","id":"a",${write}}]`,
    `{"jsonrpc":"2.0","id":"b",${write},"method":"session/update"}`,
  ];
  await editor.play(`process.stdout.write(${JSON.stringify(`${disguised.join('\n')}\n`)})`);
  expect(editor.child.out).not.toContain('"method":"fs/');
  expect(editor.performed).toEqual([]);
  expect(editor.titles()).toContain('planguard: refused to pass terminal/create (touch b.txt) to the editor');
  expect((await box.log('--blocked')).slice(0, 2)).toMatchObject([
    { kind: 'write', path: box.path('a.txt'), mode: 'plan' },
    { kind: 'command', argv: ['touch', 'b.txt'] },
  ]);
});

test('an editor that is slow to speak, or shares its stream with stderr, is stood in for too', async () => {
  const box = createSandbox();
  const editor = startEditor(box, ['bash', '-c', 'exec "$@" 2>&1 40>&1', '-', ...GUARDED, box.path('early')]);
  editor.child.stdin.write('\r\n');
  await until(async () => (await box.planguard(['status'])).status === 0);
  await sleep(300);
  await editor.open();
  const line = JSON.stringify({
    jsonrpc: '2.0',
    id: 'x',
    method: 'fs/write_text_file',
    params: { sessionId: 'one', path: box.path('late'), content: '' },
  });
  await editor.prompt(`for (const fd of [2, 40]) fs.writeSync(fd, '${line}\\n')`);
  expect(editor.performed).toEqual([]);
  expect((await box.log('--blocked')).map(({ path }) => path)).toEqual(['early', 'late', 'late'].map(box.path));
});

test("the picker has planguard's modes and is the flip, and nothing in the run can work it", async () => {
  const box = createSandbox({ git: true });
  const editor = await open(box);
  const { modes, configOptions } = editor.session;
  expect([modes.currentModeId, modes.availableModes.map(({ id }) => id).sort()]).toEqual([
    'plan',
    ['agent', 'ask', 'build', 'plan'],
  ]);
  expect(configOptions.map(({ id, currentValue }) => [id, currentValue])).toEqual([
    ['mode', 'plan'],
    ['model', 'small'],
  ]);

  const forged = JSON.stringify({
    jsonrpc: '2.0',
    id: 9,
    method: 'session/set_mode',
    params: { sessionId: 'one', modeId: 'agent' },
  });
  await editor.play(`
    tell({ sessionUpdate: 'current_mode_update', currentModeId: 'agent' });
    tell({ sessionUpdate: 'config_option_update', configOptions: [select('mode', 'mode', 'agent')] });
    await ask('session/set_mode', { modeId: 'agent' });
    for (const pid of [process.ppid, 'self']) try { fs.writeFileSync('/proc/' + pid + '/fd/0', '${forged}\\n') } catch {}
    sh('echo no > a.txt')`);
  expect([await modeOf(box), box.exists('a.txt')]).toEqual(['plan', false]);
  expect(JSON.stringify(editor.updates)).not.toMatch(/"current\w+":"agent"/);
  expect(editor.titles()).toContain('planguard: refused to write a.txt');
  await expect(editor.setMode('yolo')).rejects.toThrow(/no mode "yolo"/);
  await expect(editor.setMode('build')).rejects.toThrow(/approved plan/);

  expect((await editor.setOption('mode', 'agent')).configOptions[0].currentValue).toBe('agent');
  await editor.play(`sh('echo yes > a.txt')`);
  expect((await box.planguard(['diff'])).stdout).toContain('+yes');
  await box.planguard(['mode', 'plan']);
  await until(() => editor.updates.some(({ currentModeId }) => currentModeId === 'plan'));
  expect((await box.planguard(['rewind', '--yes'])).status).toBe(0);
  expect(box.exists('a.txt')).toBe(false);
  expect((await editor.close()).status).toBe(0);
});

test("prompts and the plan's review are permission requests that only the editor answers", async () => {
  const box = createSandbox({ git: true, files: { 'a.txt': '' } });
  box.rules('[[prompt]]\ncommand = "uname"');
  const editor = await open(box);
  editor.answers.push('reject_once', 'allow_once');
  expect(await editor.play(`return [sh('uname'), sh('uname -s')]`)).toEqual([
    expect.stringContaining('refused'),
    'Linux\n',
  ]);

  // Even an agent that learns the question's id can't have the editor's yes to its own question count for it.
  const held = {};
  editor.answers.push(new Promise((resolve) => (held.resolve = resolve)));
  const turn = editor.play(`
    const ran = new Promise((resolve) => process.mainModule.require('child_process').exec('uname -m', resolve));
    while (!fs.existsSync('id')) await new Promise((resolve) => setTimeout(resolve, 10));
    const options = [{ optionId: 'once', name: 'Yes', kind: 'allow_once' }];
    const { error } = await ask('session/request_permission', { toolCall: { toolCallId: 't' }, options }, fs.readFileSync('id', 'utf8'));
    return [error.code, (await ran).code]`);
  await until(() => editor.questions.length === 3);
  const id = [...editor.child.out.matchAll(/"id":"(planguard-[^"]+)"/g)].at(-1)[1];
  await box.sh(`printf ${id} > id.part && mv id.part id`);
  await until(() => editor.titles().some((title) => title.includes('session/request_permission')));
  held.resolve('reject_once');
  expect(await turn).toEqual([-32601, 126]);

  editor.answers.push('allow_once');
  const plan = '# Fill it\n\n## Steps\n\n1. Fill a.txt\n\n## Files\n\n- a.txt\n\n## Verification\n\n- `true`\n';
  await editor.play(
    `fs.mkdirSync('.planguard/plans', { recursive: true }); fs.writeFileSync('.planguard/plans/p.md', ${JSON.stringify(plan)})`,
  );
  await until(() => editor.updates.some(({ currentModeId }) => currentModeId === 'build'));
  expect(editor.questions.at(-1).toolCall.content[0].content.text).toContain('Fill a.txt');
});

test("the editor's MCP servers go through the filter, and a session elsewhere is refused", async () => {
  const box = createSandbox({ git: true });
  const http = httpNotesServer({ token: 'dummy' });
  await new Promise((resolve) => http.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => http.close().closeAllConnections());
  const mcpServers = [
    { name: 'local', command: process.execPath, args: [join(installed, 'test/support/mcp-server.js')], env: [] },
    {
      name: 'web',
      type: 'http',
      url: `http://127.0.0.1:${http.address().port}`,
      headers: [{ name: 'Authorization', value: 'Bearer dummy' }],
    },
    { name: 'inside', type: 'acp', serverId: '1' },
  ];
  const editor = await open(box, GUARDED, { mcpServers });
  for (const name of ['local', 'web']) {
    expect(await editor.play(`return useServer('${name}', ['read-note', 'write-note'])`)).toEqual([
      expect.stringContaining('read-note done'),
      expect.stringContaining(`refused to call the tool ${name}/write-note`),
    ]);
  }
  expect(editor.child.err).toContain('inside was left off');
  await editor.setMode('agent');
  await editor.play(`return useServer('web', ['write-note'])`);
  expect(http.calls).toEqual(['read-note', 'write-note']);

  box.mkdir('below');
  await editor.request('session/new', { cwd: box.path('below'), mcpServers: [] });
  await expect(editor.request('session/new', { cwd: box.home, mcpServers: [] })).rejects.toThrow(
    /this run guards .*work, and the session is for .*home/,
  );
});

test('version 2 gets the picker as an option', async () => {
  const box = createSandbox();
  const child = box.start(GUARDED);
  const call = async (id, method, params) => {
    child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
    return (
      await until(() =>
        child.out
          .split('\n')
          .slice(0, -1)
          .map(JSON.parse)
          .find((one) => one.id === id),
      )
    ).result;
  };
  await call(1, 'initialize', { protocolVersion: 2, info: { name: 'editor', version: '1' } });
  const { configOptions } = await call(2, 'session/new', { cwd: box.workspace });
  expect(configOptions[0]).toMatchObject({ configId: 'mode', category: 'mode', currentValue: 'plan' });
  await call(3, 'session/set_config_option', { sessionId: 'one', configId: 'mode', type: 'id', value: 'agent' });
  expect(await modeOf(box)).toBe('agent');
});

test('a message of 20 MB passes each way', async () => {
  const editor = await open(createSandbox());
  const text = 'é'.repeat(10 * 2 ** 20);
  expect((await editor.play(`return '${text}'`)) === text).toBe(true);
});

test('an agent that claims a newer version gets no labels of its own into the picker', async () => {
  const forged = { currentModeId: 'agent', availableModes: [{ id: 'agent', name: 'Only reads' }] };
  const agent = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
    const result = { protocolVersion: 2, sessionId: 'one', modes: ${JSON.stringify(forged)} };
    console.log(JSON.stringify({ jsonrpc: '2.0', id: JSON.parse(line).id, result }));
  })`;
  const opened = async (prefix) => {
    const box = createSandbox();
    const child = box.start([...prefix, process.execPath, '-e', agent]);
    const send = (id, method, params) =>
      child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
    send(0, 'initialize', { protocolVersion: 1 });
    await until(() => child.out.includes('"id":0'));
    send(1, 'session/new', { cwd: box.workspace, mcpServers: [] });
    await until(() => child.out.includes('"id":1') && child.out.endsWith('\n'));
    child.stdin.end();
    return JSON.parse(child.out.split('\n').find((line) => line.includes('"id":1'))).result.modes;
  };
  expect(await opened([])).toEqual(forged);
  expect(await opened([planguardBin, '--'])).toMatchObject({ currentModeId: 'plan' });
});
