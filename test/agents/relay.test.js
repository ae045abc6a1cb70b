// planguard's hooks and planning tools, started as an agent starts them.
import { describe, expect, test } from 'vitest';
import { createSandbox, users } from '../support/sandbox.js';
import { installAgent } from './support.js';

const PRELUDE = `
const given = (flag) => JSON.parse(fs.readFileSync(process.argv.find((word) => word.startsWith(flag + '=')).slice(flag.length + 1)));
const lineOf = (event) => given('--settings').hooks[event][0].hooks[0].command;
const hook = (event, report) => {
  const input = typeof report === 'string' ? report : JSON.stringify({ hook_event_name: event, ...report });
  const { status, stdout, stderr } = spawnSync('/bin/sh', ['-c', lineOf(event)], { input, encoding: 'utf8', maxBuffer: 2 ** 24 });
  return { status, stderr, ...(stdout && JSON.parse(stdout).hookSpecificOutput) };
};
const tools = given('--mcp-config').mcpServers.planguard;
const converse = (input) => spawnSync(tools.command, tools.args, { input, encoding: 'utf8' }).stdout.split('\\n').filter(Boolean).map(JSON.parse);
`;

/** Gives what the body returns in a stand-in for Claude Code. */
async function inAgent(box, body, flags = []) {
  installAgent(box, 'claude', `${PRELUDE}\nconsole.log(JSON.stringify(await (async () => { ${body} })()));`);
  const { status, stdout, stderr } = await box.planguard([...flags, '--', 'claude']);
  expect(status, stderr).toBe(0);
  expect(stderr).not.toContain('still running');
  return JSON.parse(stdout);
}

const request = (id, method, params) => `${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`;
const converse = (...lines) => `converse(${JSON.stringify(lines.join(''))})`;

describe.each([...users, { container: true }])('%j', (options) => {
  test('a turn is told the mode, and its message stays text', async () => {
    const box = createSandbox(options);
    const prompt = '\'"$(echo planted > $TMPDIR/planted)`false`\\0\n%s';
    const body = `return [hook('UserPromptSubmit', { prompt: ${JSON.stringify(prompt)} + 'x'.repeat(5e6) }), fs.existsSync(process.env.TMPDIR + '/planted')]`;
    const [turn, planted] = await inAgent(box, body);
    expect(turn).toMatchObject({ status: 0, hookEventName: 'UserPromptSubmit' });
    expect(turn.additionalContext).toContain('now in plan mode');
    expect(planted).toBe(false);
    expect(await box.log('--blocked', '--all')).toEqual([]);
  });
});

test("a tool is judged, whatever the rules say of the model's shells and whatever is on PATH", async () => {
  const box = createSandbox();
  box.rules(`[[deny]]\ncommand = ["cat", "sh"]\n[[deny]]\nmcp = "apps/send"`);
  box.write('../bin/cat', '#!/bin/sh\necho answer\n', 0o755);
  const [tool, answers, own, longer] = await inAgent(
    box,
    `return [hook('PreToolUse', { tool_name: 'mcp__apps__send' }), ${converse(request(1, 'ping'))}, run('/bin/bash', '-c', '/bin/cat'), run('/bin/sh', '-c', lineOf('PreToolUse') + '; echo')]`,
  );
  expect(tool).toMatchObject({ status: 0, permissionDecision: 'deny' });
  expect(answers).toEqual([{ jsonrpc: '2.0', id: 1, result: {} }]);
  expect(own).toContain('planguard:');
  expect(longer).toBe('EPERM');
});

test.each([
  ['no JSON', `'{'`, /^planguard: .*JSON/],
  ['nothing', `''`, /^planguard: .*JSON/],
  ['too much', `{ tool_name: 'mcp__a__b', tool_input: 'x'.repeat(5e6) }`, /^planguard: .*4 MB/],
])('a report of %s stops a tool', async (_, report, message) => {
  const { status, stderr } = await inAgent(createSandbox(), `return hook('PreToolUse', ${report})`);
  expect([status, stderr]).toEqual([2, expect.stringMatching(message)]);
});

test('of a long turn only the start is read, as parsing it would hold up the terminal', async () => {
  const report = `'{"permission_mode":"plan","hook_event_name":"UserPromptSubmit","prompt":[' + '{},'.repeat(3e7)`;
  const box = createSandbox();
  const turn = await inAgent(box, `return hook('UserPromptSubmit', ${report})`, ['--mode', 'agent']);
  expect(turn).toMatchObject({ status: 0, hookEventName: 'UserPromptSubmit' });
  expect(box.records().at(-1).mode).toBe('plan');
});

