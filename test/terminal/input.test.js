import fc from 'fast-check';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { Dialogs, TIMES } from '../../src/terminal/dialogs.ts';
import { InputDecoder } from '../../src/terminal/input.ts';
import { Keyboard } from '../../src/terminal/keyboard.ts';
import { questionDialog } from '../../src/terminal/question.ts';
import { lineDialog } from '../../src/terminal/text-dialogs.ts';
import { bindingsOf, parseKey } from '../../src/text/keys.ts';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

const wait = (time) => vi.advanceTimersByTimeAsync(time);

function setUp(keys) {
  const seen = { flips: 0, panels: 0, sent: 0, agent: '', expired: [], sheet: undefined, flipping: undefined };
  const dialogs = new Dialogs({
    show: (sheet) => Object.assign(seen, { sheet }),
    changed() {},
    expired: (title) => seen.expired.push(title),
  });
  const keyboard = new Keyboard(dialogs, {
    keys: () => bindingsOf(keys),
    async flip() {
      seen.flips++;
      await seen.flipping;
    },
    openPanel: () => seen.panels++,
    sent: () => seen.sent++,
    filterReport: (bytes) => bytes,
    toAgent: (bytes) => (seen.agent += bytes.toString('latin1')),
  });
  const decoder = new InputDecoder((inputs) => keyboard.receive(inputs));
  const type = (text) => decoder.push(Buffer.from(text, 'latin1'));
  return {
    seen,
    dialogs,
    type,
    async typeSlowly(text, gap) {
      for (const character of text) {
        type(character);
        await wait(gap);
      }
    },
    ask(options) {
      const choices = [...'yran'].map((key) => ({ id: key, key, label: key }));
      const asked = { answer: 'open' };
      dialogs
        .open((finish) => questionDialog({ title: 'Run it?', choices }, finish), {
          interrupts: true,
          expires: true,
          ...options,
        })
        .then((answer) => Object.assign(asked, { answer }));
      return asked;
    },
  };
}

const FLIPS = [
  '\x1c',
  '\x1b[92;5u',
  '\x1b[92;5:1u\x1b[92;5:2u\x1b[92;5:2u\x1b[92;5:3u',
  '\x1b[92;5u\x1b[92;1:3u',
  '\x1b[92;69u',
  '\x1b[92;133u',
  '\x1b[1105::92;5u',
  '\x1b[27;5;92~',
];
const PANELS = [
  '\x1e',
  '\x1b[54;5u',
  '\x1b[54;6u',
  '\x1b[54:94;6u\x1b[54;1:3u',
  '\x1b[94;5u',
  '\x1b[27;6;94~',
  '\x1b[27;5;54~',
];

