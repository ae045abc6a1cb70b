import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mergeText } from '../../src/proposals/merge.ts';
import { propose, succeed } from '../checkpoints/support.js';
import { createSandbox } from '../support/sandbox.js';
import { planguardInTerminal } from '../support/terminal.js';

const merge = (...texts) => mergeText(...texts.map((text) => Buffer.from(text, 'latin1')))?.toString('latin1');

test('edits to different lines give the text that has them all', () => {
  const line = fc.record({ side: fc.constantFrom(0, 1, 2, 2), lines: fc.nat(2) });
  const property = fc.property(fc.array(line, { maxLength: 30 }), fc.constantFrom('\n', '\r\n'), (edits, end) => {
    const textOf = (...sides) =>
      edits
        .map(({ side, lines }, at) => (sides.includes(side) ? `\xe9 ${at}${end}`.repeat(lines) : `${at}${end}`))
        .join('');
    expect(merge(textOf(), textOf(0), textOf(1))).toBe(textOf(0, 1));
  });
  fc.assert(property, { seed: 15, numRuns: 300 });
});

test.each([
  ['one line changed in two ways', 'a\nb\n', 'a\nB\n', 'a\nC\n', undefined],
  ['a changed line that the other deletes', 'a\nb\n', 'a\nB\n', 'a\n', undefined],
  ['additions at one place', 'a\n', 'a\nb\n', 'a\nc\n', undefined],
  ['an addition within what the other deletes', 'a\nb\nc\n', 'c\n', 'a\nx\nb\nc\n', undefined],
  ['one line added by both, beside an edit', 'a\nb\n', 'a\nx\nb\n', 'a\nx\nB\n', undefined],
  ['an addition after a line that lost its end', 'a\nb\n', 'a\nB', 'a\nb\nc\n', undefined],
  ['binary files', 'a\0\nb\nc\n', 'A\0\nb\nc\n', 'a\0\nb\nC\n', undefined],
  ['the same edit on both sides', 'a\nb\nc\n', 'A\nb\nc\n', 'A\nb\nC', 'A\nb\nC'],
])('%s', (_, base, ours, theirs, merged) => {
  expect([merge(base, ours, theirs), merge(base, theirs, ours)]).toEqual([merged, merged]);
});

test('apply shows the merge and waits for a yes', async () => {
  const box = createSandbox({ files: { f: '1\n2\n3\n' } });
  await propose(box, 'sed -i s/3/agent/ f; chmod +x f');
  box.write('f', 'user\n2\n3\n');
  expect((await box.planguard(['apply', '--yes', '--no-merge'])).stderr).toMatch(/conflict +f/);
  for (const [answer, left] of [
    ['n', 'user\n2\n3\n'],
    ['y', 'user\n2\nagent\n'],
  ]) {
    const term = planguardInTerminal(box, ['apply']);
    await term.waitFor(/merge +f.* user\n 2\n-3\n\+agent\n.*Apply this/s);
    term.type(`${answer}\r`);
    await term.done;
    expect(box.read('f')).toBe(left);
  }
  expect(box.snapshot().f).toMatch(/^100755/);
});

test("the user's merged lines outlast later applies and rewinds", async () => {
  const box = createSandbox({ files: { f: '1\n2\n3\n' } });
  const shell = await box.shell({ mode: 'agent', flags: ['--propose'] });
  const applied = async (script) => {
    await shell.send(`sed -i ${script} f`);
    await succeed(box, 'apply', '--yes');
    return box.read('f');
  };
  expect(await applied('s/3/first/')).toBe('1\n2\nfirst\n');
  box.write('f', 'user\n2\nfirst\n');
  expect(await applied('s/first/second/')).toBe('user\n2\nsecond\n');
  expect(await succeed(box, 'apply', '--yes')).toContain('changes no files');
  expect(await applied('s/second/3/')).toBe('user\n2\n3\n');
  await succeed(box, 'rewind', '--yes');
  expect(box.read('f')).toBe('user\n2\nsecond\n');
  await succeed(box, 'apply', '--yes');
  expect(box.read('f')).toBe('user\n2\n3\n');
});
