import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createSandbox, planguardBin } from '../support/sandbox.js';
import { KEYS, planguardInTerminal } from '../support/terminal.js';

test('diff works inside a run, and only names a hidden file', async () => {
  const box = createSandbox({ files: { 'a.txt': 'a\n', '.env': 'KEY=old-secret\n' } });
  box.rules('[[deny]]\nread = ".env"');
  await box.guarded('true');
  const shell = await box.shell({ mode: 'agent' });
  const diff = (words = '') => shell.send(`${planguardBin} diff ${words} </dev/null`);
  await shell.send('echo b > a.txt; echo KEY=new-secret > .env; printf "\\0\\377" > binary');
  await box.planguard(['mode', 'plan']);
  const inside = await diff();
  expect([inside.status, inside.stdout]).toEqual([0, (await box.planguard(['diff'])).stdout]);
  expect(inside.stdout).toContain('-a\n+b\n');
  expect(inside.stderr).toBe('planguard: .env has changed. It is hidden, so its content is not shown.\n');
  expect(JSON.stringify([inside, await diff('start --ignored')])).not.toContain('secret');
  expect((await diff('--stat --run 1')).stdout).toContain('2 files changed');
  expect((await diff('--run 2')).stderr).toContain('only that run');
  expect(await diff('-- --ignored')).toMatchObject({ status: 125, stdout: '' });
});

test('the panel shows the diff and applies the proposal, on a narrow screen', async () => {
  const box = createSandbox({ files: { 'a.txt': 'a\n' }, git: true });
  const work = `printf 'b\\e[2J\\n' > a.txt; git commit -qam b; ${planguardBin} apply --yes; echo ready; read`;
  const term = planguardInTerminal(box, ['--propose', '--', 'bash', '-c', work], { columns: 40 });
  const press = async (key) => {
    term.type(KEYS.panel);
    await term.waitFor('Esc close');
    expect(term.text()).toMatch(/1 ask +2 plan +5 agent/);
    term.type(key);
  };
  await term.waitFor('ready');
  await press('d');
  await term.waitFor(/a\.txt \|.*-a\n \+b\S+\[2J/s);
  term.type('q');
  await term.waitFor((text) => !text.includes('Diff'));
  await press('y');
  await term.waitFor(/change +a\.txt/);
  expect(box.read('a.txt')).toBe('a\n');
  await term.answer('y');
  await term.waitFor('keep the commits');
  await term.answer('y');
  await term.waitFor('Applied 1 change');
  expect(box.read('a.txt')).toBe('b\x1b[2J\n');
  expect((await box.sh('git log -1 --format=%s --branches=planguard')).stdout).toBe('b\n');
});

test('a new worktree gets copies of the ignored files that the project needs', async () => {
  const ignored = ['.env', 'node_modules/x/a.js', 'app/node_modules/y/a.js', 'certs/ca.pem', '.venv/pyvenv.cfg'];
  const leftOut = ['dist/a.js', 'debug.log', 'certs/key.pem', 'data/large', 'clone/.git/HEAD'];
  const files = { '.gitignore': '.env\nnode_modules\ndist\n*.log\ncerts\ndata\nclone\n', 'app/a.js': '' };
  const box = createSandbox({ files, git: true });
  for (const path of [...ignored, ...leftOut, 'untracked']) box.write(path, 'original\n');
  box.write('.venv/.gitignore', '*\n');
  box.write('.venv/bin/tool', `#!/bin/sh\necho ${box.workspace}/.venv\n`, 0o755);
  symlinkSync(box.path('app'), box.path('node_modules/app'));
  await box.sh('truncate -s 51M data/large');
  box.rules(`[[deny]]\nread = "${box.path('certs/key.pem')}"`);
  const before = box.snapshot({ skip: (name) => name === '.git' || name === 'data' });
  const options = {
    mode: 'agent',
    flags: ['--worktree', 'try'],
    env: { PATH: `${box.path('.venv/bin')}:${box.env.PATH}` },
  };

  const edits = `for file in ${ignored.join(' ')} node_modules/app/a.js; do test -f $file && echo new >> $file; done`;
  const { stdout, stderr } = await box.guarded(`git status --porcelain; pwd; tool; ${edits}`, options);
  const [tree, venv] = stdout.trim().split('\n');
  expect(venv, stderr).toBe(`${tree}/.venv`);
  expect(stderr).toContain('too large to copy to the worktree: data\n');
  for (const path of ignored) expect(box.read(`${tree}/${path}`)).toBe('original\nnew\n');
  expect([...leftOut, 'untracked'].filter((path) => box.exists(`${tree}/${path}`))).toEqual([]);
  expect(box.snapshot({ skip: (name) => name === '.git' || name === 'data' })).toEqual(before);
  expect((await box.guarded('cat .env', options)).stdout).toBe('original\nnew\n');
});

test('--run takes a number from the list, a part of an id, or the agent', async () => {
  const box = createSandbox();
  for (const agent of ['sh', 'bash']) await box.planguard(['--', agent, '-c', 'true']);
  const idOf = async (name) => JSON.parse((await box.planguard(['status', '--json', '--run', name])).stdout).run;
  const first = await idOf('sh');
  expect([await idOf('2'), await idOf(first.slice(2))]).toEqual([first, first]);
  expect((await box.planguard(['log', '--runs'])).stdout).toMatch(new RegExp(`^ *2 +${first}`, 'm'));
});
