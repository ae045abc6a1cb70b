import { expect, test } from 'vitest';
import { propose, succeed } from '../checkpoints/support.js';
import { createSandbox } from '../support/sandbox.js';

const files = { a: 'a\n' };
const idOf = ({ stderr }) => /Proposal (\S+)/.exec(stderr)[1];

async function output(box, line) {
  const { status, stdout, stderr } = await box.run(['bash', '-ec', line]);
  expect(status, stderr).toBe(0);
  return stdout;
}

const refsIn = async (box, folder, id) =>
  (await output(box, `git -C ${folder} for-each-ref --format='%(refname)' refs/heads refs/tags`))
    .replaceAll(id, 'ID')
    .trim()
    .split('\n');

const ADD_SUBMODULE = `git init -q -b main ../lib; git -C ../lib commit -q --allow-empty -m first
  git config --global protocol.file.allow always`;

test("every stash and tag comes over, and none of the user's refs moves", async () => {
  const box = createSandbox({ files, git: true });
  await output(box, 'git tag dropped; git tag moved; echo mine > a; git stash -q; echo unsaved > a');
  const line = `git stash -q; echo staged > a; git add a; echo loose > new; git stash -qu; git tag old-commit
    echo final > a; git commit -qam final; git tag -am notes v1; git tag -f moved; git tag blob HEAD:a`;
  const id = idOf(await propose(box, line));
  await output(box, 'git tag -d dropped');
  const own = 'git rev-parse main moved; git stash list';
  const before = await output(box, own);
  await succeed(box, 'apply', '--yes');
  expect(await refsIn(box, '.', id)).toEqual([
    ...['main', 'planguard/ID', 'planguard/ID-stash', 'planguard/ID-stash-1'].map((name) => `refs/heads/${name}`),
    ...['blob', 'moved', 'old-commit', 'planguard/ID-moved', 'v1'].map((name) => `refs/tags/${name}`),
  ]);
  expect(await output(box, own)).toBe(before);
  expect(await output(box, 'git fsck --strict --no-dangling; git cat-file -t v1; git log --all -p')).toMatch(
    /^tag\n.*\+unsaved/s,
  );
  const unstash = (name) =>
    `git reset -q --hard; git stash apply -q --index planguard/${id}-${name}; git status -s; cat a`;
  expect(await output(box, unstash('stash-1'))).toBe(' M a\nunsaved\n');
  expect(await output(box, unstash('stash'))).toBe('M  a\n?? new\nstaged\n');
});

test('commits in submodules and nested repositories come over, also those that only the outer one names', async () => {
  const box = createSandbox({ files, git: true });
  await output(
    box,
    `${ADD_SUBMODULE}; git submodule -q add ../lib lib; git commit -qm lib; git init -q -b main 'in ner'`,
  );
  const line = `cd lib; git checkout -q --detach; echo 1 > l; git add l; git commit -qm pinned; git -C .. commit -qam bump
    git checkout -qb fix main; git commit -q --allow-empty -m fix; cd ../in*; git commit -q --allow-empty -m nested
    mkdir -p .git/lfs/objects/ab; echo large > .git/lfs/objects/ab/cd`;
  const id = idOf(await propose(box, line));
  await succeed(box, 'apply', '--yes');
  const subjects = `git -C lib log -1 --format=%s planguard/${id}; git -C lib gc -q --prune=now
    git -C lib log -1 --format=%s $(git rev-parse planguard/${id}:lib); cd in*; git log --format=%s --all; cat .git/lfs/*/*/*`;
  expect(await output(box, subjects)).toBe('fix\npinned\nnested\nlarge\n');
});

test('the copy stays while commits have no repository to go to', async () => {
  const box = createSandbox({ files, git: true });
  await output(box, ADD_SUBMODULE);
  const line = `git submodule -q add ${box.path('../lib')} lib; cd lib; touch l; git add l; git commit -qm own`;
  const id = idOf(await propose(box, line));
  expect(await succeed(box, 'apply', '--yes')).toMatch(/The copy stays .* commits in lib/);
  await output(box, 'git init -q lib');
  expect(await succeed(box, 'apply', '--yes')).not.toContain('The copy stays');
  expect(await output(box, `git -C lib log --format=%s planguard/${id}`)).toBe('own\nfirst\n');
});

test('the copy stays when git fails, and its config runs nothing that writes', async () => {
  const box = createSandbox({ files, git: true });
  const line = `git commit -q --allow-empty -m work; git config core.fsmonitor 'touch ${box.path('escaped')}'`;
  const id = idOf(await propose(box, line));
  await output(box, 'git branch planguard');
  const { status, stderr } = await box.planguard(['apply', '--yes']);
  expect([status, stderr]).toEqual([125, expect.stringContaining('still waiting')]);
  await output(box, 'git branch -d planguard');
  await succeed(box, 'apply', '--yes');
  expect([await output(box, `git log -1 --format=%s planguard/${id}`), box.exists('escaped')]).toEqual([
    'work\n',
    false,
  ]);
});

test('a later apply moves its branch forward, but never off a commit', async () => {
  const box = createSandbox({ files, git: true });
  const shell = await box.shell({ mode: 'agent', flags: ['--propose'] });
  for (const words of ['-m one', '-m two', '--amend -m three']) {
    await shell.send(`git commit -q --allow-empty ${words}`);
    await succeed(box, 'apply', '--yes');
  }
  expect(await output(box, "git for-each-ref --format='%(subject)' refs/heads/planguard")).toBe('two\nthree\n');
});
