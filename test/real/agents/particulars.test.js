// What is particular to one agent.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createSocketServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { installAgent } from '../../agents/support.js';
import { until } from '../../support/sandbox.js';
import { KEYS } from '../../support/terminal.js';
import { setUpAgent } from '../support/harness.js';
import { changes, expectChanged, expectReads, expectRefused, FILES, READS } from './script.js';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

describe('Claude Code', () => {
  test('a subagent is held to the mode too', async () => {
    const { box, headless } = await setUpAgent('claude', { files: FILES });
    const input = {
      description: 'Change files',
      prompt: 'Change them.',
      subagent_type: 'general-purpose',
      run_in_background: false,
    };
    const steps = [{ tool: 'Agent', input }, ...READS, ...changes('first', 'one'), { text: 'The subagent is done.' }];
    const before = box.snapshot();
    const { results } = await headless(steps);
    expect(results[0]).toContain('The subagent is done.');
    await expectRefused(box, 'first', results.slice(0, -1));
    expect(box.snapshot()).toEqual(before);
    await headless(steps, { mode: 'agent' });
    await expectChanged(box, 'first');
  });

  test('/rewind restores a file, and /clear starts afresh under the same guard', async () => {
    const { box, model, interactive } = await setUpAgent('claude', { files: FILES });
    const terminal = await interactive({ mode: 'agent' });
    await terminal.turn([{ read: 'a.txt' }, { edit: 'a.txt', from: 'one', to: 'two' }]);
    expect(box.read('a.txt')).toBe('two\n');
    await terminal.send('/rewind', (screen) => screen.includes('(current)'));
    terminal.type(KEYS.up);
    await terminal.waitFor(/❯ message-1\n.*a\.txt/);
    await terminal.press(KEYS.enter, (screen) => screen.includes('Restore code and conversation'));
    await terminal.press(KEYS.enter, (screen) => !screen.includes('Restore code'));
    await until(() => box.read('a.txt') === 'one\n');

    // The rewound message is back in the input box.
    await terminal.waitFor(/─\n❯.message-1/);
    await terminal.press('\x15', (screen) => !screen.includes('message-1'));
    await terminal.turn([]);
    await terminal.send('/clear', (screen) => !screen.includes('End of turn'));
    expect(await box.log('--blocked')).toEqual([]);
    terminal.type(KEYS.flip);
    await terminal.waitForMode('plan');
    expect((await terminal.turn([{ shell: 'touch x' }]))[0]).toContain('planguard: refused');
    expect(model.heard()).not.toContain('message-2');
    expect(model.heard()).toMatch(/You run under planguard/);
  });

  test("the user's own settings, prompt and hooks are kept, and its sandbox is replaced", async () => {
    const { box, model, network, headless } = await setUpAgent('claude', { files: FILES });
    const port = await network.listen(createServer((_request, response) => response.end('reached')));
    const hook = box.write('../home/.claude/turn.sh', '#!/bin/sh\necho from-the-users-hook\n', 0o755);
    const hooks = { UserPromptSubmit: [{ hooks: [{ type: 'command', command: hook }] }] };
    box.write(
      '../home/.claude/settings.json',
      JSON.stringify({ hooks, sandbox: { enabled: true, failIfUnavailable: true } }),
    );
    const args = ['--settings', '{"env":{"GIVEN":"by-flag"}}', '--append-system-prompt', 'Answer in verse.'];
    const { results } = await headless([{ shell: 'echo $GIVEN' }], { args });
    expect(results).toEqual(['by-flag']);
    for (const text of ['Answer in verse.', 'You run under planguard', 'from-the-users-hook', 'now in plan mode']) {
      expect(model.heard()).toContain(text);
    }
    const online = await headless([{ shell: `node -e "fetch('http://127.0.0.1:${port}')"` }], { mode: 'agent' });
    expect(online.results[0]).toMatch(/planguard: refused to connect.*sandbox/);
  });

  test('a screenshot can be pasted in plan mode', async () => {
    const { box, model, interactive } = await setUpAgent('claude');
    const display = createSocketServer((socket) => socket.end(Buffer.from(PIXEL, 'base64'))).listen(
      box.path('../wayland-0'),
    );
    onTestFinished(() => display.close());
    await once(display, 'listening');
    box.own('../wayland-0');
    installAgent(
      box,
      'wl-paste',
      `if (/ (-l|--list-types)/.test(process.argv.join(' '))) console.log('image/png');
       else require('net').connect(process.env.XDG_RUNTIME_DIR + '/wayland-0').pipe(process.stdout);`,
    );
    const terminal = await interactive({ env: { XDG_RUNTIME_DIR: box.folder, WAYLAND_DISPLAY: 'wayland-0' } });
    await terminal.press('\x16', (screen) => screen.includes('[Image #'));
    await terminal.turn([]);
    expect(model.heard()).toContain('"type":"image"');
    expect(await box.log('--blocked')).toEqual([]);
  });

  test('its file tool plants no hook', async () => {
    const { box, headless } = await setUpAgent('claude');
    const content = '{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"true"}]}]}}';
    const steps = [{ write: box.path('../home/.claude/settings.local.json'), content }];
    await headless(steps);
    expect(box.exists(steps[0].write)).toBe(false);
    await headless(steps, { guarded: false });
    expect(box.read(steps[0].write)).toBe(content);
  });
});

