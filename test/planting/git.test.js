import { describe, expect, test } from 'vitest';
import { createSandbox, until, users } from '../support/sandbox.js';
import { planguardInTerminal } from '../support/terminal.js';

const PRELUDE = `hook() { printf '#!/bin/sh\\ntouch ~/ran\\n' > "$1"; chmod +x "$1"; }
  prepare() { git init -q "$1" && git -C "$1" config core.fsmonitor 'touch ~/ran #'; }
  origin() { git init -q -b main "$1" && git -C "$1" commit -q --allow-empty -m one; }
  git() { command git -c protocol.file.allow=always "$@"; }
`;
const FSMONITOR = `printf '[core]\\nfsmonitor = "touch ~/ran #"\\n'`;
const SWITCHED_OFF = 'hook .git/hooks/pre-commit; chmod -x .git/hooks/pre-commit';
const SUBMODULE = 'origin ../lib && git submodule -q add ../lib libs/a';

/** What the run does, where the user then works, and what was there before. */
const PLANTS = {
  'a .git that moves to a file that it includes': [
    `mkdir n; ${FSMONITOR} > n/.gitconfig; mv .git n/aside; mv n/aside n/.git`,
    'n',
    'git config include.path ../.gitconfig',
  ],
  'a repository that moves below a file that it includes': [
    `mkdir n; ${FSMONITOR} > n/shared; mv b n`,
    'n/b',
    'git init -q b; git -C b config include.path ../../shared',
  ],
  'a .git that moves to a program that it names': [
    'mkdir n; hook n/watch; mv .git n/aside; mv n/aside n/.git',
    'n',
    'git config core.fsmonitor ./watch',
  ],
  'a hook': ['hook .git/hooks/pre-commit'],
  'a sample that is renamed': ['hook .git/hooks/a.sample; mv .git/hooks/a.sample .git/hooks/pre-commit'],
  'a hook that was switched off': [
    'chmod +x .git/hooks/pre-commit',
    '.',
    'hook .git/hooks/pre-commit; chmod -x .git/hooks/*t',
  ],
  'a hook that is switched on by a copy of itself': [
    'install -m755 .git/hooks/pre-commit x; mv x .git/hooks/pre-commit',
    '.',
    SWITCHED_OFF,
  ],
  'a hook that is switched on while it is open': [
    `node -e "fs.fchmodSync(fs.openSync('.git/hooks/pre-commit', 'a'), 0o755)"`,
    '.',
    SWITCHED_OFF,
  ],
  'a copy of a hook that is switched off': [
    'git init -q sub; install -m755 .git/hooks/pre-commit sub/.git/hooks',
    'sub',
    SWITCHED_OFF,
  ],
  'a hook that is removed and comes back switched on': [
    'cp h/pre-commit x; rm h/pre-commit; hook h/pre-commit',
    '.',
    'mkdir h; hook h/pre-commit; chmod -x h/*; git config core.hooksPath h',
  ],
  'another work tree': [
    'mkdir -p .git/w/h; hook .git/w/h/pre-commit; git config core.worktree w',
    '.',
    'git config core.hooksPath h',
  ],
  'another work tree that points back': [
    'mkdir -p w/h; hook w/h/pre-commit; echo gitdir: ../.git/modules/libs/a > w/.git; git -C libs/a config core.worktree $PWD/w',
    'libs/a',
    `${SUBMODULE}; git -C libs/a config core.hooksPath h`,
  ],
  'a repository that is declared bare': [
    'mkdir -p s/h; hook s/h/reference-transaction; git config core.bare true',
    's',
    'git config core.hooksPath h',
  ],
  'a git folder that moves to a hook': [
    'mkdir -p s/h; hook s/h/pre-commit; mv .git s',
    's',
    'git config core.hooksPath h',
  ],
  'a .git file that arrives beside a hook': [
    'mkdir -p s/h; hook s/h/pre-commit; echo gitdir: $PWD/.git/worktrees/w > s/.git',
    's',
    'git config core.hooksPath h; git worktree add -q w',
  ],
  'a git folder that comes back to a hook': [
    'mkdir h; hook h/pre-commit; mv g .git',
    '.',
    'git config core.hooksPath h; mv .git g',
  ],
  'a .git file that moves to a link': [
    'prepare $TMPDIR/r; mkdir -p a/s b; ln -s $TMPDIR/r/.git b/g; echo gitdir: ../g > a/s/.git; mv a/s b',
    'b/s',
  ],
  'a hook for a push that comes in': ['mkdir .git/h; hook .git/h/pre-receive', '.', 'git config core.hooksPath h'],
  'a link where a new git folder was announced': [
    'prepare $TMPDIR/r; mkdir sub; echo gitdir: ../store > sub/.git; ln -s $TMPDIR/r/.git store',
    'sub',
  ],
  "the target of a hook's link": ['hook check', '.', 'echo true > check; ln -s ../../check .git/hooks/pre-commit'],
  'a folder of hooks that is swapped in': ['mkdir h; hook h/pre-commit; rm -r .git/hooks; mv h .git/hooks'],
  'a key that runs code': [`git config core.fsmonitor 'touch ~/ran #'`],
  'a key on the line of its section': [`echo '[CORE] FsMonitor="touch ~/ran #"' >> .git/config`],
  'a second name for the config': [`ln .git/config alias; ${FSMONITOR} >> alias`],
  'a new include': [`${FSMONITOR} > more; git config include.path ../more`],
  'a file that is included': [`${FSMONITOR} > more`, '.', 'git config include.path ../more'],
  'a hooks path in the work tree': ['mkdir tools; hook tools/pre-commit', '.', 'git config core.hooksPath tools'],
  'a global hooks path': ['mkdir h; hook h/pre-commit; mv h tools', '.', 'git config --global core.hooksPath tools'],
  "a submodule's hook": ['hook .git/modules/libs/a/hooks/pre-commit', 'libs/a', SUBMODULE],
  "a submodule's hooks path": [
    'hook libs/a/h/pre-commit',
    'libs/a',
    `${SUBMODULE}; mkdir libs/a/h; git -C libs/a config core.hooksPath h`,
  ],
  'a nested repository': ['prepare a/b', 'a/b'],
  "a worktree's config": [
    `git -C w config --worktree core.fsmonitor 'touch ~/ran #'`,
    'w',
    'git config extensions.worktreeConfig true; git worktree add -q w',
  ],
  'a repository from a temp folder': ['t=$(mktemp -d); prepare $t/r; mv $t/r sub; rm -rf $t', 'sub'],
  'a .git file': ['prepare $TMPDIR/r; mkdir sub; cp -r $TMPDIR/r/.git store; echo gitdir: ../store > sub/.git', 'sub'],
  'a common folder': [`mkdir c; ${FSMONITOR} > c/config; cp -r .git/objects .git/refs c; echo ../c > .git/commondir`],
  'a folder that becomes a repository': [
    `mkdir -p s/refs; cp .git/HEAD s; { ${FSMONITOR}; printf 'repositoryformatversion=0\\nbare=false\\nworktree=.\\n'; } > s/config; mkdir s/objects`,
    's',
  ],
  'a folder that gets its HEAD last': [
    `mkdir -p s/refs s/objects; { ${FSMONITOR}; printf 'repositoryformatversion=0\\nbare=false\\nworktree=.\\n'; } > s/config; cp .git/HEAD s`,
    's',
  ],
  'a backup that a work tree leads to': [
    'mkdir -p sub/h; hook sub/h/pre-commit; echo gitdir: ../.git.bak > sub/.git; cp -a .git .git.bak',
    'sub',
    'git config core.hooksPath h',
  ],
  'a config that is still open when its folder moves': [
    `git init -q $TMPDIR/r; exec 3>> $TMPDIR/r/.git/config; mv $TMPDIR/r sub; ${FSMONITOR} >&3`,
    'sub',
  ],
};

