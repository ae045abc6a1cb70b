import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { decodePlan } from '../../src/plans/plan-file.ts';
import { readPlan } from '../../src/plans/reader/plan.ts';
import { beyond, globText, resolvePaths } from '../../src/plans/scope.ts';
import { Failure } from '../../src/runtime/failure.ts';
import { expected } from '../fixtures/plans/expected.js';

const root = mkdtempSync(join(tmpdir(), 'pg-reader-'));
afterAll(() => rmSync(root, { recursive: true }));

const fixture = (name) => readFileSync(new URL(`../fixtures/plans/${name}.md`, import.meta.url), 'utf8');
const read = (text, present = []) => readPlan(text, (path) => present.includes(path));
const resolve = (paths) => resolvePaths(paths, { root, workspace: '/home/me/project' });
const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');

const SAVED = {
  'UTF-8': (text) => Buffer.from(text),
  'BOM and CRLF': (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`),
  'CR alone': (text) => Buffer.from(text.replaceAll('\n', '\r')),
  'UTF-16 LE': (text) => utf16(text.replaceAll('\n', '\r\n')),
  'UTF-16 BE': (text) => utf16(text).swap16(),
  decomposed: (text) => Buffer.from(text.normalize('NFD')),
  'no final newline': (text) => Buffer.from(text.trimEnd()),
  'blank lines and trailing spaces': (text) => Buffer.from(`\n\n${text.replaceAll('\n', '  \n')}\n\n`),
  'no-break spaces': (text) => Buffer.from(text.replaceAll(' ', '\u00a0')),
  'upper-case headings': (text) => Buffer.from(text.replace(/^## [^`\n]+$/gm, (line) => line.toUpperCase())),
};

describe.each(Object.entries(expected))('%s', (name, meaning) => {
  test.each(Object.keys(SAVED))('saved as %s', (form) => {
    const { files, steps, commands } = read(decodePlan(SAVED[form](fixture(name))));
    expect({ files: resolve(files).globs.map(globText), steps: steps.length, commands }).toEqual(meaning);
  });
});

test.each([
  ['paths in the steps alone', '# Fix\n## Steps\n1. Edit `src/a.js`\n2. Look at `src/b.js`'],
  ['a title about files', '# Plan: update the config files\n- `src/a.js` has the bug'],
  ['files that were only read', '# Fix\n## Relevant files\n- `src/a.js`'],
  ['files in the rollback', '# Fix\n## Rollback\n- Files: `src/a.js`'],
  ['a labelled list in the rollback', '# Fix\n## Rollback\n**Files:**\n- `src/a.js`'],
  ['a list with no paths', '# Fix\n## Files\n- whatever is needed\n- TBD, e.g. the Node.js and/or Deno parts'],
  ['a list inside an example', '# Fix\n## Context\n```md\n## Files\n- src/a.js\n```'],
  ['files ruled out', "# Fix\n## Files that won't change\n- `src/a.js`\n\nDo not touch:\n- `src/b.js`"],
])('finds no scope in %s', (_name, text) => {
  expect(read(text).files).toEqual([]);
});

test.each([
  ['`a.js` — add a flag, no changes to the API', ['a.js']],
  ['`a.js` — make the field read-only', ['a.js']],
  ['`a.js` (new), `b.js` (unchanged)', ['a.js']],
  ['`parseConfig` in `src/config.js`', ['src/config.js']],
  ['Add a helper to src/a.js, like the one in src/b.js', ['src/a.js']],
  ['See `src/a.js` for the pattern', []],
  ['Do not modify `src/a.js`', []],
  ['Leave `src/a.js` alone', []],
  ['`a.js` — read\n  the flag from `c.js`', ['a.js']],
  ['Not `src/a.js`', []],
  ['`a.js` — see step 2', ['a.js']],
  ['`a.js`\n\n`b.js` is what imports it.', ['a.js']],
  ['**src/a.js**: new', ['src/a.js']],
  ['pkg/\\_\\_init\\_\\_.py', ['pkg/__init__.py']],
  ['pkg/__init__.py, src/**/*.ts, lib/**/*.ts', ['pkg/__init__.py', 'src/**/*.ts', 'lib/**/*.ts']],
  ['“src/a.js”', ['src/a.js']],
  ['.gitignore', ['.gitignore']],
  ['bin/run', ['bin/run']],
  ['src', ['src']],
  ['`*.md`', ['*.md']],
  ['`**`', ['**']],
  ['https://example.com/a.js', []],
  ['`npm install left-pad`', []],
])('the item %s', (item, files) => {
  expect(read(`## Files\n- ${item}`, ['src', 'src/']).files).toEqual(files);
});

