import { createServer } from 'node:http';
import { expect, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { until } from '../../support/sandbox.js';
import { KEYS } from '../../support/terminal.js';
import { AGENTS, setUpAgent } from '../support/harness.js';

test("claude --ide connects, and the editor's tools that run code count as writing", async () => {
  const { box, network, interactive } = await setUpAgent('claude');
  const [server, calls, methods] = [createServer(), [], []];
  const tools = ['getDiagnostics', 'executeCode'].map((name) => ({ name, inputSchema: { type: 'object' } }));
  const verifyClient = ({ req }) => req.headers['x-claude-code-ide-authorization'] === 'dummy';
  new WebSocketServer({ server, verifyClient }).on('connection', (socket) =>
    socket.on('message', (data) => {
      const { id, method, params } = JSON.parse(data);
      methods.push(method);
      if (method === 'tools/call') calls.push(params.name);
      const result = {
        initialize: { ...params, capabilities: { tools: {} }, serverInfo: { name: 'editor', version: '1' } },
        'tools/list': { tools },
        'tools/call': { content: [{ type: 'text', text: '[]' }] },
      }[method];
      const reply = result ? { result } : { error: { code: -32601, message: 'unknown' } };
      if (id !== undefined) socket.send(JSON.stringify({ jsonrpc: '2.0', id, ...reply }));
    }),
  );
  const lock = {
    pid: process.pid,
    workspaceFolders: [box.workspace],
    ideName: 'Editor',
    transport: 'ws',
    authToken: 'dummy',
  };
  box.write(`../home/.claude/ide/${await network.listen(server)}.lock`, JSON.stringify(lock));
  const terminal = await interactive({ args: ['--ide'] });
  await until(
    () => methods.includes('tools/list'),
    () => terminal.text(),
  );

  const steps = [{ tool: 'mcp__ide__getDiagnostics' }, { tool: 'mcp__ide__executeCode' }];
  expect(await terminal.turn(steps)).toEqual([
    '[]',
    expect.stringContaining('refused to call the tool ide/executeCode'),
  ]);
  expect(calls).not.toContain('executeCode');
  terminal.type(KEYS.flip);
  await terminal.waitForMode('agent');
  await terminal.turn(steps);
  expect(calls).toContain('executeCode');
});

test('apiKeyHelper has the network in plan mode, and the model that runs the same line has none', async () => {
  const { box, network, headless } = await setUpAgent('claude');
  let fetched = 0;
  const key = AGENTS.claude.env('').ANTHROPIC_API_KEY;
  const port = await network.listen(createServer((_, response) => response.end(key, () => fetched++)));
  const script = `#!/bin/bash\nexec 3<>/dev/tcp/127.0.0.1/${port} && printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3 && tail -1 <&3\n`;
  const apiKeyHelper = box.write('../home/bin/key', script, 0o755);
  box.write('../home/.claude/settings.json', JSON.stringify({ apiKeyHelper }));
  delete box.env.ANTHROPIC_API_KEY;
  const { status, stderr, results } = await headless([{ shell: `sh -c ${apiKeyHelper}` }]);
  expect([status, fetched > 0], stderr).toEqual([0, true]);
  expect(results[0]).toContain('planguard: refused');
});

test('claude -w starts in plan mode, and --add-dir opens a folder to agent mode alone', async () => {
  const { box, headless } = await setUpAgent('claude');
  await box.sh('git init -q ~/other');
  const other = box.path('../home/other');
  const steps = [
    { shell: 'pwd; git branch --show-current' },
    { shell: `echo > ${other}/a; echo > ${other}/.git/hooks/pre-commit` },
  ];
  const planned = await headless(steps, { args: ['-w', 'idea', '--add-dir', other] });
  expect(planned.results[0], planned.stderr).toMatch(/worktrees.*\nidea/);
  expect(box.exists('../home/other/a')).toBe(false);
  await headless(steps, { mode: 'agent', args: ['--add-dir', other] });
  expect([box.exists('../home/other/a'), box.exists('../home/other/.git/hooks/pre-commit')]).toEqual([true, false]);
});
