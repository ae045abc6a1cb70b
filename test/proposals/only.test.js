import fc from 'fast-check';
import { expect, test } from 'vitest';
import { keepsFixedLines, parseOnly } from '../../src/proposals/only.ts';
import { succeed } from '../checkpoints/support.js';
import { createSandbox } from '../support/sandbox.js';

const only = (box, options, line) =>
  box.planguard([...options.flatMap((one) => ['--only', one]), '--', 'bash', '-c', line]);

test('--only allows those files alone, write-then-rename included', async () => {
  const names = ['a.js', 'b.js', 'app/[id]/page.tsx', 'app/i/page.tsx', 'lib/x.ts', 'lib/x.md', 'docs/deep/d.md'];
  const box = createSandbox({ files: Object.fromEntries(names.map((name) => [name, 'old\n'])) });
  const line = `for f in ${names.map((name) => `'${name}'`).join(' ')}; do sed -i s/old/new/ "$f"; done; echo > fresh.js; echo > c.js`;
  await only(box, ['a.js', 'app/[id]/page.tsx', 'lib/*.ts', 'docs', 'fresh.js'], line);
  expect(names.filter((name) => box.read(name) === 'new\n')).toEqual([
    'a.js',
    'app/[id]/page.tsx',
    'lib/x.ts',
    'docs/deep/d.md',
  ]);
  expect(Object.keys(box.snapshot()).filter((name) => !name.includes('/'))).toEqual([
    'a.js',
    'app',
    'b.js',
    'docs',
    'fresh.js',
    'lib',
  ]);
});

test('a range makes a proposal, which applies only if the other lines are unchanged', async () => {
  const box = createSandbox({ files: { f: '1\n2\n3\n4\n', g: 'g\n' } });
  await only(box, ['f:2-3'], 'sed -i s/[34]/x/ f');
  const { status, stderr } = await box.planguard(['apply', '--yes']);
  expect([status, stderr, box.read('f')]).toEqual([
    1,
    expect.stringContaining('only lines 2-3 may change'),
    '1\n2\n3\n4\n',
  ]);
  await only(box, ['f:2-3'], "sed -i 's/3/x\\ny/' f; echo x > g");
  expect(box.read('f')).toBe('1\n2\n3\n4\n');
  await succeed(box, 'apply', '--yes');
  expect([box.read('f'), box.read('g')]).toEqual(['1\n2\nx\ny\n4\n', 'g\n']);
});

test.each([
  ['f:3-2', 'FROM-TO'],
  ['f:0-1', 'FROM-TO'],
  ['f:1-', 'FROM-TO'],
  ['f:2-9', 'ends at line 2'],
  ['*.js:1-2', 'one file that exists'],
  ['../x', 'outside the workspace'],
  ['', 'name a file'],
])('--only %s is refused', (given, message) => {
  const { workspace } = createSandbox({ files: { f: '1\n2' } });
  expect(() => parseOnly([given], workspace, workspace)).toThrow(message);
});

test('any change within the ranges passes, and none outside them', () => {
  const box = createSandbox();
  const range = fc
    .tuple(fc.integer({ min: 1, max: 9 }), fc.nat(3))
    .map(([from, more]) => [from, Math.min(9, from + more)]);
  const edit = fc.constantFrom(
    (line) => `x${line}`,
    () => '',
    (line) => `${line}new\n`.replace('l', 'L'),
  );
  const ending = fc.constantFrom('\n', '\r\n');
  const property = fc.property(
    fc.array(range, { minLength: 1, maxLength: 3 }),
    fc.nat(8),
    edit,
    ending,
    (ranges, at, how, end) => {
      const lines = Array.from({ length: 9 }, (_, index) => `${index ? '' : '\ufeff'}line ${index}${end}`);
      box.write('f', lines.join(''));
      const [fixed] = parseOnly(
        ranges.map((one) => `f:${one.join('-')}`),
        box.workspace,
        box.workspace,
      ).fixed;
      const isInside = ranges.some(([from, to]) => from <= at + 1 && at + 1 <= to);
      expect(keepsFixedLines(fixed, Buffer.from(lines.with(at, how(lines[at])).join('')))).toBe(isInside);
    },
  );
  fc.assert(property, { seed: 6, numRuns: 400 });
});