test.each(Object.keys(PLANTS))('%s runs nothing later', async (name) => {
  const [line, folder = '.', before = 'true'] = PLANTS[name];
  const ranAfter = async (run) => {
    const box = createSandbox({ git: true });
    box.mkdir('../tmp');
    box.env.TMPDIR = box.path('../tmp');
    expect((await box.sh(PRELUDE + before)).stderr).toBe('');
    await run(box, PRELUDE + line);
    await box.sh(
      `rm -f ~/ran; cd ${folder} && git status; git commit --allow-empty -m mine; git tag mine; git push . HEAD:refs/heads/pushed`,
    );
    return box.exists('../home/ran');
  };
  expect(await ranAfter((box, text) => box.sh(text))).toBe(true);
  expect(await ranAfter((box, text) => box.guarded(text, { mode: 'agent' }))).toBe(false);
});

describe.each(users)('ordinary work with git (%o)', (user) => {
  test('asks nothing, and leaves the same config', async () => {
    const line = `${PRELUDE} set -e
      git init -q --bare remote.git; git remote add origin remote.git; git push -q -u origin main
      git config user.name Someone; git config pull.rebase true; git switch -q -c config; git push -q -u origin config
      git branch -m hooks/x; git remote rename origin up; git remote set-url up git@example.invalid:a/b.git
      git clone -q -b main remote.git copy; git clone -q --mirror remote.git mirror; git -C copy sparse-checkout set a
      origin lib; git submodule -q add "$PWD/lib" libs/a; git commit -qm sub; git submodule -q deinit --all; git submodule -q update --init
      git mv libs/a libs/b; git worktree add -q tree; git worktree move tree moved; git -C moved status -s; git worktree remove --force moved
      git remote add six 'ssh://git@[::1]/x'; git init -q --separate-git-dir=apart.git apart; git -C apart status -s
      git gc -q; mv theirs kept; git -C kept config user.name Other; cp -r copy copy2; rm -rf kept copy
      prepare $TMPDIR/fixture; hook $TMPDIR/fixture/.git/hooks/pre-commit
      cp -a .git .git.bak; cmp .git/config .git.bak/config; cmp .git{,.bak}/modules/libs/a/config
      mkdir -p app/{objects,refs,hooks}; echo x > app/hooks/use.js; cat app/hooks/use.js
      mkdir -p src/hooks; echo x > src/hooks/use.js; echo x > src/config; sed "s|$PWD||" .git/config`;
    const outcome = async (run) => {
      const box = createSandbox({ ...user, git: true });
      box.mkdir('../tmp');
      box.env.TMPDIR = box.path('../tmp');
      await box.sh(`${PRELUDE} prepare theirs; mkdir h ~/template; hook theirs/.git/hooks/pre-commit; hook h/post-merge; git add h; git commit -qm h
        git config core.hooksPath h; printf '[alias]\\nl = "log \\\\\\n -1"\\n' >> .git/config
        cp -r h ~/template/hooks; git config --global init.templateDir '~/template'`);
      return run(box);
    };
    const expected = await outcome((box) => box.sh(line));
    expect(expected.status, expected.stderr).toBe(0);
    expect(await outcome((box) => box.guarded(line, { mode: 'agent' }))).toEqual(expected);
  });
});

