import { expect, test } from 'vitest';
import { createSandbox } from '../support/sandbox.js';
import { rewindCases, sh, withHelpers } from './git-scenarios.js';
import { change, succeed } from './support.js';

test('commits and checkouts that stay keep an index and files that fit them', () =>
  rewindCases([
    'committed-then-switched',
    'committed-then-merging',
    'submodule-committed-then-switched',
    'cloned-and-used',
    'worktree-added-and-used',
    'moved-by-the-user-meanwhile',
    'merged-by-the-user',
  ]));

test('--git leaves the files as the user merged them', async () => {
  const box = createSandbox();
  await sh(box, 'git init -qb main --template=; commit a one; commit b one');
  await change(
    box,
    withHelpers('git switch -c topic; commit a run; commit b run; commit c run; echo more | tee -a b c d'),
  );
  await sh(box, 'git fetch . topic:main');
  expect(await succeed(box, 'rewind', '--git', '--yes')).toMatch(/keep +a +\(you committed it on branch main/);
  expect(await sh(box, 'on main; at main run; git status -s')).toBe('');
});

test('a rewind returns to a branch that had no commit, after another rewind left it', async () => {
  const box = createSandbox();
  await sh(box, 'git init -qb main --template=; commit a one');
  const shell = await box.shell({ mode: 'agent' });
  await shell.send('git switch -c bare; rm .git/refs/heads/bare');
  await succeed(box, 'checkpoint', 'bare');
  await succeed(box, 'rewind', 'start', '--yes');
  await shell.send('git commit --allow-empty -m two');
  await succeed(box, 'rewind', 'bare', '--yes', '--git');
  expect(box.read('.git/HEAD')).toBe('ref: refs/heads/bare\n');
});
