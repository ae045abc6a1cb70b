import { once } from 'node:events';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createSandbox, until } from '../support/sandbox.js';
import { KEYS, planguardInTerminal } from '../support/terminal.js';
import { change, outsideGit, rewind, storeOf, succeed } from './support.js';

const files = { 'a.txt': 'one\r\ntwo', 'b.txt': 'bee\n', 'src/c.js': 'c\n' };

/** Until the broker has seen the state in which the run left the path. */
const settled = (box, path) =>
  until(() => {
    const lines = fs.readFileSync(join(storeOf(box), 'log.jsonl'), 'utf8').split('\n');
    return lines.findLast((line) => line.includes(`"path":"${path}"`))?.includes('"left"');
  });

describe('faults that other tools have', () => {
  test('sed -i and rm both return, byte for byte', async () => {
    const box = createSandbox({ files });
    const before = box.snapshot();
    await change(box, 'sed -i s/one/1/ a.txt; rm b.txt');
    expect(await rewind(box)).toMatch(/restore +a\.txt\n +restore +b\.txt\nRewound 2 paths/);
    expect(box.snapshot()).toEqual(before);
    expect((await box.log()).filter(({ kind }) => kind === 'rewind')).toHaveLength(1);
  });

  test("untracked output and the user's new files survive", async () => {
    const box = createSandbox({ files, git: true });
    box.write('out/result.csv', 'untracked\n');
    const shell = await box.shell({ mode: 'agent' });
    await shell.send('echo x > a.txt; mkdir made; echo x > made/theirs');
    for (const path of ['notes.md', 'made/mine']) box.write(path, 'mine\n');
    expect(await rewind(box)).toMatch(/keep +made\//);
    expect(['out/result.csv', 'notes.md', 'made/mine'].map(box.read)).toEqual(['untracked\n', 'mine\n', 'mine\n']);
    expect([box.read('a.txt'), box.exists('made/theirs')]).toEqual([files['a.txt'], false]);
  });

  test('a commit stays on its branch', async () => {
    const box = createSandbox({ files, git: true });
    const before = box.snapshot(outsideGit);
    const shell = await box.shell({ mode: 'agent' });
    await succeed(box, 'checkpoint');
    await shell.send('echo x > a.txt; git commit -qam work; git gc -q');
    const git = box.snapshot({ skip: (name) => !name.startsWith('.git') });
    await rewind(box);
    expect(box.snapshot()).toEqual({ ...before, ...git });
    expect((await box.sh('git log -1 --format=%s main')).stdout).toBe('work\n');
  });

  test('a checkpoint copies nothing that was not changed', async () => {
    const box = createSandbox({ files: { ...files, 'data.bin': '' } });
    fs.truncateSync(box.path('data.bin'), 5 * 2 ** 30);
    const shell = await box.shell({ mode: 'agent' });
    await succeed(box, 'checkpoint');
    await shell.send('head -c 9 data.bin > b.txt');
    await rewind(box);
    const sizes = fs.readdirSync(storeOf(box)).map((name) => fs.statSync(join(storeOf(box), name)).size);
    expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(10_000);
    expect(box.read('b.txt')).toBe('bee\n');
  });
});

describe("the user's edits", () => {
  test('are conflicts: after the run, during it, between two of its edits, and moved by it', async () => {
    const box = createSandbox({
      files: { after: '', during: '', between: '', moved: '', before: '', alone: '', saved: '' },
    });
    const mine = (path) => fs.appendFileSync(box.path(path), 'user\n');
    const shell = await box.shell({ mode: 'agent' });
    mine('before');
    await shell.send('echo run | tee -a *');
    for (const path of ['during', 'between', 'moved']) await settled(box, path).then(() => mine(path));
    await shell.send('echo run >> between; mv moved there');
    await shell.finish();
    mine('after');
    box.write('saved', 'run\n');
    const output = await rewind(box);
    expect([...output.matchAll(/conflict +(\w+) +\(/g)].map(([, path]) => path)).toEqual([
      'after',
      'between',
      'during',
      'moved',
      'there',
    ]);
    expect(['after', 'during', 'there', 'between'].map(box.read)).toEqual([
      ...Array(3).fill('run\nuser\n'),
      'run\nuser\nrun\n',
    ]);
    expect(['before', 'alone', 'saved'].map(box.read)).toEqual(['user\n', '', '']);
  });

  test("are conflicts even right after the run's own", async () => {
    const lines = { appended: 'echo run >> appended', replaced: 'sed -i s/old/run/ replaced', made: 'echo run > made' };
    const box = createSandbox({ files: { appended: 'old\n', replaced: 'old\n' } });
    const shell = await box.shell({ mode: 'agent' });
    for (const [path, line] of Object.entries(lines)) {
      // The exec waits for the broker to close its own descriptor.
      shell.stdin.write(`${line}; /bin/echo\n`);
      await once(shell.stdout, 'data');
      fs.appendFileSync(box.path(path), 'user\n');
    }
    await shell.send('exec 3>held; echo run >&3; /bin/true');
    fs.appendFileSync(box.path('held'), 'user\n');
    await shell.send('cat held; exec 3>&-');
    expect(await rewind(box)).toMatch(/Nothing to rewind.*left 4 conflicts alone/);
  });

  test('to a file that the run opened and did not change are no concern', async () => {
    const box = createSandbox({ files });
    await change(box, ': >> a.txt; touch src/c.js; rm b.txt');
    for (const path of ['a.txt', 'src/c.js']) box.write(path, 'mine');
    expect(await rewind(box)).not.toContain('conflict');
    expect(['a.txt', 'src/c.js', 'b.txt'].map(box.read)).toEqual(['mine', 'mine', 'bee\n']);
  });

  test('after a burst of new files are told apart too', async () => {
    const box = createSandbox();
    await change(box, 'mkdir d; cd d; touch {1..900}');
    box.write('d/900', 'mine');
    expect(await rewind(box)).toMatch(/conflict +d\/900/);
    expect(Object.keys(box.snapshot())).toEqual(['d', 'd/900']);
  });
});

test('a descriptor that is held across a checkpoint and a rewind', async () => {
  const box = createSandbox({ files: { small: '', large: 'x'.repeat(5 << 20) } });
  const shell = await box.shell({ mode: 'agent' });
  await shell.send('exec 3>>small 4>>large; echo one >&3; echo one >&4');
  await succeed(box, 'checkpoint', 'one');
  const atOne = box.snapshot();
  await shell.send('echo two >&3; echo two >&4');
  await rewind(box, 'one');
  expect(box.snapshot()).toEqual(atOne);
  await shell.send('echo three >&3; echo three >&4');
  expect([box.read('small'), box.read('large').slice(-11)]).toEqual(['one\nthree\n', 'xone\nthree\n']);
  await shell.send('echo again >> small');
  await rewind(box, 'start');
  expect([box.read('small'), box.read('large').length]).toEqual(['', 5 << 20]);
});

test('hard links and FIFOs return', async () => {
  const box = createSandbox({ files });
  await box.sh('ln a.txt src/twin; mkfifo pipe');
  const before = box.snapshot();
  await change(box, 'echo x >> a.txt; rm a.txt pipe');
  await rewind(box);
  expect(box.snapshot()).toEqual(before);
  expect(fs.statSync(box.path('a.txt')).ino).toBe(fs.statSync(box.path('src/twin')).ino);
});

test('ignored files return with their own time, whatever their folder is called', async () => {
  const ignored = { '.env': 'key\n', 'dist/a.js': 'a\n', 'node_modules/x/i.js': 'x\n', 'web/.venv/.gitignore': '*\n' };
  const box = createSandbox({
    files: { '.gitignore': '.env\ndist\nnode_modules/\n', 'target/page.md': 'p\n', ...ignored },
  });
  for (const path of ['dist/a.js', 'target/page.md']) fs.utimesSync(box.path(path), 1000, 1000);
  await change(box, 'rm -r .env dist target node_modules/x; touch web/.venv/new');
  await rewind(box);
  expect(['.env', 'dist/a.js', 'target/page.md'].map(box.read)).toEqual(['key\n', 'a\n', 'p\n']);
  expect([box.read('node_modules/x/i.js'), box.exists('web/.venv/new')]).toEqual(['x\n', false]);
  expect(['dist/a.js', 'target/page.md'].map((path) => fs.statSync(box.path(path)).mtimeMs === 1e6)).toEqual([
    true,
    false,
  ]);
});

test('a destroyed repository returns, a cloned one goes, and a nested one keeps its commits', async () => {
  const box = createSandbox({ files, git: true });
  await box.sh('git clone -q . nested');
  const skip = (name) => name === 'nested/.git';
  const before = box.snapshot({ skip });
  await change(
    box,
    'git clone -q --no-hardlinks . cloned; git -C nested commit -q --allow-empty -m inner; rm -rf .git',
  );
  await rewind(box);
  expect(box.snapshot({ skip })).toEqual(before);
  expect((await box.sh('git fsck && git -C nested log -1 --format=%s')).stdout).toBe('inner\n');
});

test('a link in place of a folder is never followed', async () => {
  const box = createSandbox({ files: { ...files, '../outside/c.js': 'outside\n' } });
  const before = box.snapshot();
  await change(box, 'echo x > src/c.js; echo x > src/new; rm -r src; ln -s ../outside src');
  await rewind(box);
  expect(box.snapshot()).toEqual(before);
  await change(box, 'rm src/c.js');
  await box.sh('rmdir src; ln -s ../outside src');
  expect(await rewind(box)).toMatch(/conflict +src\/c\.js/);
  expect([box.read('../outside/c.js'), fs.readdirSync(box.path('../outside'))]).toEqual(['outside\n', ['c.js']]);
});

test('with no terminal, a rewind lists its steps and waits for --yes; inside a run it is refused', async () => {
  const box = createSandbox({ files });
  const shell = await box.shell({ mode: 'agent' });
  await shell.send("rm b.txt; touch $'\\e[2Jx'");
  const { status, stdout, stderr } = await box.planguard(['rewind']);
  expect([status, stderr]).toEqual([125, expect.stringContaining('--yes')]);
  expect(stdout).toMatch(/remove +\\x1b\[2Jx\n +restore +b\.txt/);
  expect((await shell.send(`${shell.spawnargs[0]} rewind --yes`)).stderr).toContain('only the user');
  expect(box.exists('b.txt')).toBe(false);
  expect((await box.planguard(['rewind', 'nope'])).stderr).toContain('no checkpoint "nope"');
});

test('a store of a newer version is refused', async () => {
  const box = createSandbox({ files });
  await change(box, 'rm b.txt');
  const log = join(storeOf(box), 'log.jsonl');
  fs.writeFileSync(log, fs.readFileSync(log, 'utf8').replace('"v":3', '"v":4'));
  expect((await box.planguard(['rewind', '--yes'])).stderr).toContain('newer planguard');
});

test('files of each size about the limit of the pack return whole', async () => {
  const sizes = [0, 1, 65_535, 65_536, 65_537, 200_000];
  const box = createSandbox({
    files: Object.fromEntries(sizes.map((size) => [size, `${size}`.padEnd(size, '.').slice(0, size)])),
  });
  const before = box.snapshot();
  await change(box, 'rm *');
  await rewind(box);
  expect(box.snapshot()).toEqual(before);
});

describe('a file over the limit', () => {
  const options = { env: { PLANGUARD_CHECKPOINT_MIB: '4' } };
  const big = { big: 'x'.repeat(5 << 20) };

  test('is not changed when nobody can be asked', async () => {
    const box = createSandbox({ files: big });
    const { status, stderr } = await box.guarded(': > big', { mode: 'agent', ...options });
    expect([status, box.read('big').length]).toEqual([1, 5 << 20]);
    expect(stderr).toMatch(/planguard:.*5 MiB is over the limit of 4 MiB/);
    // A deletion is a move into the store, which has no limit.
    await change(box, 'rm big', options);
    await rewind(box);
    expect(box.read('big')).toBe(big.big);
  });

  test('is changed once the user agrees, and named by the rewind', async () => {
    const box = createSandbox({ files: big });
    const term = planguardInTerminal(box, ['--mode', 'agent', '--', 'truncate', '-s0', 'big'], options);
    await term.waitFor('no way back');
    expect(box.read('big')).toBe(big.big);
    await term.answer('y');
    expect([(await term.done).status, box.read('big')]).toEqual([0, '']);
    expect(await rewind(box)).toMatch(/not saved +big/);
  });
});

test('flips, prompts and the panel take checkpoints, and the panel rewinds', async () => {
  const box = createSandbox({ files });
  const term = planguardInTerminal(box, ['--', 'bash', '--norc']);
  await term.waitForMode('plan');
  term.type(KEYS.flip);
  await term.waitForMode('agent');
  term.type('echo first > a.txt\r');
  await until(() => box.read('a.txt') === 'first\n');
  term.type('rm b.txt\r');
  await until(() => !box.exists('b.txt'));
  const panel = async (label, key) => {
    term.type(KEYS.panel);
    await term.waitFor(label);
    term.type(key);
  };
  await panel(/take a checkpoint/i, 'c');
  await term.waitFor('Checkpoint taken');
  expect(await succeed(box, 'checkpoint', '--list')).toMatch(
    /start.*\n.*agent mode\n.*prompt "echo first > a.txt", then 1.*\n.*prompt "rm b.txt", then 1.*\n.*from the panel\n$/,
  );
  await panel(/rewind/i, 'w');
  await term.waitFor('which checkpoint');
  await term.answer('a');
  await term.waitFor(/restore +b\.txt/);
  await term.answer('y');
  await term.waitFor('Rewound 1 path');
  expect([box.read('a.txt'), box.read('b.txt')]).toEqual(['first\n', 'bee\n']);
});

test('a suspended run shows its diff, and says why it cannot rewind', async () => {
  const box = createSandbox({ files });
  const shell = await box.shell({ mode: 'agent' });
  await shell.send('rm b.txt');
  const runs = join(box.home, '.local/state/planguard/runs');
  const { pid } = JSON.parse(box.read(join(runs, fs.readdirSync(runs)[0], 'run.json')));
  process.kill(pid, 'SIGSTOP');
  await until(() => /\) T /.test(fs.readFileSync(`/proc/${pid}/stat`, 'latin1')));
  expect(await succeed(box, 'diff')).toContain('-bee');
  expect((await box.planguard(['rewind', '--yes'])).stderr).toContain('is suspended');
  process.kill(pid, 'SIGCONT');
  await rewind(box);
  expect(box.read('b.txt')).toBe('bee\n');
});

test('a checkpoint after a rewind has the number that the list gives it, inside the run too', async () => {
  const box = createSandbox();
  const shell = await box.shell({ mode: 'agent' });
  await shell.send('echo one > a');
  await succeed(box, 'rewind', '--yes');
  expect(await succeed(box, 'checkpoint', 'next')).toBe('Took checkpoint 4 (next).\n');
  const list = await succeed(box, 'checkpoint', '--list');
  expect(list).toMatch(/^ +4 .* next /m);
  expect((await shell.send(`${shell.spawnargs[0]} checkpoint --list`)).stdout).toBe(list);
});
