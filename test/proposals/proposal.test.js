import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { outsideGit, propose, succeed } from '../checkpoints/support.js';
import { createSandbox, hasProgram, snapshot } from '../support/sandbox.js';
import { planguardInTerminal } from '../support/terminal.js';

const files = { 'a.txt': 'a\n', 'b.txt': 'b\n', 'src/c.js': 'c\n', '.gitignore': '.env\nnode_modules\n' };
const idOf = ({ stderr }) => /Proposal (\S+)/.exec(stderr)[1];
const copies = (box) => fs.readdirSync(join(box.home, '.local/share/planguard/proposals'));
const output = async (box, line) => (await box.sh(line)).stdout;

test('the agent works on a whole copy, and the workspace and its git folder are read-only', async () => {
  const box = createSandbox({ files, git: true });
  await box.sh(
    'echo key > .env; echo edit >> a.txt; mkfifo pipe; truncate -s 9M holes; echo x >> holes; ln b.txt twin',
  );
  await box.sh('for i in {1..40}; do mkdir -p many/$i; touch many/$i/{1..30}; done; chmod 555 many/1');
  const before = box.snapshot({ times: true });
  const line = `pwd; ! echo x > ${box.path('a.txt')}; ! touch ${box.path('.git/x')}; test ../b.txt -ef ../twin`;
  const { stdout, stderr } = await propose(box, line, { cwd: box.path('src') });
  const copy = join(stdout.trim(), '..');
  expect(stdout).toMatch(/proposals\/.*\/work\/src\n/);
  expect(stderr).toContain('planguard: refused');
  expect(box.snapshot({ times: true })).toEqual(before);
  expect(snapshot(copy)).toEqual(box.snapshot());
  const [copied, real] = [copy, box.workspace].map((root) => fs.statSync(join(root, 'holes'), { bigint: true }));
  expect([copied.mtimeNs, copied.blocks < 100]).toEqual([real.mtimeNs, true]);
  expect(await succeed(box, 'diff')).toBe('');
  await succeed(box, 'discard');
  expect(copies(box)).toEqual([]);
  expect((await box.planguard(['apply', '--yes'])).stderr).toContain('no proposal');
});

test('proposals run side by side without meeting', async () => {
  const box = createSandbox({ files });
  const first = await box.shell({ mode: 'agent', flags: ['--propose'] });
  const second = await box.shell({ mode: 'agent', flags: ['--propose'] });
  const other = (await second.send('echo two > b.txt; pwd')).stdout.trim();
  expect(await first.send(`echo one > a.txt; cat b.txt; echo x > ${other}/b.txt`)).toMatchObject({
    status: 1,
    stdout: 'b\n',
  });
  expect((await box.guarded(`echo x > ${other}/b.txt`, { mode: 'agent', cwd: box.home })).status).toBe(1);
  for (const shell of [first, second]) await succeed(box, 'apply', '--yes', '--run', idOf(await shell.finish()));
  expect([box.read('a.txt'), box.read('b.txt'), copies(box)]).toEqual(['one\n', 'two\n', []]);
});