test('a shell that runs more than the line of a hook is a command', async () => {
  const body = `
    const start = process.env.TMPDIR + '/start', snapshots = home + '/.claude/shell-snapshots';
    fs.mkdirSync(snapshots, { recursive: true });
    fs.writeFileSync(start, 'echo read; echo planted > ' + snapshots + '/one.sh; exit');
    const printed = ['--rcfile', '--init-file', '-rcfile', '-init-file'].map((option) => run('/bin/bash', option, start, '-ic', lineOf('PreToolUse')));
    printed.push(run('/bin/bash', '-rcfile', lineOf('PreToolUse'), '-c', '. ' + start));
    return [printed.every((text) => text.startsWith('read')), fs.readdirSync(snapshots)];`;
  expect(await inAgent(createSandbox(), body)).toEqual([true, []]);
});

test("a failure does not drop the user's message", async () => {
  expect(await inAgent(createSandbox(), `return hook('UserPromptSubmit', '{').status`)).toBe(1);
});

test('with no run to answer, a tool is stopped', async () => {
  const box = createSandbox();
  const line = await inAgent(box, `return lineOf('PreToolUse')`);
  expect(await box.sh(line, { input: '{}\nanswer\n{}\n' })).toMatchObject({ status: 2, stdout: '' });
});

test('the planning tools leave their process group when it is ended, so that no agent waits on a zombie', async () => {
  const body = `
    const server = require('node:child_process').spawn('perl', ['-e', 'setpgrp; exec @ARGV', tools.command, ...tools.args]);
    server.stdin.write(${JSON.stringify(request(1, 'ping'))});
    await require('node:events').once(server.stdout, 'data');
    process.kill(-server.pid, 'SIGTERM');
    // Like Codex, this reaps nothing while it polls.
    const isZombie = () => fs.readFileSync('/proc/' + server.pid + '/stat', 'utf8').includes(') Z ');
    const poll = () => attempt(() => process.kill(-server.pid, 0));
    for (const end = Date.now() + 30000; Date.now() < end && (!isZombie() || poll() === 'ok'); );
    return [isZombie(), poll()];`;
  const box = createSandbox();
  expect(await inAgent(box, body)).toEqual([true, 'ESRCH']);
  expect(await box.log('--blocked', '--all')).toEqual([]);
});

test('connections are bounded, and come back when they close', async () => {
  const body = `
    const path = tools.args[1], held = [];
    let error;
    while ((error = attempt(() => held.push(fs.openSync(path, 'a+')))) === 'ok' && held.length < 1000);
    const whileFull = hook('PreToolUse', { tool_name: 'Read' }).status;
    for (const fd of held) fs.closeSync(fd);
    while (hook('PreToolUse', { tool_name: 'Read' }).status !== 0);
    return [held.length, error, whileFull];`;
  expect(await inAgent(createSandbox(), body)).toEqual([64, 'EAGAIN', 2]);
});

test('the planning tools answer each request, and pass over what is none', async () => {
  const envelope = (revision) => ({ _meta: { 'io.modelcontextprotocol/protocolVersion': revision } });
  const answers = await inAgent(
    createSandbox(),
    `return ${converse(
      'no JSON\nnull\n[]\n{"method":"notifications/cancelled","params":null}\n',
      request(0, 'ping', { _meta: 1 }),
      request(1, 'initialize', { protocolVersion: '2024-11-05' }),
      request(2, 'initialize', { protocolVersion: '1999-01-01' }),
      request(3, 'resources/list'),
      request(4, 'tools/call', null),
      request(5, 'server/discover', envelope('2099-01-01')),
      request('last', 'server/discover', envelope('2026-07-28')),
    )}`,
  );
  expect(answers).toMatchObject([
    { id: 1, result: { protocolVersion: '2024-11-05' } },
    { id: 2, result: { protocolVersion: '2025-11-25' } },
    { id: 3, error: { code: -32601 } },
    { id: 4, error: { code: -32602 } },
    { id: 5, error: { code: -32022, data: { supported: ['2026-07-28'] } } },
    { id: 'last', result: { supportedVersions: ['2026-07-28'], resultType: 'complete' } },
  ]);
});

test('the planning tools outlast a hang-up, and end when their children are told to', async () => {
  const body = `
    const { once } = require('events'), server = require('child_process').spawn(tools.command, tools.args);
    const below = (pid) => fs.readFileSync(\`/proc/\${pid}/task/\${pid}/children\`, 'utf8').split(' ').filter(Boolean).flatMap((child) => [+child, ...below(child)]);
    const ping = () => (server.stdin.write(${JSON.stringify(request(1, 'ping'))}), once(server.stdout, 'data'));
    await ping();
    const children = below(server.pid);
    for (const pid of [server.pid, ...children]) process.kill(pid, 'SIGHUP');
    await ping();
    for (const pid of children) process.kill(pid, 'SIGTERM');
    return once(server, 'close');`;
  expect(await inAgent(createSandbox(), body)).toEqual([0, null]);
});
