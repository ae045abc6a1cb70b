import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, test } from 'vitest';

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
      isOwn: name.endsWith('.ts'),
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
  const impure = /^(linux\/|koffi|node:(?!path|util))/;
  expect(imports.filter(({ file, target }) => file.startsWith('policy/') && impure.test(target))).toEqual([]);
});

test('the trusted core that the manual lists exists', () => {
  const section = readFileSync(join(root, 'docs/security.md'), 'utf8').split('## The trusted core')[1];
  const listed = [...section.matchAll(/`src\/([^`]+)`/g)].map(([, path]) => path.replace(/\/$/, ''));
  expect(listed.length).toBeGreaterThan(3);
  expect(readdirSync(src, { recursive: true })).toEqual(expect.arrayContaining(listed));
});
