import { expect, test } from 'vitest';
import { propose, succeed } from '../checkpoints/support.js';
import { createSandbox, hasProgram } from '../support/sandbox.js';

const files = { a: 'a\n', b: 'b\n', same: 'same\n' };

/** Copies an entry of `planguard kept` out, and runs a line there. */
async function inKept(box, cause, line) {
  const number = new RegExp(`^ *(\\d+) .* ${cause}:`, 'm').exec(await succeed(box, 'kept'))[1];
  await succeed(box, 'kept', number, '--to', `../kept${number}`);
  return (await box.sh(line, { cwd: box.path(`../kept${number}`) })).stdout;
}

const HISTORY = 'echo stashed > b; git stash -q; echo A > a; git commit -qam work; git pack-refs --all';

test("a discarded proposal's files, commits and stashes can be had back, without the workspace", async () => {
  const box = createSandbox({ files, git: true });
  await propose(box, `${HISTORY}; seq 300000 > large; ln -s a link; ln large twin`);
  expect(await succeed(box, 'discard')).toContain('planguard kept');
  await box.sh('rm -rf .git');
  const line = 'ls; cat link; tail -qn1 large twin; git fsck && git log --format=%s && git show stash:b';
  expect(await inKept(box, 'discarded', line)).toBe('a\nlarge\nlink\ntwin\nA\n300000\n300000\nwork\nstart\nstashed\n');
});

test('an apply keeps what it replaces, and what it leaves out', async () => {
  const box = createSandbox({ files, git: true });
  await propose(box, `${HISTORY}; rm b; mkdir -p .planguard/plans; echo plan > .planguard/plans/p.md`);
  expect(await succeed(box, 'apply', '--yes', '--no-branch')).toContain('planguard kept');
  expect(await inKept(box, 'replaced by apply', 'cat *')).toBe('a\nb\n');
  expect(await inKept(box, 'left out by apply', 'ls; cat .planguard/plans/*; git show stash:b')).toBe(
    'plan\nstashed\n',
  );
});

test('the copy stays if its changes cannot be kept', async () => {
  const box = createSandbox({ files });
  await propose(box, 'echo A > a');
  const obstacle = box.write(`${box.runFolder()}/closed`, '');
  expect((await box.planguard(['discard'])).stderr).toContain('the copy stays');
  expect(await succeed(box, 'diff')).toContain('+A');
  await box.run(['rm', obstacle]);
  await succeed(box, 'discard');
  expect(await inKept(box, 'discarded', 'cat *')).toBe('A\n');
});

test.skipIf(!hasProgram('python3'))('an apply leaves extended attributes as they were', async () => {
  const box = createSandbox({ files });
  const python = (code) => box.run(['python3', '-c', `import os\nfor name in 'a', 'b': ${code}`]);
  expect((await python("os.setxattr(name, 'user.tag', b'mine')")).status).toBe(0);
  await propose(box, 'echo A > a; touch b');
  expect(await succeed(box, 'apply', '--yes')).toContain('Applied 1 change');
  expect((await python("print(os.getxattr(name, 'user.tag').decode())")).stdout).toBe('mine\nmine\n');
});

test('a merged file is kept as it was proposed, and does not count as left out', async () => {
  const box = createSandbox({ files: { early: '1\n2\n3\n', late: '1\n2\n3\n' } });
  await propose(box, 'sed -i s/1/agent/ early late');
  await box.sh('sed -i s/3/user/ early late');
  await succeed(box, 'apply', '--yes', 'early');
  expect(await succeed(box, 'apply', '--yes', '--no-branch')).not.toContain('did not come over');
  expect(await succeed(box, 'kept')).not.toContain('left out');
  expect(await inKept(box, "the proposal's version before the merge", 'cat *')).toBe('agent\n2\n3\n'.repeat(2));
});

test("a worktree that the proposal added arrives as a plain folder, and one of the user's may move", async () => {
  const box = createSandbox({ files, git: true });
  await box.sh('git worktree add -q mine');
  await propose(box, 'git worktree add -q added; git worktree move mine moved');
  expect(await succeed(box, 'apply', '--yes')).toMatch(/left out +added\/\.git .*plain folder/);
  expect([box.exists('added/.git'), box.read('added/a')]).toEqual([false, 'a\n']);
  expect((await box.sh('git -C moved branch --show-current')).stdout).toBe('mine\n');
});
