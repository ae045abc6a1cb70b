// tmux is a second, quite different terminal: it rewraps on a resize, and keeps cleared screens in its history.
import { expect, onTestFinished, test } from 'vitest';
import { createSandbox, planguardBin, until } from '../../support/sandbox.js';

async function startTmux(box, name, argv, rows) {
  const tmux = async (...args) =>
    (await box.run(['tmux', '-S', box.path(`../${name}`), '-f', '/dev/null', ...args])).stdout;
  await tmux('new', '-d', '-x', '80', '-y', `${rows}`, 'env', 'PS1=$ ', ...argv);
  onTestFinished(() => tmux('kill-server'));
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
  await waitFor(/^\$$/m);
  return { tmux, lines, waitFor };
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