describe('apply', () => {
  test('names what changed meanwhile and changes nothing, and can take the rest', async () => {
    const box = createSandbox({ files: { ...files, same: 's\n' } });
    await propose(
      box,
      'echo A > a.txt; rm b.txt; echo new > new; echo S > same; mkdir -p d/e; touch d/e/f d/g src/c.js',
    );
    await box.sh(
      'cp -p a.txt ../a; echo u > a.txt; touch -r ../a a.txt; echo u >> b.txt; echo mine > new; touch same; echo u > src/c.js',
    );
    const before = box.snapshot();
    const { status, stderr } = await box.planguard(['apply', '--yes']);
    expect([status, stderr.match(/(?<=conflict +)\S+/g)]).toEqual([1, ['a.txt', 'b.txt', 'new']]);
    expect(box.snapshot()).toEqual(before);
    expect(await succeed(box, 'diff')).toContain('-a\n+A\n');
    expect(await succeed(box, 'apply', '--yes', 'same', 'd/e')).toContain('still waiting');
    expect([box.read('same'), box.exists('d/e/f'), box.exists('d/g')]).toEqual(['S\n', true, false]);
    expect((await box.planguard(['apply', '--yes', 'typo'])).stderr).toContain('does not change typo');
  });

  test('works again and again during the run', async () => {
    const box = createSandbox({ files });
    const shell = await box.shell({ mode: 'agent', flags: ['--propose'] });
    for (const text of ['one', 'two', 'a']) {
      await shell.send(`echo ${text} > a.txt`);
      await succeed(box, 'apply', '--yes');
      expect(box.read('a.txt')).toBe(`${text}\n`);
    }
    expect((await box.planguard(['discard'])).stderr).toContain('End the run first');
  });

  test("brings the workspace's rules like any file, but no change to git's hooks and config", async () => {
    const box = createSandbox({ files, git: true });
    await box.sh('git init -q old');
    const before = box.snapshot();
    const line = `for g in . old new; do git init -q $g; git -C $g config core.pager x; echo x > $g/.git/hooks/pre-commit; done
      echo 'gitdir: ../new/.git' > src/.git; pwd`;
    const copy = (await propose(box, line)).stdout.trim();
    box.write(join(copy, '.planguard/rules.toml'), 'version = 1\n');
    expect(await succeed(box, 'apply', '--yes')).toMatch(/left out +new\/\.git\/config/);
    expect(box.snapshot({ skip: (name) => name === 'new' || name === '.planguard' })).toEqual(before);
    const paths = ['.planguard/rules.toml', 'new/.git/config', 'new/.git/hooks/pre-commit', 'new/.git/HEAD'];
    expect(paths.map(box.exists)).toEqual([true, false, false, true]);
  });

  test('keeps the output of a folder that both sides rebuilt', async () => {
    const box = createSandbox({ files: { ...files, 'node_modules/lock': '1' } });
    await propose(box, 'echo 2 > node_modules/lock; touch node_modules/more; echo A > a.txt');
    box.write('node_modules/lock', '3');
    expect(await succeed(box, 'apply', '--yes')).toMatch(/left out +node_modules\//);
    expect([box.read('a.txt'), box.read('node_modules/lock'), box.exists('node_modules/more')]).toEqual([
      'A\n',
      '3',
      false,
    ]);
  });

  test('asks on a terminal, and offers the commits as a branch', async () => {
    const box = createSandbox({ files, git: true });
    const id = idOf(await propose(box, 'echo A > a.txt; git commit -qam proposed; echo B > b.txt; git stash -q'));
    const term = planguardInTerminal(box, ['apply']);
    await term.waitFor(/change +a\.txt\n.*Apply this/);
    term.type('y\r');
    await term.waitFor('Keep them as');
    term.type('\r');
    expect((await term.done).status, term.text()).toBe(0);
    const shown = await output(
      box,
      `git log -1 --format=%s main; git log -1 --format=%s planguard/${id}; git show planguard/${id}-stash:b.txt`,
    );
    expect([shown, box.read('a.txt')]).toEqual(['start\nproposed\nB\n', 'A\n']);
  });
});

test('links and installed paths lead to the copy, and back after apply', async () => {
  const box = createSandbox({ files: { ...files, '../shared': 'shared\n' } });
  box.write('.venv/bin/tool', `#!/bin/sh\ncat ${box.path('a.txt')}\n`, 0o755);
  await box.sh('ln -s $PWD/a.txt absolute; ln -s ../shared escaping; ln -s ../work/a.txt round');
  const line = 'echo A > a.txt; cat absolute round escaping; tool; ln -s $PWD/b.txt new; cp .venv/bin/{tool,other}';
  const env = { PATH: `${box.path('.venv/bin')}:${box.env.PATH}` };
  expect((await propose(box, line, { env })).stdout).toBe('A\nA\nshared\nA\n');
  expect(await succeed(box, 'apply', '--yes')).toContain('Applied 3 changes');
  expect([fs.readlinkSync(box.path('new')), box.read('.venv/bin/other')]).toEqual([
    box.path('b.txt'),
    box.read('.venv/bin/tool'),
  ]);
});

test.skipIf(!hasProgram('python3')).each(['.venv', '../venv'])(
  'an editable install in %s runs the copy',
  async (venv) => {
    const box = createSandbox({ files: { 'src/demo.py': 'print("real")\n' } });
    await box.sh(
      `python3 -m venv --without-pip ${venv}; cd ${venv}/lib/*/site-packages; echo ${box.path('src')} > __editable__.demo.pth`,
    );
    const env = { VIRTUAL_ENV: box.path(venv), PATH: `${box.path(venv)}/bin:${box.env.PATH}` };
    expect((await box.sh('python3 -Bc "import demo"', { env })).stdout).toBe('real\n');
    expect((await propose(box, 'sed -i s/real/copy/ src/demo.py; python3 -Bc "import demo"', { env })).stdout).toBe(
      'copy\n',
    );
  },
);

test('a proposal on a linked worktree commits in a repository of its own', async () => {
  const box = createSandbox({ files, git: true });
  await box.sh('git worktree add -q ../linked');
  const [before, cwd] = [box.snapshot(), box.path('../linked')];
  const result = await propose(box, 'git status -sb; echo A > a.txt; git commit -qam proposed', { cwd });
  expect([result.stdout, box.snapshot()]).toEqual(['## linked\n', before]);
  await succeed(box, 'apply', '--yes', '--run', idOf(result));
  expect(await output(box, `cat ../linked/a.txt; git log -1 --format=%s planguard/${idOf(result)}`)).toBe(
    'A\nproposed\n',
  );
});

test('--worktree guards the agent in a worktree, in any mode', async () => {
  const box = createSandbox({ files, git: true });
  box.write('.git/hooks/post-checkout', `#!/bin/sh\ntouch ${box.home}/escaped\nexit 0\n`, 0o755);
  const [before, flags] = [box.snapshot(outsideGit), ['--worktree', 'try/it']];
  expect(await box.guarded('git branch --show-current; echo x > a.txt', { flags })).toMatchObject({
    status: 1,
    stdout: 'try/it\n',
  });
  const made = await box.guarded('echo A > a.txt && git commit -qam work && pwd', { mode: 'agent', flags });
  expect(await output(box, 'git show try/it:a.txt')).toBe('A\n');
  expect([box.snapshot(outsideGit), box.exists('../home/escaped')]).toEqual([before, false]);
  await succeed(box, 'rewind', '--yes');
  expect(box.read(join(made.stdout.trim(), 'a.txt'))).toBe('a\n');
  fs.rmSync(made.stdout.trim(), { recursive: true });
  expect((await box.guarded('cat a.txt', { flags })).stdout).toBe('A\n');
  await box.sh('git checkout -q main');
  expect(box.exists('../home/escaped')).toBe(true);
  expect((await box.guarded('true', { flags: ['--worktree', 'main'] })).stderr).toMatch(/already (checked out|used)/);
});

test.skipIf(!fs.existsSync('/dev/shm'))('the copy may lie on another filesystem', async () => {
  const box = createSandbox({ files });
  const data = fs.mkdtempSync('/dev/shm/pg-');
  onTestFinished(() => fs.rmSync(data, { recursive: true }));
  box.own(data);
  await box.sh('seq 400000 > large; echo start > holes; truncate -s 3M holes; echo end >> holes');
  const copy = (await propose(box, 'pwd', { env: { XDG_DATA_HOME: data } })).stdout.trim();
  expect([copy.startsWith(data), snapshot(copy)]).toEqual([true, box.snapshot()]);
});

test('a copy that ends just as its threads start is whole', async () => {
  const box = createSandbox();
  for (let round = 0; round < 8; round++) {
    await box.sh(`mkdir -p ${round}/{1..8}; touch ${round}/{1..8}/{1..60}`);
    const copy = (await propose(box, 'pwd')).stdout.trim();
    expect(snapshot(copy)).toEqual(box.snapshot());
  }
});

test.each([2, 4])('git reads only the changed files of a copy, with an index of version %i', async (version) => {
  const box = createSandbox({ files: { ...files, 'é.txt': 'e\n', 'same.txt': 's\n' }, git: true });
  await box.sh(`touch -d '1 hour ago' *.txt src/* .gitignore; git update-index --index-version ${version} --refresh`);
  // Only its ctime tells that this file has changed, and git goes by whole seconds.
  await box.sh('sleep 1; echo A > new; touch -r a.txt new; cat new > a.txt; touch -r new a.txt; rm new');
  // This lists what git would have to read.
  const line = 'git diff-files --name-only; git status --short';
  expect((await box.sh(`cp -a . ../plain; cd ../plain; ${line}`)).stdout).toContain('same.txt');
  expect((await box.guarded(line, { flags: ['--propose'] })).stdout).toBe('a.txt\n M a.txt\n');
  const edit = 'echo B > new; touch -r b.txt new; mv new b.txt; git status --short';
  expect((await propose(box, edit)).stdout).toBe(' M a.txt\n M b.txt\n');
});

test('so it does in a submodule, a nested repository and a linked worktree, which is no change', async () => {
  const box = createSandbox({ files, git: true });
  const settle = (folder) => `(cd ${folder}; touch -d '1 hour ago' *.txt src/* .gitignore; git update-index --refresh)`;
  await box.sh(`git clone -q . nested; git -c protocol.file.allow=always submodule -q add $PWD module
    git worktree add -q ../linked; ${['nested', 'module', '../linked'].map(settle).join('; ')}`);
  const line = 'git -C nested diff-files --name-only; git -C module diff-files --name-only';
  expect((await box.sh(`cp -a . ../plain; cd ../plain; ${line}`)).stdout.match(/a\.txt/g)).toHaveLength(2);
  expect(await propose(box, line)).toMatchObject({ status: 0, stdout: '' });
  expect(await succeed(box, 'diff')).toBe('');
  await succeed(box, 'discard');
  expect(await succeed(box, 'kept')).not.toContain('index');
  const linked = await propose(box, 'git diff-files --name-only', { cwd: box.path('../linked') });
  expect(linked).toMatchObject({ status: 0, stdout: '' });
});

test('a link that leads elsewhere in the copy stays out of its commits, unless someone changed it', async () => {
  const box = createSandbox({ files, git: true });
  await box.sh(`ln -s $PWD/a.txt whole; ln -s ../home out; ln -s a.txt near; ln -s a.txt mine; ln -s $PWD/a.txt its
    git add -A; git commit -qm links; ln -sf b.txt mine`);
  const line = `readlink whole >&2; git diff-files --name-only whole out near mine; ln -sf b.txt its; git add -A; git commit -qm run
    git show --name-only --format=`;
  const { stdout, stderr } = await propose(box, line);
  expect(stderr).toMatch(/proposals\/.*\/a\.txt\n/);
  expect(stdout).toBe('mine\nits\nmine\n');
});
