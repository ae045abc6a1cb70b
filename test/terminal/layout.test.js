import fc from 'fast-check';
import { expect, test } from 'vitest';
import { legacyKey } from '../../src/terminal/keys.ts';
import { questionDialog } from '../../src/terminal/question.ts';
import { statusLine } from '../../src/terminal/status-line.ts';
import { paint, widthOf, wrap } from '../../src/terminal/styled.ts';
import { lineDialog, readerDialog } from '../../src/terminal/text-dialogs.ts';
import { bindingsOf } from '../../src/text/keys.ts';
import { plainLine } from '../../src/text/plain.ts';

const hostile = fc.string({
  unit: fc.constantFrom(...'ab  名😀\u0301\x1b\x9b\n\r\t\u202e[]'),
  maxLength: 200,
  size: 'max',
});
const size = fc.record({ columns: fc.integer({ min: 1, max: 100 }), rows: fc.integer({ min: 1, max: 30 }) });
const textOf = (lines) => lines.map((line) => line.map(({ text }) => text).join('')).join('\n');
const press = (dialog, name) =>
  dialog.handle({ kind: 'key', key: { ...legacyKey('\r'), name }, bytes: Buffer.alloc(0) });
const reader = (text, redraw) => readerDialog('Title', text, new AbortController().signal, redraw, () => {});

test('whatever the text and the size, all that is drawn fits and holds no control but a style', () => {
  fc.assert(
    fc.property(hostile, size, (text, size) => {
      const dialogs = [
        questionDialog(
          { title: text, body: [text, [{ text }]], choices: [{ id: 'y', key: 'y', label: text }] },
          () => {},
        ),
        lineDialog(text, [text], () => {}),
        reader(text),
      ];
      const mode = { name: 'plan', base: 'plan' };
      const status = { mode, flipTarget: 'agent', keys: bindingsOf(), blocked: 3, latest: text, parts: [text] };
      const sheets = [...dialogs.map((dialog) => dialog.render(size, true)), [statusLine(status, size.columns)]];
      for (const lines of sheets) {
        expect(lines.length).toBeLessThanOrEqual(size.rows);
        for (const line of lines) {
          const shown = paint(line, size.columns).replace(/\x1b\[[\d;]+m/g, '');
          expect(shown).toBe(plainLine(shown));
          expect(widthOf([{ text: shown }])).toBeLessThanOrEqual(size.columns);
        }
      }
    }),
    { seed: 4, numRuns: 150 },
  );
});

test('wrapping loses nothing but spaces, and needs no cut', () => {
  fc.assert(
    fc.property(hostile, fc.integer({ min: 4, max: 60 }), (text, width) => {
      const rows = wrap([{ text }], width);
      expect(Math.max(...rows.map(widthOf))).toBeLessThanOrEqual(width);
      expect(
        rows
          .flat()
          .map((span) => plainLine(span.text))
          .join('')
          .replaceAll(' ', ''),
      ).toBe(plainLine(text).replaceAll(' ', ''));
    }),
    { seed: 4 },
  );
});

test('a long question says that there is more, keeps its choices in sight, and scrolls to its end', () => {
  const body = Array.from({ length: 5000 }, (_, at) => `line ${at}`);
  const dialog = questionDialog({ title: 'Approve?', body, choices: [{ id: 'y', key: 'y', label: 'Yes' }] }, () => {});
  const screen = () => textOf(dialog.render({ columns: 40, rows: 23 }, true));
  expect(screen()).toMatch(/line 0\n[\s\S]*↓ \d+ more\n[\s\S]*Yes[\s\S]*Enter confirms/);
  press(dialog, 'end');
  expect(screen()).toMatch(/line 4999\n ↑ \d+ above\n[\s\S]*Yes/);
});

test('the picked one of many choices is always in sight', () => {
  const choices = Array.from({ length: 40 }, (_, at) => ({ id: `${at}`, label: `choice ${at}.` }));
  const dialog = questionDialog({ title: 'Which?', choices }, () => {});
  for (const { label } of choices) {
    press(dialog, 'down');
    expect(textOf(dialog.render({ columns: 40, rows: 12 }, true))).toContain(`›    ${label}`);
  }
});

test('a reader shows text as it arrives, and then why it stopped', async () => {
  const screens = [];
  async function* pieces() {
    yield 'first ';
    yield 'second';
    throw new Error('the model went away');
  }
  const dialog = reader(pieces(), () => screens.push(textOf(dialog.render({ columns: 40, rows: 23 }))));
  await expect.poll(() => screens.length).toBe(3);
  expect(screens[0]).toContain('first …');
  expect(screens[2]).toContain('first second\n the model went away\n');
});