test.each([
  '## Steps\n1. Fix it (files: `a.js`)\n2. Say so\n   - Files: b.md',
  '## Files\n| File | New? | Change |\n|-|-|-|\n| a.js | No | a flag |\n| b.md | Yes | docs |\n| c.js | No | none |',
  'Files to change:\n  a.js\n  b.md\n\nSteps:\n  1. Look at c.js',
  '# Rollback plan\n## Target files\n- a.js\n- b.md',
  '## 수정이 필요한 파일들\n- a.js\n- b.md\n- `c.js`는 수정하지 않음',
])('finds a.js and b.md in %j', (text) => {
  expect(read(text).files).toEqual(['a.js', 'b.md']);
});

test('keeps what the plan rules out, its title and its ticks', () => {
  expect(read(fixture('20-russian')).untouched).toEqual(['etl/migrations/0001_initial.py']);
  expect(read(fixture('02-critical-files')).title).toBe('Cache the session lookup');
  expect(read(fixture('12-french')).steps).toEqual([
    { text: 'Définir les couleurs', done: true },
    { text: 'Ajouter le bouton', done: false },
  ]);
});

test('grants nothing outside the workspace, nor git’s own files', () => {
  const outside = ['../a.js', 'src/../../a.js', '/etc/hosts', '~/.zshrc', '$HOME/a', '{..,a}/b', '.git/hooks/a', './'];
  const { globs, leftOut } = resolve([...outside, '/home/me/project/src/a.js', `${root}/b.js`]);
  expect(globs).toEqual(['src/a.js', 'b.js']);
  expect(leftOut).toHaveLength(outside.length);
});

test('tells a narrower scope from a wider one', () => {
  const outer = ['src/**', 'docs/*.md', 'a.js'];
  expect(beyond(['src/x/y.js', 'src/x/**', 'docs/{a,b}.md', 'docs/*.md', 'a.js'], outer)).toEqual([]);
  const wider = ['**', 'docs/**', 'srcs/a.js', '*.js', '{a,b}.js'];
  expect(beyond(wider, outer)).toEqual(wider);
});

test.each([
  ['another encoding', () => decodePlan(Buffer.from([0x83, 0x74, 0x83, 0x40])), /not UTF-8/],
  ['a huge file', () => decodePlan(Buffer.alloc(300_000, 'a')), /over 256 KB/],
  ['deep nesting', () => read(`${'> '.repeat(2000)}a`), /line 1 .* indented/],
  ['an endless line', () => read(`a\n${'*a '.repeat(9000)}`), /line 2 .* characters/],
])('refuses %s and names the cause', (_name, work, message) => {
  expect(work).toThrow(message);
});

test('lines of plans in any order give only paths that the text has', () => {
  const lines = Object.keys(expected).flatMap((name) => fixture(name).split('\n'));
  const line = fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...lines) }, { weight: 1, arbitrary: fc.string() });
  const holds = (chosen) => {
    const text = ['## Files', ...chosen].join('\n');
    try {
      for (const path of read(text).files) expect(text).toContain(path.split('/').findLast(Boolean) ?? '');
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
    }
  };
  fc.assert(fc.property(fc.array(line, { maxLength: 30, size: 'max' }), holds), { seed: 8, numRuns: 300 });
});
