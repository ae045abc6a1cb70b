/** @module-tag terminal-timing */
// Real programs, unguarded in a terminal of one row fewer and guarded with the status line, must draw the same.
import { isDeepStrictEqual } from 'node:util';
import { describe, expect, test } from 'vitest';
import { createSandbox, planguardBin, until } from '../../support/sandbox.js';
import { cellsOf, KEYS, startInTerminal } from '../../support/terminal.js';
import { PROFILED_AGENTS, setUpAgent } from '../support/harness.js';

const ROWS = 24;
const TEXT = Array.from({ length: 200 }, (_, at) => `${at} 名前 ✓ ${'word '.repeat(at % 20)}`).join('\n');

/** What differs between any two runs: the folder, the turn's duration, and a colour that Codex draws by lot. */
function withoutChance({ lines, ...rest }) {
  const masked = (line) =>
    /✻|Worked.*for|▣|\dm?s</.test(line)
      ? 'DURATION'
      : line.replace(/pg-\w+|\w+\/work/g, 'BOX').replace(/<[\d,-]+>(?=exp|ex?…)/, '');
  return { ...rest, lines: lines.map(masked) };
}

async function expectScreen(terminal, expected, view = (cells) => cells) {
  const actual = () => view(cellsOf(terminal.emulator, ROWS - 1));
  await until(() => isDeepStrictEqual(actual(), expected()), 'the same screen', 20_000).catch(() => {});
  expect(actual()).toEqual(expected());
  await terminal.waitForMode('plan');
}

async function openAndClosePanel(terminal) {
  terminal.type(KEYS.panel);
  await terminal.waitFor('Esc close');
  terminal.type('q');
  await terminal.waitFor((text) => !text.includes('Esc close'));
}

describe.each([80, 40])('at %i columns', (columns) => {
  test.each([
    [
      'vim',
      ['vim', '-u', 'NONE', '-N', '-n', '-i', 'NONE', '+set nu ls=2 ruler', 'text'],
      ['\x06', ':vsplit\r', '40\x05', 'G', '\x0c'],
    ],
    ['less', ['less', '-N', 'text'], [' ', 'jjj', 'b', '/word\r', 'G']],
    ['less -X', ['less', '-X', 'text'], [' ', 'kkk', 'G']],
  ])('%s', async (_, argv, steps) => {
    const box = createSandbox({ files: { text: TEXT } });
    const plain = startInTerminal(box, argv, { columns, rows: ROWS - 1 });
    const guarded = startInTerminal(box, [planguardBin, '--', ...argv], { columns, rows: ROWS });
    await Promise.all([plain.waitFor('3 名前'), guarded.waitFor('3 名前')]);
    for (const keys of steps) {
      const before = plain.output().length;
      for (const terminal of [plain, guarded]) terminal.type(keys);
      await until(() => plain.output().length > before);
      await expectScreen(guarded, () => cellsOf(plain.emulator));
      await openAndClosePanel(guarded);
      await expectScreen(guarded, () => cellsOf(plain.emulator));
    }
  });

  test.each(PROFILED_AGENTS)('%s', async (name) => {
    const ANSWER = Array.from({ length: 30 }, (_, at) => `- **Point ${at}** 名前 \`code\``).join('\n');
    const screens = [];
    for (const guarded of [false, true]) {
      const agent = await setUpAgent(name);
      const terminal = await agent.interactive({ guarded, columns, rows: guarded ? ROWS : ROWS - 1 });
      agent.model.add({ text: `${ANSWER}\n\nThat is all.` });
      await terminal.send('explain', () => agent.model.requests.length > 0);
      await terminal.waitFor('That is all.');
      terminal.paste('a draft');
      await terminal.waitFor('a draft');
      screens.push(terminal);
    }
    const [plain, guarded] = screens;
    await expectScreen(guarded, () => withoutChance(cellsOf(plain.emulator)), withoutChance);
    const before = cellsOf(guarded.emulator, ROWS - 1);
    await openAndClosePanel(guarded);
    await expectScreen(guarded, () => before);
  });
});
