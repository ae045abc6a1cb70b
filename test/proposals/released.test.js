// Proposals that earlier releases stored. test/fixtures/proposals/make.sh made them.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { succeed } from '../checkpoints/support.js';
import { createSandbox, installed } from '../support/sandbox.js';

test.each([1, 2])('a proposal of version %i is shown, merged and applied whole', async (version) => {
  const box = createSandbox();
  const archive = join(installed, `test/fixtures/proposals/version-${version}.tar.gz`);
  const unpack = `tar -xzf ${archive} --no-same-owner; grep -rlZ /tmp/fixture home | xargs -0 sed -i "s|/tmp/fixture|$PWD|g"`;
  expect(await box.sh(unpack, { cwd: box.folder })).toMatchObject({ status: 0 });
  expect(await succeed(box, 'diff', '--stat')).toContain('4 files changed, 3 insertions(+), 7 deletions(-)');
  box.write('merged', 'user\n2\n3\n');
  const before = box.snapshot({ skip: (name) => name === '.git' });
  await succeed(box, 'apply', '--yes');
  const shown = await box.sh(
    'cat added changed merged; ls; git log -1 --format=%s v1; git log --all -p | grep ^+stashed',
  );
  expect(shown.stdout).toBe('new\nnew\nuser\n2\nproposed\nadded\nchanged\nmerged\nsame\nproposed\n+stashed\n');
  await succeed(box, 'rewind', '--yes');
  expect(box.snapshot({ skip: (name) => name === '.git' })).toEqual(before);
});
