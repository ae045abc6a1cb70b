import fc from 'fast-check';
import micromatch from 'micromatch';
import { expect, test } from 'vitest';
import { escapeGlob, wordMatcher } from '../../src/policy/globs.ts';
import { PathMap, pathMatcher } from '../../src/policy/path-map.ts';
import { expandPath, fixedPartOf } from '../../src/policy/rule-paths.ts';

const seeded = { seed: 5, numRuns: 1500 };
const pathOf = (part, minLength = 1) =>
  fc.array(part, { minLength, maxLength: 4 }).map((parts) => `/${parts.join('/')}`);
const names = fc.constantFrom('a', 'b', 'ab', '.a', 'a.b', 'a\nb', 'ba', 'é');
const globParts = fc.constantFrom(
  'a',
  'b',
  '*',
  '**',
  'a*',
  '*b',
  '?',
  '[ab]',
  '[!a]*',
  '{a,b}',
  '*.{a,b}',
  '.*',
  'a*b',
);

test('paths match as micromatch has it, with dotfiles and line breaks', () => {
  fc.assert(
    fc.property(pathOf(globParts), pathOf(names), (glob, path) => {
      const options = { dot: true, flags: 's', posix: true };
      // The library is not of one mind on whether `x/**` is also `x`.
      const expected = micromatch.isMatch(`r${path}`, [`r${glob}`, `r${glob.replace(/(\/\*\*)+$/, '')}`], options);
      expect(pathMatcher([glob])(path)).toBe(expected);
    }),
    seeded,
  );
});

test('an escaped path matches itself alone, also beside braces', () => {
  const name = fc.string({
    unit: fc.constantFrom(...'a*?[]{},\\()!|$"\'`^-. \né😀\udc80'),
    minLength: 1,
    maxLength: 6,
  });
  fc.assert(
    fc.property(name, name, (one, other) => {
      expect(pathMatcher([`/${escapeGlob(one)}`])(`/${other}`)).toBe(one === other);
      expect(pathMatcher([`/${escapeGlob(one)}/{x,y}/[0-9]*`])(`/${one}/y/1z`)).toBe(true);
      expect(fixedPartOf(`/${escapeGlob(one)}/*`)).toBe(`/${one}`);
    }),
    seeded,
  );
});

test('every folder on the way to a match is known to lead to one', () => {
  fc.assert(
    fc.property(pathOf(globParts), pathOf(names, 2), (glob, path) => {
      const map = new PathMap();
      map.add(glob, 1);
      if (map.find(path).length === 0) return;
      expect([...map.findBelow(path.slice(0, path.lastIndexOf('/')))]).toContain(1);
    }),
    seeded,
  );
});

test('route folders of web frameworks match as they are written', () => {
  expect(pathMatcher(['/app/(auth)/[id]/[...slug]/*.tsx'])('/app/(auth)/[id]/[...slug]/page.tsx')).toBe(true);
});

test('many stars on a long word end at once', () => {
  expect(wordMatcher('*a*a*a*a*a*a*a*a*b')('a'.repeat(130_000))).toBe(false);
});

test.each([
  ['docs/', '/w\\[1\\]/docs/**'],
  ['./a/../b', '/w\\[1\\]/b'],
  ['~/x', '/h/x'],
  ['$XDG_CACHE_HOME/x', '/h/.cache/x'],
  ['$SET/x', '/s\\*/x'],
  [`\${UNSET:-~/.cargo}/git`, '/h/.cargo/git'],
  ['$UNSET/**', undefined],
  ['$EMPTY/**', undefined],
  ['routes/$id.tsx', '/w\\[1\\]/routes/$id.tsx'],
])('the rule path %s is %s', (pattern, glob) => {
  expect(expandPath(pattern, { workspace: '/w[1]', home: '/h', variables: { SET: '/s*', EMPTY: '' } })).toBe(glob);
});
