// The same output goes to a plain terminal, and through planguard to a terminal with one more row.
import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Overlay } from '../../src/terminal/overlay.ts';
import { Screen } from '../../src/terminal/screen.ts';
import { cellsOf, createEmulator, linesOf } from '../support/terminal.js';

const [COLUMNS, ROWS] = [12, 6];
const SHEET = () => [[{ text: 'SHEET' }], [{ text: 'sheet', style: 'selected' }]];
const play = (emulator, bytes) => emulator._core._inputHandler.parse(Buffer.from(bytes));

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

function setUp({ before = '', indicator = 'row', columns = COLUMNS } = {}) {
  const [plain, user] = [createEmulator(columns, ROWS), createEmulator(columns, ROWS + 1)];
  const [written, replies] = [[], []];
  const state = { status: 'STATUS' };
  const screen = new Screen(
    { columns, rows: ROWS + 1 },
    {
      indicator,
      write(bytes) {
        written.push(Buffer.from(bytes));
        play(user, bytes);
      },
      statusLine: () => [{ text: state.status, style: 'blue-badge' }],
      title: () => state.status,
      modesChanged() {},
    },
  );
  user.onData((reply) => screen.savedCursor.takeReply(reply) || replies.push(reply));
  for (const emulator of [plain, user]) play(emulator, before);
  const overlay = new Overlay(screen);
  screen.enter(screen.size);
  screen.flush();
  written.length = 0;
  return {
    plain,
    user,
    screen,
    overlay,
    replies,
    written: () => Buffer.concat(written).toString(),
    print(output) {
      const bytes = Buffer.from(output);
      play(plain, bytes);
      for (let at = 0; at < bytes.length; at += 4096) overlay.relay(bytes.subarray(at, at + 4096));
    },
    setStatus(status) {
      state.status = status;
      screen.update();
      screen.flush();
    },
    expectSame() {
      expect(cellsOf(user, ROWS)).toEqual(cellsOf(plain));
      expect(linesOf(user, { scrollback: true })).toEqual([...linesOf(plain, { scrollback: true }), state.status]);
    },
  };
}

const number = fc.oneof(fc.integer({ min: 0, max: ROWS + 2 }), fc.constant(999), fc.constant(''));
const csi = (finals) => fc.tuple(number, fc.constantFrom(...finals)).map(([count, final]) => `\x1b[${count}${final}`);
const piece = fc.oneof(
  fc.constantFrom('a', 'word ', 'twelve chars', '名前', 'é✓', '\r\n', '\r\n', '\n', '\r', '\x1bM', '\x1bD', '\x1bE'),
  fc.constantFrom('\x1b[31m', '\x1b[1;44m', '\x1b[38;2;1;2;3m', '\x1b[0m', '\x1b[7;92m', '\x1b[K', '\x1b[1K'),
  fc.constantFrom('\x1b[J', '\x1b[1J', '\x1b[2J', '\x1b[H\x1b[J', '\x1bc', '\x1b[r'),
  fc.constantFrom(
    '\x1b]0;title\x07',
    '\x1bP0qdata\x1b\\',
    '\x1b[?2026h\x1b[2J\x1b[Hframe\x1b[?2026l',
    '\x1b(0lqk\x1b(B',
  ),
  csi('ABCDEFGLMSTd'),
  fc.tuple(number, number).map(([row, column]) => `\x1b[${row};${column}H`),
  fc
    .tuple(number, fc.string({ unit: fc.constantFrom('x', '\x1b[J'), maxLength: 3 }))
    .map(([row, text]) => `\x1b7\x1b[${row}H${text}\x1b8`),
  fc
    .tuple(
      fc.integer({ min: 1, max: 3 }),
      fc.integer({ min: 4, max: 9 }),
      number,
      fc.constantFrom('\r\nx\r\ny', '\x1bM', '\x1b[9B', '\n\n\n'),
    )
    .map(([top, bottom, row, text]) => `\x1b[${top};${bottom}r\x1b[${row}H${text}\x1b7\x1b[r\x1b8`),
);
const event = fc.constantFrom('none', 'none', 'status', 'open', 'close', 'wait');

test.each([
  ['normal', '', ''],
  ['alternate', 'one\r\ntwo\r\n', '\x1b[?1049h\x1b[H'],
])('on the %s screen, status changes and sheets at any byte leave what the agent drew', (_, before, start) => {
  const cuts = fc.array(fc.tuple(fc.integer({ min: 1, max: 30 }), event), { minLength: 1, maxLength: 40 });
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 40, size: 'max' }), cuts, (pieces, cuts) => {
      const pair = setUp({ before });
      let bytes = Buffer.from(start + pieces.join(''));
      for (const [index, [length, event]] of cuts.entries()) {
        pair.print(bytes.subarray(0, length));
        bytes = bytes.subarray(length);
        if (event === 'status') pair.setStatus(`STATUS ${index}`);
        else if (event === 'wait') vi.advanceTimersByTime(60);
        else if (event !== 'none') pair.overlay.show(event === 'open' ? SHEET : undefined);
      }
      pair.print(bytes);
      pair.overlay.show(undefined);
      pair.print('end');
      pair.expectSame();
      vi.clearAllTimers();
    }),
    { seed: 4, numRuns: 400 },
  );
});

