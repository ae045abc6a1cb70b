import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { createSandbox, isRoot } from '../support/sandbox.js';
import { killedAt } from './kills.js';
import { change, rewind, storeOf, succeed } from './support.js';

/** Keeps the size and the time, so that only a hash can tell. */
function flipByte(file) {
  const [bytes, { atime, mtime }] = [fs.readFileSync(file), fs.statSync(file)];
  bytes[100] ^= 1;
  fs.writeFileSync(file, bytes);
  fs.utimesSync(file, atime, mtime);
}

test('damage to a packed, a chunked or a moved file spoils only that file', async () => {
  const sizes = { packed: 9000, chunked: 200_000, short: 300_000, moved: 400_000 };
  const box = createSandbox({ files: { sound: 'old' } });
  for (const [name, size] of Object.entries(sizes)) box.write(name, randomBytes(size));
  await change(box, 'for f in packed chunked short sound; do echo run > $f; done; rm moved');
  for (const file of fs.readdirSync(storeOf(box)).map((name) => join(storeOf(box), name))) {
    const { size } = fs.lstatSync(file);
    if (size >= sizes.short && size < sizes.moved) fs.truncateSync(file, 0);
    else if (size >= sizes.packed && !file.includes('/same-')) flipByte(file);
  }
  expect((await box.planguard(['diff'])).stderr).toContain('the saved copy of chunked is damaged');
  const preview = (await box.planguard(['rewind'])).stdout;
  expect([preview.match(/(?<=restore +)\w+/g), preview]).toEqual([['sound'], expect.stringMatching(/damaged +packed/)]);
  const { status, stdout } = await box.planguard(['rewind', '--yes']);
  expect([status, stdout.match(/(?<=damaged +)\w+(?= +\()/g)]).toEqual([1, ['chunked', 'moved', 'packed', 'short']]);
  expect(['sound', 'packed', 'chunked', 'short'].map(box.read)).toEqual(['old', 'run\n', 'run\n', 'run\n']);
  expect((await box.planguard(['rewind', 'start'])).status).toBe(1);
});

test('damaged lines of the log, its first included, spoil only their own paths', async () => {
  const box = createSandbox({ files: { lost: 'old', sound: 'old' } });
  await change(box, 'echo run | tee lost sound');
  const log = join(storeOf(box), 'log.jsonl');
  fs.writeFileSync(log, box.read(log).replace('{"v"', '\0\0').replace('"old","path":"lost"', '\0'));
  const { status, stdout } = await box.planguard(['rewind', '--yes']);
  expect([status, stdout, box.read('sound')]).toEqual([
    1,
    expect.stringContaining("2 lines of it can't be read"),
    'old',
  ]);
});

test('after a rewind whose journal is lost, runs start, and the rewind can be undone', async () => {
  const box = createSandbox({ files: Object.fromEntries([...'abcdefgh'].map((name) => [name, 'old\n'])) });
  await change(box, 'for f in *; do echo run > $f; done');
  const [before, folder] = [box.snapshot(), dirname(storeOf(box))];
  const calls = Number(/calls: (\d+)/.exec((await killedAt(box, 0, ['rewind', '--yes'])).stderr)[1]);
  await rewind(box);
  await killedAt(box, calls - 12, ['rewind', '--yes']);
  expect([box.read('a'), box.read('h')]).toEqual(['old\n', 'run\n']);
  fs.truncateSync(join(folder, 'journal'), 0);
  box.mkdir('../other');
  const other = await box.planguard(['--', 'true'], { cwd: box.path('../other') });
  expect([other.status, other.stderr]).toEqual([0, expect.stringContaining('its journal is damaged')]);
  await rewind(box);
  expect(box.snapshot()).toEqual(before);
});

test.skipIf(!isRoot)("another user's closed folder spoils only itself", async () => {
  const box = createSandbox({ files: { 'app/source': 's', 'app/data/rows': 'r', edited: 'old' } });
  fs.chownSync(box.path('app/data'), 0, 0);
  fs.chmodSync(box.path('app/data'), 0o700);
  await change(box, 'echo run > edited; mv app moved');
  expect(await succeed(box, 'diff', '--stat')).toContain('edited');
  expect(await rewind(box)).toMatch(/keep +moved\/data\//);
  expect([...['edited', 'app/source', 'moved/data/rows'].map(box.read), box.exists('app/data')]).toEqual([
    'old',
    's',
    'r',
    false,
  ]);
});

test.skipIf(!isRoot)('a deletion that fails leaves the file with one name, and saved', async () => {
  const box = createSandbox({ files: { 'locked/large': 'x'.repeat(100_000) } });
  fs.chownSync(box.path('locked'), 0, 0);
  await change(box, 'rm locked/large || echo run > locked/large');
  expect(fs.statSync(box.path('locked/large')).nlink).toBe(1);
  box.own('locked');
  await rewind(box);
  expect(box.read('locked/large')).toHaveLength(100_000);
});
