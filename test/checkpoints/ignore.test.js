import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ignoreGlobs, ignoreMatcher } from '../../src/checkpoints/ignore.ts';
import { buildOutputMatcher } from '../../src/policy/scope.ts';
import { createSandbox } from '../support/sandbox.js';

const PATTERNS = 'a b/ /a /b/a *.o !*.o !a !b/ a/** **/b b/*.o * !keep.o [ab] ?.o {a,b} \\#x #x a/**/x.o /* (c)'.split(
  ' ',
);
const FILES = 'x.o keep.o #x {a,b} (c) a/x.o a/a a/b/x.o a/b/a b/a b/b b/x.o'.split(' ');
const list = fc.array(fc.constantFrom(...PATTERNS), { maxLength: 4 });
const saved = fc.constantFrom(
  (lines) => lines.join('\n'),
  (lines) => `\ufeff${lines.join('\r\n')}\r\n`,
  (lines) => `\n${lines.join('  \n\n')}\n`,
);

test('agrees with git, and its globs never ignore more', async () => {
  const box = createSandbox({ git: true });
  box.write('../home/.config/git/ignore', 'global\n');
  box.write('.git/info/exclude', 'local\n');
  const paths = ['global', 'local'];
  for (const [index, [top, inner, save]] of fc
    .sample(fc.tuple(list, list, saved), { seed: 5, numRuns: 80 })
    .entries()) {
    box.write(`[${index}]/.gitignore`, save(top));
    box.write(`[${index}]/a/.gitignore`, save(inner));
    paths.push(...FILES.map((file) => `[${index}]/${file}`));
  }
  for (const path of paths) box.write(path, '');
  const shown = new Set((await box.sh('git ls-files -z --others --exclude-standard')).stdout.split('\0'));
  const ignored = paths.filter((path) => !shown.has(path));
  expect(ignored.length / paths.length).toBeGreaterThan(0.1);

  const where = { workspace: box.workspace, home: box.home, gitFolders: [box.path('.git')], variables: {} };
  const isIgnored = ignoreMatcher(where);
  expect(paths.filter((path) => isIgnored(path, false))).toEqual(ignored);
  const isOutput = buildOutputMatcher({ files: [], output: ignoreGlobs(where) });
  const output = paths.filter((path) => isOutput(box.path(path)));
  expect(output.filter((path) => shown.has(path))).toEqual([]);
  expect(output.length / ignored.length).toBeGreaterThan(0.9);
});
