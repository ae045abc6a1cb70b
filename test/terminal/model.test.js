// The same output goes to an emulator whole, and to the model, which gets it in chunks and leaves out what was cleared.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createEmulator } from '../../src/terminal/libraries.ts';
import { Screen } from '../../src/terminal/screen.ts';
import { Snapshot } from '../../src/terminal/snapshot.ts';

const SIZE = { columns: 6, rows: 3 };

function stateOf(snapshot) {
  const rows = Array.from({ length: SIZE.rows }, (_, at) => snapshot.paintRow(at + 1));
  return { rows, cursor: snapshot.cursor, saved: snapshot.savedCursor };
}

/** The model is asked about the screen after each list of chunks. */
function expectSameScreen(stages) {
  const whole = new Snapshot(createEmulator(SIZE.columns, SIZE.rows));
  const screen = new Screen(SIZE, { indicator: 'none', write() {}, modesChanged() {} });
  for (const chunks of [[Buffer.from('\x1b[?1049h')], ...stages]) {
    for (const chunk of chunks) screen.feed(chunk);
    whole.play(Buffer.concat(chunks));
    expect(stateOf(screen.snapshot())).toEqual(stateOf(whole));
  }
}

function inChunks(bytes, size) {
  return Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) => bytes.subarray(at * size, (at + 1) * size));
}

const sequences = (...bodies) => fc.constantFrom(...bodies.map((body) => `\x1b${body}`));
const place = fc.oneof(fc.integer({ min: 0, max: 7 }), fc.constantFrom('', '01', 99999999999));
const move = fc.tuple(fc.constantFrom('', 0, 1, 2, '02', 3), place).map(([row, column]) => `\x1b[${row};${column}H`);
const pen = sequences(
  '[m',
  '[0m',
  '[0;42m',
  '[;1m',
  '[31m',
  '[44m',
  '[38;5;0m',
  '[4:3m',
  '[0:1m',
  '[01m',
  '[00m',
  '[:1m',
  `[${'1;'.repeat(40)}45m`,
  '(B',
);
const narrow = fc.constantFrom('a', 'bc', 'def', 'ghijkl', 'é', '─', '\r', '\n', '\r\n');
const erase = sequences('[K', '[K', '[2K', '[C', '[3C', '[G', '[4G', '[H', '[2H', '[?25l', '[?2026h');
const wide = fc.constantFrom('名', '😀', 'a名');
const strange = fc.oneof(
  sequences('[4h', '[4l', '[20h', '[20l', '[?6h', '[?6l', '[?7l', '[?7h', '[?25;6h', '[1;2r', '[r', '7', '8', 'M'),
  sequences(
    '(0',
    '[9H',
    '[J',
    '[2J',
    '[1K',
    '[1J',
    '[2b',
    '[L',
    '[P',
    '[>4;2m',
    '[0?m',
    '[2:1H',
    '[1;2;3H',
    '[2 H',
    '[0;2K',
    '[2;0K',
    '[1;4C',
    '[2;5G',
    `[${'0'.repeat(600)}2H`,
    '[',
    ']0;open',
  ),
  sequences(']8;;http://x/\x07', ']8;;\x07', '[?1049l', '[?1049h'),
  fc.constantFrom('\t', '\b', '\x0e', '\x0f', '\x7f', '\u0301', '\u00ad', '\ufeff', '\u009b2J', '\u200d'),
  fc.constantFrom([0xe2, 0x94], [0x80], [0xc0, 0xaf], [0xe0, 0x83, 0xa9], [0xed, 0xa0, 0x80], [0xf5, 0x80, 0x80, 0x80]),
);
const weighted = (...pairs) => fc.oneof(...pairs.map(([weight, arbitrary]) => ({ weight, arbitrary })));
const usual = [
  [16, move],
  [16, narrow],
  [10, pen],
  [8, erase],
];

test.each([
  ['narrow text', weighted(...usual)],
  ['wide text', weighted(...usual, [5, wide])],
  ['anything', weighted(...usual, [1, wide], [2, strange])],
])('the model has the same cells, cursor and pen: %s', (_, piece) => {
  fc.assert(
    fc.property(
      fc.array(piece, { maxLength: 250, size: 'max' }),
      fc.nat(250),
      fc.integer({ min: 1, max: 60 }),
      (pieces, cut, size) => {
        // The scanner keeps an unfinished sequence back, so each stage ends one.
        const stages = [pieces.slice(0, cut), pieces.slice(cut)].map((stage) => [...stage, '\x1b[?25h']);
        const join = (stage) => Buffer.concat(stage.map((one) => Buffer.from(one)));
        expectSameScreen(stages.map((stage) => inChunks(join(stage), size)));
      },
    ),
    { seed: 9, numRuns: 400 },
  );
});

test.each([
  ['rows that are placed and erased', (at) => `\x1b[${(at % 2) + 1};1H\x1b[3${at % 8}m${at}\x1b[0m\x1b[K`],
  ['frames of lines', (at) => `\x1b[?2026h\x1b[H${at}\x1b[K\r\n名\x1b[K\x1b[?2026l`],
  ['frames that clear', (at) => `\x1b[4${at % 8}m\x1b[2J\x1b[H${at}\x1b[m\r\nnext`],
  ['one cell, as ncurses draws it', (at) => `\x1b[2;3H\x1b[1m${'─│'[at % 2]}\x1b(B\x1b[m`],
])('the screen is exact after several megabytes of %s', (_, frame) => {
  const flood = Buffer.from(Array.from({ length: 100_000 }, (_, at) => frame(at)).join(''));
  expectSameScreen([inChunks(flood, 4001)]);
});