describe('keys', () => {
  test.each([...FLIPS.map((key) => [key, 1, 0]), ...PANELS.map((key) => [key, 0, 1])])(
    '%j acts once and never reaches the agent, wherever it is split',
    async (key, flips, panels) => {
      for (let cut = 0; cut < key.length; cut++) {
        const { seen, type } = setUp();
        type(`a${key.slice(0, cut)}`);
        await wait(10);
        type(`${key.slice(cut)}b`);
        await wait(1000);
        expect(seen).toMatchObject({ flips, panels, agent: 'ab' });
      }
    },
  );

  test('a key whose Escape came long before its rest still flips', { tags: 'terminal-timing' }, async () => {
    const { seen, type } = setUp();
    type('\x1b');
    await wait(200);
    type('[92;5u');
    await wait(1000);
    expect(seen).toMatchObject({ flips: 1, agent: '\x1b' });
  });

  test.each([
    '\x1b[13;2u',
    '\x1b[92u',
    '\x1b[92;7u',
    '\x1b[92:124;6u',
    '\x1b[?92u',
    '\x1b[92;5R',
    '\x1b[<0;92;5M',
    '\x1b[M\x1c\x1e\x1c',
    '\x1b]11;rgb:\x1c/\r\x07',
    '\x1bP>|term \x1e\x1b[92;5\x1b\\',
    '\x1b[200~\x1c\x1e\r\x1b[92;5u\x1b[201~',
    Buffer.from('名前').toString('latin1'),
  ])('%j is no key of ours, and passes exactly', async (input) => {
    const { seen, typeSlowly } = setUp();
    await typeSlowly(input, 5);
    expect(seen).toMatchObject({ flips: 0, panels: 0, sent: 0, agent: input });
  });

  test('any bytes with no key of ours pass exactly, however they are split and delayed', async () => {
    const pieces = fc.constantFrom(...'\x1b\x1b\x1b[[]OPM;1\\\x07\r~a\xe5\x90\xff', '\x1b[200~', '\x1b[201~');
    const chunks = fc.array(fc.tuple(fc.string({ unit: pieces }), fc.constantFrom(0, 30, 200, 600)));
    await fc.assert(
      fc.asyncProperty(chunks, async (chunks) => {
        const { seen, type } = setUp();
        for (const [chunk, delay] of chunks) {
          type(chunk);
          await wait(delay);
        }
        await wait(6000);
        expect(seen.agent).toBe(chunks.map(([chunk]) => chunk).join(''));
      }),
      { seed: 4, numRuns: 500 },
    );
  });

  test('a lone Escape arrives within 30 ms', { tags: 'terminal-timing' }, async () => {
    const { seen, type } = setUp();
    type('\x1b');
    await wait(30);
    expect(seen.agent).toBe('\x1b');
  });

  test('the keys work again after Alt+], which looks like the start of a reply', async () => {
    const { seen, type } = setUp();
    type('\x1b]');
    await wait(600);
    type('\x1c');
    expect(seen.flips).toBe(1);
  });

  test('what is typed after the flip key waits for the new mode', async () => {
    const { seen, type } = setUp();
    seen.flipping = new Promise((resolve) => setTimeout(resolve, 50));
    type('a\x1crm x\r');
    await wait(10);
    expect(seen).toMatchObject({ agent: 'a', sent: 0 });
    await wait(50);
    expect(seen).toMatchObject({ agent: 'arm x\r', sent: 1 });
  });

  test('rebound keys act, and the default ones pass', async () => {
    const { seen, type } = setUp({ flip: 'Alt+P', panel: 'F5' });
    type('\x1bp\x1b[112;3u\x1b[15~\x1c\x1e');
    await wait(10);
    expect(seen).toMatchObject({ flips: 2, panels: 1, agent: '\x1c\x1e' });
  });

  test.each(['p', 'ctrl+m', 'ctrl+[', 'shift+tab', 'f13', ''])('%j is refused as a binding', (key) => {
    expect(parseKey(key)).toBeUndefined();
  });
});

