import { expect, test } from 'vitest';
import { createSandbox } from '../support/sandbox.js';
import { planguardInTerminal } from '../support/terminal.js';
import { REPOSITORY, rewindCases, sh, withHelpers } from './git-scenarios.js';
import { change, succeed } from './support.js';

test('a rewind brings back what a run did to a repository, and leaves what the user did', () =>
  rewindCases(['pruned-by-the-user', 'other-branch', 'new-commits', 'rebase-begun', 'overwritten', 'users-refs']));

async function repository(more = '') {
  const box = createSandbox();
  await sh(box, `git init -qb main --template=; ${REPOSITORY}; ${more}`);
  return box;
}

test('a second rewind undoes the first, for a repository that was replaced too', async () => {
  const box = await repository();
  const before = await sh(box, 'state');
  await change(box, withHelpers('rm -rf .git; git init -qb main; commit a anew'));
  await succeed(box, 'rewind', '--yes');
  expect(await sh(box, 'state')).toBe(before);
  await succeed(box, 'rewind', '--yes');
  await sh(box, 'at main anew; git diff --quiet HEAD; reachable feature');
});

test('in a live run, each checkpoint has its refs, and their objects outlive a gc from outside', async () => {
  const box = await repository();
  const shell = await box.shell({ mode: 'agent' });
  await shell.send(withHelpers('git switch -qc topic; commit c topic'));
  await succeed(box, 'checkpoint', 'between');
  const between = await sh(box, 'state');
  await shell.send('git switch -q main; git branch -D topic; git stash clear');
  await sh(box, 'tip=$(git rev-parse HEAD@{1}); prune; test -z "$(git cat-file -t $tip)"');
  await succeed(box, 'rewind', '--yes');
  expect(await sh(box, 'state; git fsck --no-dangling')).toBe(between);
});

test("a linked worktree's refs are rewound though they lie outside it, and the main checkout is left alone", async () => {
  const box = await repository('git worktree add -q ../tree feature');
  const cwd = box.path('../tree');
  const state = () =>
    sh(box, 'git for-each-ref refs/{heads,tags,stash}; git stash list; git status; git fsck --no-dangling', { cwd });
  const before = await state();
  await change(box, withHelpers('commit a run; git switch -qc topic; git tag -d v1; git stash clear; prune'), { cwd });
  await sh(box, 'echo mine > c; git add c');
  const rewind = (...flags) => box.planguard(['rewind', 'start', '--yes', ...flags], { cwd });
  expect((await rewind()).stdout).toMatch(/keep +git branch feature .*1 new commit/);
  await sh(box, 'on feature; at feature run; at v1 two', { cwd });
  await rewind('--git');
  expect(await state()).toBe(before);
  await sh(box, 'on main; git cat-file -e :c; reachable run');
});

test("no rewind or diff runs what the repository's config or hooks name", async () => {
  const box = await repository();
  const ran = box.path('../ran');
  const program = box.write('../program', `#!/bin/sh\ntouch ${ran}\n`, 0o755);
  await sh(
    box,
    `git config core.fsmonitor ${program}; mkdir .git/hooks; cp ${program} .git/hooks/reference-transaction`,
  );
  await change(box, 'git -c core.fsmonitor= -c core.hooksPath=/dev/null branch -D feature');
  await succeed(box, 'diff');
  await succeed(box, 'rewind', '--git', '--yes');
  expect(box.exists(ran)).toBe(false);
  await sh(box, 'at feature feature; git status');
  expect(box.exists(ran)).toBe(true);
});

test('a hook that the user let the run change is rewound', async () => {
  const box = await repository('mkdir .git/hooks; echo "make test" > .git/hooks/pre-push');
  const line = 'echo "make lint" > .git/hooks/pre-push';
  const terminal = planguardInTerminal(box, ['--mode', 'agent', '--', 'sh', '-c', line], { columns: 120 });
  await terminal.waitFor(/pre-push.*make lint/s);
  await terminal.answer('y');
  await terminal.done;
  expect(box.read('.git/hooks/pre-push')).toBe('make lint\n');
  expect(await succeed(box, 'rewind', '--yes')).toMatch(/restore +git file hooks\/pre-push/);
  expect(box.read('.git/hooks/pre-push')).toBe('make test\n');
});

test('after a plain rewind, --git moves the commits back and leaves the files rewound', async () => {
  const box = await repository();
  const before = await sh(box, 'state');
  await change(box, withHelpers('commit a run'));
  expect(await succeed(box, 'rewind', '--yes')).toContain('`rewind --git` moves it back');
  await succeed(box, 'rewind', '--git', '--yes');
  expect(await sh(box, 'state')).toBe(before);
});

test('--git finishes a rewind over several turns, but not one that was undone', async () => {
  const box = await repository();
  const start = await sh(box, 'state');
  const shell = await box.shell({ mode: 'agent' });
  await shell.send('echo edited > a');
  await succeed(box, 'checkpoint');
  const edited = await sh(box, 'state');
  await shell.send('git commit -qam run');
  await shell.finish();
  for (const args of [['start'], [], ['--git']]) await succeed(box, 'rewind', '--yes', ...args);
  expect(await sh(box, 'state')).toBe(edited);
  for (const args of [[], ['start'], ['--git'], ['--git']]) await succeed(box, 'rewind', '--yes', ...args);
  expect(await sh(box, 'state')).toBe(start);
});
