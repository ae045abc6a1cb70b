import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createSandbox } from '../support/sandbox.js';

test.each([
  ['a folder in TMPDIR', 'temp/.git/HEAD', 0o700],
  ['a file in TMPDIR', 'temp/.git', 0o700],
  ['a folder in a sticky folder that is open to all', 'temp/.git/HEAD', 0o1777],
])('a .git that is %s does not move the workspace there', async (_, planted, mode) => {
  const box = createSandbox({ files: { [planted]: '', 'temp/project/a': '', 'temp/other/b': 'mine' } });
  chmodSync(box.path('temp'), mode);
  const [cwd, env] = [box.path('temp/project'), mode === 0o700 ? { TMPDIR: box.path('temp') } : {}];
  await box.guarded('echo x > a; echo x > ../other/b', { mode: 'agent', cwd, env });
  expect([box.read('temp/project/a'), box.read('temp/other/b')]).toEqual(['x\n', 'mine']);
});

test('no run makes a shared temp folder into a repository, though it may make one in there', async () => {
  const box = createSandbox();
  const temp = `${box.folder}/temp`;
  box.mkdir(temp);
  const line = `cd ${temp}; mkdir -p own/.git; mkdir .git; echo x > HEAD; mv own/.git .; ln -s own/.git .git; ls -A . own`;
  const { stdout } = await box.guarded(line, { env: { TMPDIR: temp } });
  expect(stdout.replace(/planguard-\w+\n/, '')).toBe('.:\nown\n\nown:\n.git\n');
});