test('the status line waits for the end of a sequence, a character and a frame', () => {
  for (const [first, rest] of [
    ['\x1b]0;ti', 'tle\x07'],
    ['\x1b_Gimage', 'data\x1b\\'],
    [Buffer.from('名').subarray(0, 2), Buffer.from('名').subarray(2)],
    ['\x1b[?2026hfra', 'me\x1b[?2026l'],
    ['\x1b[38;5', ';1m'],
  ]) {
    const pair = setUp();
    pair.print(first);
    pair.setStatus('NEW');
    pair.print(rest);
    expect(pair.written()).toContain(Buffer.concat([Buffer.from(first), Buffer.from(rest)]).toString());
    pair.expectSame();
  }
});

test.each(['\x1b[?2026h', '\x1b]0;title'])('%j with no end does not keep an old mode on the screen', (start) => {
  const pair = setUp();
  pair.print(start);
  pair.setStatus('NEW');
  expect(linesOf(pair.user).at(-1)).toBe('STATUS');
  vi.advanceTimersByTime(2500);
  expect(linesOf(pair.user).at(-1)).toBe('NEW');
});

test('a sheet appears even if the agent never ends its sequence', () => {
  const pair = setUp();
  pair.print('\x1b]0;never');
  pair.overlay.show(SHEET);
  vi.advanceTimersByTime(600);
  expect(linesOf(pair.user)).toContain('SHEET');
});

test("the agent's saved cursor outlives a status change, below the user's earlier output", () => {
  const pair = setUp({ before: 'one\r\ntwo\r\n' });
  pair.print('at \x1b[32m\x1b7\x1b[0m\x1b[1;9Hfar');
  pair.setStatus('NEW');
  vi.advanceTimersByTime(100);
  expect(linesOf(pair.user).at(-1)).toBe('NEW');
  pair.print('\x1b8here');
  pair.expectSame();
  expect(pair.replies).toEqual([]);
});

test('a query under a sheet gets the reply that it would get without one', () => {
  const pair = setUp({ before: 'one\r\n' });
  pair.overlay.show(SHEET);
  pair.print('two\r\nabc\x1b[');
  pair.print('6n');
  expect(pair.replies).toEqual(['\x1b[3;4R']);
  expect(linesOf(pair.user)).toContain('SHEET');
});

test.each([
  ['scrolling text', (at) => `\x1b[3${at % 8}mline ${at}\r\n`],
  ['frames that clear', (at) => `\x1b[4${at % 8}m\x1b[2J\x1b[${(at % 5) + 1};2H${at}`],
  ['small updates', (at) => `\x1b[${(at % 4) + 2};2H${at}`],
  ['a progress bar', (at) => `\r${at}`],
])('after megabytes of %s, a sheet still restores the alternate screen', (_, frame) => {
  const pair = setUp();
  pair.print('\x1b[?1049h\x1b[6Hfoot\x1b[Hhead\r\n');
  pair.print(Array.from({ length: 120_000 }, (_, at) => frame(at)).join(''));
  pair.overlay.show(() => Array(ROWS).fill([{ text: 'SHEET' }]));
  pair.overlay.show(undefined);
  pair.expectSame();
});

test('counts in the billions cost no more than a screenful', () => {
  const pair = setUp();
  pair.print(`x${[...'bSTLMIZ'].map((final) => `\x1b[2000000000${final}`).join('')}\x1b[Hdone`);
  expect(pair.screen.snapshot().lines()[0]).toBe('done');
});

test('links and underlines come back from under a sheet', () => {
  const pair = setUp({ columns: 20 });
  pair.print('\x1b[?1049h\x1b[6H\x1b]8;id=a;http://x/\x1b\\link\x1b]8;;\x1b\\ \x1b[4:3;58;5;9mcurly\x1b[0m');
  pair.overlay.show(SHEET);
  const before = pair.written().length;
  pair.overlay.show(undefined);
  expect(pair.written().slice(before)).toContain(
    '\x1b]8;id=a;http://x/\x1b\\link\x1b]8;;\x1b\\ \x1b[0;4:3;58;5;9mcurly',
  );
});

test('with only a title, the output passes unchanged and the mode stays in the title', () => {
  const pair = setUp({ indicator: 'title' });
  const output = '\x1b[2J\x1b[999;1H\x1b[r\x1b7a\x1b[?1049h\xff\x1b]0;my task\x07';
  pair.print(output);
  expect(pair.written()).toBe(`${output}\x1b]2;STATUS my task\x07`);
});
