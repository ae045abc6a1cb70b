import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { partsOf } from '../../src/checkpoints/chunks.ts';
import { createSandbox } from '../support/sandbox.js';
import { change, rewind, storeOf, succeed } from './support.js';

const usedKiB = async (box) => Number.parseInt((await box.sh('du -sk ~/.local/state/planguard/runs')).stdout, 10);

test('the chunks and holes of a file add up to it', () => {
  const file = createSandbox().path('file');
  const writes = fc.array(fc.tuple(fc.nat(3 << 20), fc.nat(1200 << 10), fc.boolean()), { maxLength: 3 });
  const noise = randomBytes(1200 << 10);
  const property = fc.property(fc.noBias(writes), fc.nat(9000), (list, tail) => {
    const fd = fs.openSync(file, 'w+');
    for (const [at, length, isNoise] of list)
      fs.writeSync(fd, isNoise ? noise : Buffer.alloc(length, 1), 0, length, at);
    fs.ftruncateSync(fd, fs.fstatSync(fd).size + tail);
    const copy = (part) => (typeof part === 'number' ? Buffer.alloc(part) : Buffer.from(part));
    const joined = Buffer.concat(Array.from(partsOf(fd, fs.fstatSync(fd).size), copy));
    fs.closeSync(fd);
    return joined.equals(fs.readFileSync(file));
  });
  fc.assert(property, { seed: 1, numRuns: 25 });
});

test('a large file costs its size once, over runs and names, and outlasts the run that first saved it', async () => {
  const box = createSandbox();
  box.write('large', randomBytes(6 << 20));
  await change(box, 'printf x | dd of=large bs=1 seek=3000000 conv=notrunc; cp large twin');
  const [first, used, before] = [dirname(storeOf(box)), await usedKiB(box), box.snapshot()];
  await change(box, '(echo inserted; cat large) > new; mv new large; echo more >> twin');
  expect((await usedKiB(box)) - used).toBeLessThan(700);
  fs.rmSync(first, { recursive: true });
  await rewind(box);
  expect(box.snapshot()).toEqual(before);
});

test('equal files are stored once, and holes as holes', async () => {
  const box = createSandbox();
  const [small, large] = [randomBytes(50_000), randomBytes(500_000)];
  for (let index = 0; index < 10; index++)
    for (const content of [small, large]) box.write(`d/${index}-${content.length}`, content);
  await box.sh('echo start > sparse; truncate -s 2G sparse');
  await change(box, 'rm -r d; echo end >> sparse');
  expect(await usedKiB(box)).toBeLessThan(800);
  await rewind(box);
  const { size, blocks } = fs.statSync(box.path('sparse'));
  expect([size, blocks < 100, large.equals(fs.readFileSync(box.path('d/7-500000')))]).toEqual([2 ** 31, true, true]);
});

test('the files of a deleted tree are moved, equal ones once, and all return', async () => {
  const names = Array.from({ length: 300 }, (_, index) => [`tree/${index}`, `${index % 250}\n`]);
  const box = createSandbox({ files: Object.fromEntries(names) });
  const before = box.snapshot();
  await change(box, 'rm -r tree');
  const stored = fs.readdirSync(storeOf(box)).length;
  expect([stored > 100, stored < 250]).toEqual([true, true]);
  await rewind(box);
  expect(box.snapshot()).toEqual(before);
});

test('past the cap the oldest finished runs go, and are named', async () => {
  const box = createSandbox();
  const [folders, messages] = [[], []];
  for (let round = 0; round < 3; round++) {
    box.write('file', randomBytes(1500 << 10));
    messages.push((await change(box, 'rm file', { env: { PLANGUARD_STATE_MIB: '4' } })).stderr);
    folders.push(dirname(storeOf(box)));
  }
  expect(folders.map((folder) => fs.existsSync(join(folder, 'run.json')))).toEqual([false, true, true]);
  expect(messages).toEqual(['', '', expect.stringContaining(`deleted 1 old run (${folders[0].split('/').at(-1)})`)]);
});

test('diff counts what was ignored at the start and is not tracked, and shows the rest', async () => {
  const box = createSandbox({ files: { 'target/tracked': '', 'lib/code': '' }, git: true });
  for (const path of ['.env', 'target/out', 'lib/new']) box.write(path, '');
  box.write('.gitignore', '.env\ntarget\n*.o\n');
  await change(box, 'echo lib >> .gitignore; echo run | tee .env a.o target/* lib/*');
  const { stdout, stderr } = await box.planguard(['diff', '--stat']);
  expect(stdout.match(/\S+(?= +\|)/g)).toEqual(['.env', '.gitignore', 'lib/code', 'lib/new', 'target/tracked']);
  expect(stderr).toContain('2 ignored files changed too (a.o, target/)');
  expect(await succeed(box, 'diff', '--stat', '--ignored')).toContain('7 files changed');
});
