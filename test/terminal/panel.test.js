// The status line, the panel and prompts of the built program, in a real PTY.
import { describe, expect, test } from 'vitest';
import { createSandbox, hasProgram, planguardBin } from '../support/sandbox.js';
import { cellsOf, KEYS, planguardInTerminal, startInTerminal } from '../support/terminal.js';

async function shell(box, { flags = [], env, ...options } = {}) {
  const terminal = planguardInTerminal(box, [...flags, '--', 'bash', '--norc'], {
    env: { PS1: '$ ', ...env },
    ...options,
  });
  await terminal.waitFor(/^\$$/m);
  let count = 0;
  /** Resolves to the line's exit status. */
  terminal.run = async (line) => {
    const mark = new RegExp(`^#${++count} (\\d+)$`, 'm');
    terminal.type(`${line}; echo "#${count} $?"\r`);
    await terminal.waitFor(mark);
    return Number(mark.exec(terminal.text())[1]);
  };
  terminal.openPanel = () => {
    terminal.type(KEYS.panel);
    return terminal.waitFor('Esc close');
  };
  return terminal;
}

describe('the status line', { tags: 'terminal-timing' }, () => {
  test('shows the mode, the refusals and where the key leads, and stays out of the scrollback', async () => {
    const terminal = await shell(createSandbox());
    expect(terminal.statusLine()).toMatch(/^ PLAN +Ctrl\+\\ → agent {2}Ctrl\+\^ panel$/);
    await terminal.run('echo > a.txt; echo > b.txt; seq 60');
    await terminal.waitFor(() => /2 blocked: write b\.txt/.test(terminal.statusLine()));
    terminal.type(KEYS.flip);
    await terminal.waitFor(() => /^ AGENT .* → plan/.test(terminal.statusLine()));
    const history = terminal.lines({ scrollback: true }).slice(0, -1);
    expect(history.filter((line) => /^\d+$/.test(line))).toHaveLength(60);
    expect(history.join()).not.toContain('panel');
  });

  test('fits 40 columns, and leaves no old copy after a resize', async () => {
    const terminal = await shell(createSandbox());
    await terminal.run('echo > a.txt');
    for (const [columns, rows] of [
      [40, 24],
      [100, 30],
      [40, 10],
    ]) {
      terminal.resize(columns, rows);
      await terminal.run('true');
      await terminal.waitFor(() => /^ PLAN {2}1 blocked.*\\ → agent/.test(terminal.statusLine()));
      expect(terminal.text({ scrollback: true }).match(/PLAN|→ agent/g)).toHaveLength(2);
    }
  });

  test('shows a hostile file name as text', async () => {
    const terminal = await shell(createSandbox());
    const titles = [];
    terminal.emulator.onTitleChange((title) => titles.push(title));
    await terminal.run(`{ echo > $'\\e]0;x\\a'; } 2>/dev/null`);
    await terminal.waitFor(() => terminal.statusLine().includes('\\x1b]0;x\\x07'));
    await terminal.openPanel();
    expect(titles).toEqual([]);
  });

  test.each([
    [{}, true],
    [{ NO_COLOR: '1' }, false],
  ])('with %j, colour is %s', async (env, isColoured) => {
    const terminal = await shell(createSandbox(), { env });
    await terminal.run('echo > a.txt');
    await terminal.openPanel();
    expect(/\x1b\[(?:\d+;)*[349]\d(?:;\d+)*m/.test(terminal.output().toString())).toBe(isColoured);
  });

  test('--no-status-line gives the agent every row, and puts the mode in the title', async () => {
    const terminal = await shell(createSandbox(), { flags: ['--no-status-line'] });
    let title;
    terminal.emulator.onTitleChange((text) => (title = text));
    await terminal.run(`stty size; printf '\\e]0;task\\a'`);
    terminal.type(KEYS.flip);
    await terminal.waitFor(() => title === '[AGENT] task');
    expect(terminal.lines()).toContain('24 80');
    expect(terminal.text()).not.toContain('AGENT');
  });

  test('names rebound keys, which then work', async () => {
    const box = createSandbox();
    box.rules('[keys]\nflip = "ctrl+g"\npanel = "F5"');
    const terminal = await shell(box);
    expect(terminal.statusLine()).toContain('Ctrl+G → agent  F5 panel');
    terminal.type('\x07');
    await terminal.waitForMode('agent');
  });

  test.skipIf(!hasProgram('tmux'))('says so when tmux has taken a key, as doctor does', async () => {
    const box = createSandbox({ files: { 'tmux.conf': 'bind -n "C-\\\\" select-pane -l\n' } });
    const line = `${planguardBin} doctor > doctor.txt; ${planguardBin} -- head -1`;
    const terminal = startInTerminal(box, ['tmux', '-S', box.path('../socket'), '-f', 'tmux.conf', 'new', line], {
      env: { SHELL: '/bin/bash' },
    });
    try {
      await terminal.waitFor('tmux has taken Ctrl+\\');
      expect(box.read('doctor.txt')).toContain('tmux has taken Ctrl+\\');
      expect(box.read('doctor.txt')).not.toContain('taken Ctrl+^');
    } finally {
      await box.run(['tmux', '-S', box.path('../socket'), 'kill-server']);
    }
  });
});

describe('the panel', () => {
  test('changes the mode, and leaves the screen as it was', async () => {
    const terminal = await shell(createSandbox());
    await terminal.run(`printf '\\e[31m名前\\e[0m\\n'; seq 30`);
    await terminal.waitFor(/\n\$\n/);
    const before = cellsOf(terminal.emulator, 23);
    await terminal.openPanel();
    terminal.type(/(\d) ask/.exec(terminal.text())[1]);
    await terminal.waitForMode('ask');
    expect(cellsOf(terminal.emulator, 23)).toEqual(before);
    expect(terminal.text({ scrollback: true })).toContain('名前');
  });

  test('allows the selected refusal for this run, and no other', async () => {
    const box = createSandbox();
    const terminal = await shell(box);
    await terminal.run('echo > a.txt; echo > b.txt');
    await terminal.waitFor('2 blocked');
    await terminal.openPanel();
    expect(terminal.text()).toMatch(/Rule +mode:plan/);
    terminal.type(`${KEYS.down}r`);
    await terminal.waitFor('Allowed for this run');
    expect([await terminal.run('echo > a.txt'), await terminal.run('echo > b.txt')]).toEqual([0, 1]);
    expect((await box.guarded('echo > a.txt')).status).toBe(1);
  });

  test('"always" holds for the next run too, in that mode alone', async () => {
    const box = createSandbox();
    const terminal = await shell(box);
    await terminal.run('echo > a.txt');
    await terminal.waitFor('1 blocked');
    await terminal.openPanel();
    terminal.type('a');
    await terminal.answer('y');
    await terminal.waitFor('Added a rule');
    expect(await terminal.run('echo > a.txt')).toBe(0);
    const statuses = [['echo > a.txt'], ['echo > b.txt'], ['echo > a.txt', { mode: 'ask' }]];
    for (const [index, args] of statuses.entries()) expect((await box.guarded(...args)).status).toBe(index ? 1 : 0);
  });

  test("offers nothing for planguard's own files", async () => {
    const box = createSandbox();
    box.rules('');
    const terminal = await shell(box, { flags: ['--mode', 'agent'] });
    await terminal.run('echo >> ~/.config/planguard/rules.toml');
    await terminal.waitFor('1 blocked');
    await terminal.openPanel();
    expect(terminal.text()).toContain('not possible');
    expect(terminal.text()).not.toContain('allow for this run');
  });
});

describe('a prompt', () => {
  const RULE = '[[prompt]]\ncommand = "uname"';

  test('holds its call while the rest of the run goes on, and no output is lost', async () => {
    const box = createSandbox();
    box.rules(RULE);
    const line = 'uname & until [ -e go ]; do sleep 0.05; done; seq 100; touch went; wait';
    const terminal = planguardInTerminal(box, ['--mode', 'agent', '--', 'bash', '-c', line]);
    await terminal.waitFor('Enter confirms');
    box.write('go', '');
    await terminal.waitFor(() => box.exists('went'));
    await terminal.answer('y');
    await terminal.done;
    const numbers = Array.from({ length: 100 }, (_, at) => `${at + 1}`);
    expect(terminal.lines({ scrollback: true }).filter(Boolean)).toEqual([...numbers, 'Linux']);
  });

  test('passes a message that begins like an answer to the agent, and comes back', async () => {
    const box = createSandbox();
    box.rules(RULE);
    const line = 'uname & read -r line; echo "$line" > heard; wait $!';
    const terminal = planguardInTerminal(box, ['--mode', 'agent', '--', 'bash', '-c', line]);
    await terminal.waitFor('Enter confirms');
    terminal.type('you should stop\r');
    await terminal.waitFor(() => box.exists('heard') && box.read('heard') === 'you should stop\n');
    await terminal.waitFor('Enter confirms');
    terminal.type(KEYS.escape);
    expect((await terminal.done).status).not.toBe(0);
    expect(terminal.text()).not.toContain('Linux');
  });
});
