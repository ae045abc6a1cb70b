import { expect, test } from 'vitest';
import { pinAhead } from '../../src/checkpoints/git/pinning.ts';
import { Pins } from '../../src/checkpoints/git/pins.ts';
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

test.each([
  ['deleted', 'git branch -D old; git tag -d v1; git stash drop'],
  ['made', 'git branch new; git tag v2; git pack-refs --all'],
])('refs that the run %s follow a rewind and its undoing, with a git gc before each', async (_, line) => {
  const box = createSandbox();
  await sh(box, 'git init -qb main --template=; commit a one; git branch old; git tag v1; echo two > a; git stash -q');
  const refs = () => sh(box, 'git gc -q; git for-each-ref refs/heads refs/tags; git stash list');
  const before = await sh(box, 'git for-each-ref refs/heads refs/tags; git stash list');
  await change(box, line);
  const after = await refs();
  await succeed(box, 'rewind', '--git', '--yes');
  expect(await refs()).toBe(before);
  await succeed(box, 'rewind', '--yes');
  expect(await refs()).toBe(after);
});

test('what was staged returns after a git gc has packed a branch that the run never touched', async () => {
  const box = createSandbox();
  await sh(
    box,
    'git init -qb main --template=; commit a one; git branch old; git pack-refs --all; git switch -qc work',
  );
  await sh(box, 'echo two > a; git add a');
  await change(box, 'git branch -D old; git restore --staged a');
  await sh(box, 'git gc -q');
  await succeed(box, 'rewind', '--yes');
  expect(await sh(box, 'git status -s')).toMatch(/^M {2}a\s*$/);
});

test('of many deletions in a row, each pins what only its ref kept, and the other refs are read once', async () => {
  const box = createSandbox();
  await sh(box, 'git init -qb main --template=; commit a one; git switch -qc first; commit a two');
  await sh(box, 'git branch second; git switch -qc third main; commit a three; git switch -q main');
  const [store, last] = [{ folder: box.path('../store'), root: box.workspace }, {}];
  const idOf = async (name) => (await sh(box, `git rev-parse ${name}`)).trim();
  const pinsOnDeleting = async (branch, ids) => {
    await pinAhead(store, { git: '.git', name: `refs/heads/${branch}`, deletes: true, ms: Infinity }, last);
    last.left.until = Infinity;
    await sh(box, `git branch -qD ${branch}`);
    return ids.map((id) => new Pins(store).has(id));
  };
  const [one, two, three] = [await idOf('main'), await idOf('first'), await idOf('third')];
  expect(await pinsOnDeleting('first', [two])).toEqual([false]);
  const { left } = last;
  expect(await pinsOnDeleting('second', [one, two, three])).toEqual([false, true, false]);
  await sh(box, 'git switch -q third; commit a four; git switch -q main');
  expect(await pinsOnDeleting('third', [one, three, await idOf('third')])).toEqual([false, true, true]);
  expect(last.left).toBe(left);
  await pinAhead(store, { git: '.git', name: 'packed-refs', deletes: false, ms: Infinity }, last);
  expect(last.left).toBeUndefined();
});

test('a ref that waits for its pin is saved once, so that no record names what the store lacks', async () => {
  const box = createSandbox();
  await sh(box, 'git init -qb main --template=; commit a one');
  await sh(box, 'for n in {1..80}; do git branch b$n $(git commit-tree -m $n HEAD^{tree}); done');
  await change(box, 'git branch -qD b{1..80}');
  const saved = await sh(
    box,
    `grep -h '"t":"old","path":".git/refs/heads/b[0-9]*"' ~/.local/state/planguard/runs/*/checkpoints/log.jsonl`,
  );
  expect(saved.trim().split('\n')).toHaveLength(80);
});