describe('questions', () => {
  const SHOWN = TIMES.reaction + 1;

  test.each([
    ['r\r', 'r'],
    ['\x1b[B\x1b[B\r', 'r'],
    ['\x1b[A\r', 'n'],
    ['\x1b[121u\x1b[121;1:3u\x1b[13u\x1b[13;1:2u\x1b[13;1:3u', 'y'],
    ['\x1b[27u\x1b[27;1:3u', undefined],
    ['\x03', undefined],
    ['\r\r', 'open'],
    ['y', 'open'],
  ])('%j answers %j, and none of it reaches the agent', async (keys, answer) => {
    const { seen, ask, type } = setUp();
    const asked = ask();
    await wait(SHOWN);
    type(keys);
    await wait(100);
    expect([asked.answer, seen.agent]).toEqual([answer, '']);
  });

  test('a message typed for the agent never answers, whenever the question comes and however slow the typing', async () => {
    const message = fc.string({ unit: fc.constantFrom(...'yran e'), minLength: 2, maxLength: 8 });
    await fc.assert(
      fc.asyncProperty(
        message,
        fc.integer({ min: 0, max: 900 }),
        fc.integer({ min: -3000, max: 5000 }),
        async (text, gap, askAt) => {
          const { seen, ask, typeSlowly } = setUp();
          let asked;
          setTimeout(() => (asked = ask()), 3000 + askAt);
          await wait(3000);
          await typeSlowly(`${text}\r`, gap);
          await wait(9000);
          expect([asked.answer, seen.agent, seen.sheet !== undefined]).toEqual(['open', `${text}\r`, true]);
          vi.clearAllTimers();
        },
      ),
      { seed: 4, numRuns: 300 },
    );
  });

  test('a "y" and Enter that were on their way go to the agent', async () => {
    const { seen, ask, typeSlowly } = setUp();
    const asked = ask();
    await wait(TIMES.reaction - 50);
    await typeSlowly('y\r', 200);
    expect([asked.answer, seen.agent]).toEqual(['open', 'y\r']);
  });

  test.each(['\x1b[200~y\r\x1b[201~', '\x1b]0;y\r\x07', '\x1bPy\r\x1b\\'])('%j is no answer', async (input) => {
    const { seen, ask, type } = setUp();
    const asked = ask();
    await wait(SHOWN);
    type(input);
    await wait(10);
    expect([asked.answer, seen.agent]).toEqual(['open', input]);
  });

  test.each(['\x9b5;3R', '\xc2\x9b5;3R', '\x9dl\xc3\x9c5\x9c', '\x1b/Z', '\x1b[MC\xc2\xa05', '\x1bP1$r\x075\x1b\\'])(
    'the report %j gives a dialog no key',
    async (report) => {
      const { dialogs, typeSlowly } = setUp();
      const keys = [];
      dialogs.open(() => ({
        title: '',
        render: () => [],
        handle: ({ key }) => void (key?.text && keys.push(key.text)),
      }));
      await typeSlowly(report, 1);
      await wait(200);
      await typeSlowly('k', 1);
      expect(keys).toEqual(['k']);
    },
  );

  test('the panel key brings up a question that waits for the typing to end', async () => {
    const { dialogs, seen, ask, type } = setUp();
    type('half a mess');
    const asked = ask();
    expect([dialogs.waiting, seen.sheet]).toEqual(['Run it?', undefined]);
    type('\x1ey\r');
    await wait(1);
    expect([asked.answer, seen.panels]).toEqual(['y', 0]);
  });

  test('one that the user types on past expires, unless it may wait; one can be withdrawn', async () => {
    const { seen, ask, type } = setUp();
    const withdrawal = new AbortController();
    const asked = [ask(), ask({ expires: false }), ask({ expires: false, signal: withdrawal.signal })];
    await wait(30 * TIMES.expiry);
    type('word');
    await wait(TIMES.expiry / 2);
    expect(asked.map(({ answer }) => answer)).toEqual(['open', 'open', 'open']);
    withdrawal.abort();
    await wait(TIMES.expiry);
    expect(asked.map(({ answer }) => answer)).toEqual([undefined, 'open', undefined]);
    expect(seen.expired).toEqual(['Run it?']);
  });

  test('a question that replaces a withdrawn one does not inherit its keys', async () => {
    const { ask, type } = setUp();
    const withdrawal = new AbortController();
    ask({ signal: withdrawal.signal });
    const second = ask();
    await wait(SHOWN);
    withdrawal.abort();
    await wait(50);
    type('y\r');
    await wait(10);
    expect(second.answer).toBe('open');
  });

  test('a line can be edited and pasted into', async () => {
    const { dialogs, type } = setUp();
    const line = dialogs.open((finish) => lineDialog('Ask', [], finish));
    type(`wy junk\x17\x1b[D\x1b[Dh\x05\x1b[200~${Buffer.from('名\r前').toString('latin1')}\x1b[201~!\x7f?\r`);
    expect(await line).toBe('why 名 前?');
  });
});
