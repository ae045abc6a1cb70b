/** @module-tag terminal-timing */
// tmux is a second, quite different terminal: it rewraps on a resize, and keeps cleared screens in its history.
import { describe, expect, test } from 'vitest';
import { createSandbox, planguardBin, until } from '../../support/sandbox.js';
import { startInTerminal } from '../../support/terminal.js';
import { startTmuxServer } from '../../support/tmux.js';
import { AGENTS, press, setUpAgent } from '../support/harness.js';

async function startTmux(box, name, argv, rows, ready = /^\$$/m) {
  const { client, tmux } = await startTmuxServer(box, name, ['-x', '80', '-y', `${rows}`, 'env', 'PS1=$ ', ...argv]);
  const lines = async (...flags) => (await tmux('capture-pane', '-p', ...flags)).split('\n').slice(0, -1);
  let screen;
  const waitFor = (pattern) =>
    until(
      async () => {
        screen = (await lines()).join('\n');
        return pattern.test(screen);
      },
      () => `${pattern} in\n${screen}`,
    );
  await waitFor(ready);
  return { client, tmux, lines, waitFor };
}

test('the screen and the history equal the unguarded ones through clears, the panel, vim and resizes', async () => {
  const box = createSandbox();
  const shell = ['bash', '--norc'];
  const plain = await startTmux(box, 'plain', shell, 23);
  const guarded = await startTmux(box, 'guarded', [planguardBin, '--mode', 'agent', '--', ...shell], 24);
  let count = 0;
  const step = async (line) => {
    count++;
    for (const pane of [plain, guarded]) {
      await pane.tmux('send-keys', `${line}; echo done-${count}`, 'Enter');
      await pane.waitFor(new RegExp(`^done-${count}\\n\\$$`, 'm'));
    }
    await guarded.waitFor(/\n AGENT .*panel$/);
    const [expected, actual] = [await plain.lines('-S', '-', '-J'), await guarded.lines('-S', '-', '-J')];
    expect(actual.slice(0, -1).join('\n').trimEnd()).toBe(expected.join('\n').trimEnd());
  };

  await step('sized() { until [ "$(stty size)" = "$*" ]; do :; done; }');
  await step('seq 50');
  await step("printf '\\e[H\\e[2J'");
  await step("seq 5; printf '\\e[H\\e[J'");
  await guarded.tmux('send-keys', 'C-^');
  await guarded.waitFor(/Esc close/);
  await guarded.tmux('send-keys', 'q');
  await step('vim -u NONE -i NONE +redraw +q; seq 30');
  for (const [columns, rows] of [
    [40, 24],
    [100, 40],
    [60, 12],
    [80, 24],
  ]) {
    await plain.tmux('resize-window', '-x', `${columns}`, '-y', `${rows - 1}`);
    await guarded.tmux('resize-window', '-x', `${columns}`, '-y', `${rows}`);
    // tmux passes a size on after a short delay.
    await step(`sized ${rows - 1} ${columns}`);
  }
});

describe.each([false, true])('guarded: %s', (guarded) => {
  async function answerInTmux(name) {
    const agent = await setUpAgent(name);
    const pane = await startTmux(agent.box, 'agent', agent.argv({ guarded }), 24, AGENTS[name].ready);
    const terminal = startInTerminal(agent.box, [...pane.client, 'attach']);
    await terminal.waitFor(AGENTS[name].ready);
    agent.model.add({ text: 'The answer.' });
    terminal.paste('explain');
    await press(terminal, '\r', (screen) => screen.includes('The answer.'));
    return { ...pane, terminal };
  }

  test.each(['claude', 'codex'])('%s copies its answer through tmux to the terminal', async (name) => {
    const { tmux, terminal } = await answerInTmux(name);
    terminal.paste('/copy');
    await press(terminal, '\r', () => terminal.output().includes(`;${btoa('The answer.')}`));
    expect(await tmux('show-buffer')).toBe('The answer.');
  });

  test('Codex takes the mouse once tmux has it on', async () => {
    const { tmux } = await answerInTmux('codex');
    const hasMouse = async () => (await tmux('display', '-p', '#{mouse_any_flag}')) === '1\n';
    expect(await hasMouse()).toBe(false);
    await tmux('set', '-g', 'mouse', 'on');
    await until(hasMouse);
  });
});
