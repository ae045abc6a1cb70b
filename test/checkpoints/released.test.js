// Runs that earlier releases stored. test/fixtures/checkpoints/make.sh made them.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createSandbox, installed } from '../support/sandbox.js';
import { rewind, storeOf, succeed } from './support.js';

test.each([1, 2])('a store of version %i is listed, shown and rewound whole', async (version) => {
  const box = createSandbox();
  const archive = join(installed, `test/fixtures/checkpoints/version-${version}.tar.gz`);
  const unpack = `tar -xpzf ${archive} --no-same-owner; grep -rlZ /tmp/fixture home | xargs -0 sed -i "s|/tmp/fixture|$PWD|g"
    mkdir before; tar -C before -xzf before.tar.gz --no-same-owner`;
  expect(await box.sh(unpack, { cwd: box.folder })).toMatchObject({ status: 0 });
  expect(box.read(join(storeOf(box), 'log.jsonl'))).toMatch(`{"v":${version},`);
  const atEnd = box.snapshot();
  expect(await succeed(box, 'checkpoint', '--list')).toMatch(/start.*\n.*half/);
  expect(await succeed(box, 'diff', 'half')).toContain('-half\n+new\n');
  expect(await rewind(box, 'start')).toMatch(/left out +node_modules\//);
  expect((await box.sh('diff -rq --no-dereference -x node_modules . ../before')).status).toBe(0);
  await rewind(box);
  expect(box.snapshot()).toEqual(atEnd);
});
