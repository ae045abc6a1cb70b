/** @module-tag terminal-timing */
import { expect, test } from 'vitest';
import { startInTerminal } from '../../support/terminal.js';
import { AGENTS, PROFILED_AGENTS, setUpAgent } from '../support/harness.js';

test.each([...PROFILED_AGENTS, 'vim', 'less'])(
  '%s: Ctrl+Z gives a usable shell, and fg brings it back',
  async (name) => {
    const agent = await setUpAgent(AGENTS[name] ? name : 'claude', { files: { text: 'some text\n' } });
    const argv = AGENTS[name] ? agent.argv() : [...agent.argv().slice(0, 2), name, '-n', 'text'];
    const ready = AGENTS[name]?.ready ?? 'some text';
    const terminal = startInTerminal(agent.box, ['bash', '--norc'], {
      env: { PS1: 'outer> ' },
      columns: 100,
      rows: 30,
    });
    await terminal.waitFor('outer>');
    terminal.type(`${argv.join(' ')}\r`);
    await terminal.waitFor(ready, 120_000);
    if (AGENTS[name]) {
      terminal.paste('a draft');
      await terminal.waitFor('a draft');
    }
    // With a draft, Gemini takes the first one for undo.
    if (name === 'gemini') {
      terminal.type('\x1a');
      await terminal.waitFor(ready);
    }
    terminal.type('\x1a');
    await terminal.waitFor(/Stopped.*\n(?:.*\n)?outer>/);
    terminal.type("printf '\\e[H\\e[2J'; echo $(stty size) $((6 * 7))\r");
    await terminal.waitFor('30 100 42');
    expect([terminal.emulator.buffer.active.type, terminal.emulator.modes.mouseTrackingMode]).toEqual([
      'normal',
      'none',
    ]);
    terminal.type('fg\r');
    await terminal.waitForMode('plan');
    await terminal.waitFor(AGENTS[name] && name !== 'gemini' ? 'a draft' : ready);
  },
);