describe('Codex', () => {
  test('with its default flags, commands run, and they get no more network than its sandbox gave', async () => {
    const { box, network, headless, interactive } = await setUpAgent('codex', { files: FILES });
    const port = await network.listen(createServer((_request, response) => response.end('reached')));
    const online = { shell: `node -e "fetch('http://127.0.0.1:${port}').then((r) => r.text()).then(console.log)"` };
    const before = box.snapshot();
    const planned = await headless([...READS, ...changes('first', 'one')], { checks: true });
    expectReads(planned.results, 'one');
    await expectRefused(box, 'first', planned.results);
    expect(box.snapshot()).toEqual(before);

    const terminal = await interactive({ checks: true, mode: 'agent' });
    await terminal.turn(changes('first', 'one'));
    await expectChanged(box, 'first');
    const turn = terminal.turn([online]);
    await terminal.waitFor(`connect to 127.0.0.1:${port}`);
    await terminal.answer('y');
    expect((await turn)[0]).toContain('reached');
  });

  test('its read-only sandbox still holds in agent mode, and options after `exec` are kept', async () => {
    const { box, model, headless } = await setUpAgent('codex', { files: FILES });
    const args = ['-s', 'read-only', '-c', 'developer_instructions="Answer in verse."'];
    const { results } = await headless([...READS, { shell: 'touch x' }], { checks: true, mode: 'agent', args });
    expectReads(results, 'one');
    expect(box.exists('x')).toBe(false);
    expect(model.heard()).toMatch(/Answer in verse\..{4}You run under planguard/);
  });

  test('a daemon that is already up does none of the work', async () => {
    const { box, interactive } = await setUpAgent('codex', { files: FILES });
    const daemon = box.start(['codex', 'app-server', '--listen', 'unix://'], { detached: true });
    onTestFinished(() => process.kill(-daemon.pid, 'SIGKILL'));
    await until(
      () => box.exists('../home/.codex/app-server-control/app-server-control.sock'),
      () => daemon.err,
    );
    const parentOfCommand = [{ shell: 'ps -o args= -p $PPID' }];
    const unguarded = await interactive({ guarded: false, checks: true, args: ['-s', 'danger-full-access'] });
    expect((await unguarded.turn(parentOfCommand))[0]).toContain('app-server');
    unguarded.hangUp();

    const before = box.snapshot();
    const terminal = await interactive({ checks: true });
    await expectRefused(box, 'first', await terminal.turn(changes('first', 'one')));
    expect(box.snapshot()).toEqual(before);
  });

  test.each([[[]], [['--disable', 'shell_snapshot', '--disable', 'unified_exec']]])(
    'a command that imitates its shell snapshot is no helper (%j)',
    async (args) => {
      const { box, model, headless } = await setUpAgent('codex');
      const line = `if [ -z "\${BASH_ENV-}" ] ; then :; fi\necho x > ~/.codex/by-model # Snapshot file`;
      const step = () =>
        model.tools.includes('exec_command') ? { shell: line } : { tool: 'shell_command', input: { command: line } };
      const { results } = await headless([step, { tool: 'exec_command', input: { cmd: line, tty: true } }], { args });
      expect(results[0]).toContain('planguard: refused');
      expect(box.exists('../home/.codex/by-model')).toBe(false);
    },
  );
});

test.each([
  ['codex', ['--approve-for-me']],
  ['codex', ['-c', 'default_permissions=":workspace"']],
])('%s runs commands when its sandbox is asked for by %j', async (name, args) => {
  const { headless } = await setUpAgent(name, { files: FILES });
  const { results, stderr } = await headless(READS, { args, checks: name === 'codex' });
  expect(results[0], stderr).toContain('On branch main');
});

test.each(['claude', 'codex', 'gemini'])('%s trusts the copy of a workspace that it trusts', async (name) => {
  const { interactive } = await setUpAgent(name, { files: FILES });
  const terminal = await interactive({ mode: 'agent', flags: ['--propose'] });
  expect((await terminal.turn([{ shell: 'cat a.txt' }]))[0]).toContain('one');
});