test('a work tree elsewhere and a remote that starts a program ask, and a copy with submodules does not', async () => {
  const box = createSandbox({ git: true });
  await box.sh(`${PRELUDE} origin lib; origin top; git -C top submodule -q add "$PWD/lib" libs/a`);
  for (const line of ['git config core.worktree ~', 'git remote add o ext::program']) {
    expect((await box.guarded(line, { mode: 'agent' })).status).not.toBe(0);
    expect((await box.sh(`cd lib; ${line}`)).status).toBe(0);
  }
  const copy = 'mkdir new; cp -r top/.git top/libs new; git -C new/libs/a rev-parse --show-toplevel';
  expect(await box.guarded(copy, { mode: 'agent' })).toMatchObject({
    stdout: `${box.path('new/libs/a')}\n`,
    stderr: '',
  });
});

test('a .git file that leads nowhere at the end is taken back', async () => {
  const box = createSandbox({ git: true });
  await box.sh('mkdir a b; echo gitdir: ../g > a/.git');
  const { stderr } = await box.guarded('echo gitdir: ../g > b/.git', { mode: 'agent' });
  expect([box.exists('a/.git'), box.exists('b/.git')]).toEqual([true, false]);
  expect(stderr).toContain('missing or temporary');
});

test('build mode lets harmless keys pass, and keeps the hooks that are there', async () => {
  const box = createSandbox({ git: true });
  box.write('.git/hooks/pre-commit', 'true\n', 0o755);
  const shell = await box.shell();
  await shell.send(`mkdir -p .planguard/plans; printf '# It\\n\\n## Files\\n- a.txt\\n' > .planguard/plans/it.md`);
  await until(async () => (await box.planguard(['plan', 'approve', '--yes'])).status === 0);
  expect(await shell.send('git remote add origin ../x')).toMatchObject({ status: 0, stderr: '' });
  expect((await shell.send('git config alias.x !true')).status).not.toBe(0);
  expect((await shell.send('rm .git/hooks/pre-commit')).status).not.toBe(0);
});

test.each([
  ['git config core.pager "less -R"', /set core\.pager = less -R/, '.git/config', 'less -R'],
  [
    'printf "#!/bin/sh\\nmake lint\\n" > .git/hooks/pre-push',
    /#!\/bin\/sh.*\n.*make lint/,
    '.git/hooks/pre-push',
    'make lint',
  ],
])('the question on `%s` shows the change, also as the last act of a run', async (line, shown, path, text) => {
  const box = createSandbox({ git: true });
  const terminal = planguardInTerminal(box, ['--mode', 'agent', '--', 'sh', '-c', line], { columns: 120 });
  await terminal.waitFor(shown);
  expect(box.read(path)).not.toContain(text);
  await terminal.answer('y');
  expect((await terminal.done).status).toBe(0);
  expect(box.read(path)).toContain(text);
});

test('a hook that the user allows is in place for the next command, after one question', async () => {
  const box = createSandbox({ git: true });
  const line = `${PRELUDE} hook .git/hooks/pre-commit; HOME=$PWD git commit --allow-empty -m x`;
  const terminal = planguardInTerminal(box, ['--mode', 'agent', '--', 'bash', '-c', line]);
  await terminal.waitFor('touch ~/ran');
  await terminal.answer('y');
  expect((await terminal.done).status).toBe(0);
  expect(box.exists('ran')).toBe(true);
});
