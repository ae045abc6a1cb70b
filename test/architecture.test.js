import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { describe, expect, test } from 'vitest';
import { expandBraces } from '../src/policy/globs.ts';
import { trustedCore } from './support/trusted-core.js';

const root = join(import.meta.dirname, '..');
const src = join(root, 'src');
const layers = [...readFileSync(join(root, 'docs/architecture.md'), 'utf8').matchAll(/^\| `(\w+)` \|/gm)].map(
  ([, name]) => name,
);

const imports = readdirSync(src, { recursive: true })
  .filter((file) => file.endsWith('.ts'))
  .flatMap((file) =>
    [...readFileSync(join(src, file), 'utf8').matchAll(/(?:from |import\()'([^']+)'/g)].map(([, name]) => ({
      file,
      target: name.startsWith('.') ? relative(src, join(src, dirname(file), name)) : name,
      isOwn: /(?<!\.d)\.ts$/.test(name),
    })),
  );
const layerOf = (file) => layers.indexOf(file.split('/')[0]);

test('the manual lists every folder', () => {
  expect(layers.toSorted()).toEqual(readdirSync(src).sort());
});

test('imports point one way', () => {
  expect(imports.length).toBeGreaterThan(100);
  expect(imports.filter(({ file, target, isOwn }) => isOwn && layerOf(target) < layerOf(file))).toEqual([]);
});

test('the policy is pure', () => {
  const impure = /^(linux\/|koffi|node:(?!path|querystring|util))/;
  expect(imports.filter(({ file, target }) => file.startsWith('policy/') && impure.test(target))).toEqual([]);
});

describe('the trusted core', () => {
  const { core, inputs, linesOf } = trustedCore(src);
  const [list, feeding, reading] = readFileSync(join(root, 'docs/security.md'), 'utf8')
    .split('## The trusted core')[1]
    .split('\n### ');
  const pathsIn = (text) => [...text.matchAll(/`src\/([^`]+)`/g)].flatMap(([, glob]) => expandBraces(glob));
  const sizeOf = (files) => files.reduce((sum, file) => sum + linesOf(file), 0);

  function expectStatedSize(text, files) {
    const stated = Number(/about\s([\d,]+)\slines/.exec(text)[1].replace(',', ''));
    expect(Math.abs(sizeOf(files) / stated - 1), `it has ${sizeOf(files)} lines`).toBeLessThan(0.05);
  }

  test('is what the manual lists', () => {
    const listed = pathsIn(list);
    const covers = (path, file) => (path.endsWith('/') ? file.startsWith(path) : file === path);
    expect([...core].filter(([file]) => !listed.some((path) => covers(path, file)))).toEqual([]);
    expect(listed.filter((path) => ![...core.keys()].some((file) => covers(path, file)))).toEqual([]);
    expectStatedSize(list, [...core.keys()]);
  });

  test('is fed by the folders that the manual names', () => {
    const folders = new Set([...inputs.keys()].map((file) => file.split('/')[0]));
    expect([...feeding.matchAll(/`(\w+)`/g)].map(([, name]) => name)).toEqual([...folders].sort());
    expectStatedSize(feeding, [...inputs.keys()]);
  });

  test('holds the reading order', () => {
    expect(pathsIn(reading).filter((file) => !core.has(file))).toEqual([]);
    expectStatedSize(reading, pathsIn(reading));
  });

  test('takes in the handler of a message that it acts on, and no observer', () => {
    expect(core.get('trust/feature.ts')).toBe("answers 'trust.review'");
    expect([core.has('scratch/plugin.ts'), core.has('plans/plugin.ts')]).toEqual([true, false]);
  });
});
