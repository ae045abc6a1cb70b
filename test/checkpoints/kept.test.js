// Nothing that a rewind takes away is lost.
import * as fs from 'node:fs';
import { expect, test } from 'vitest';
import { createSandbox, until } from '../support/sandbox.js';
import { planguardInTerminal } from '../support/terminal.js';
import { change, rewind, succeed } from './support.js';

test('what a rewind replaces is moved into the store, and is listed, copied out and dropped', async () => {
  const box = createSandbox({ files: { edited: 'old\n' } });
  await change(box, 'echo run > edited; mkdir d; yes | head -c 2M > d/large; ln -s edited link');
  const { ino } = fs.statSync(box.path('d/large'));
  await rewind(box);
  const holders = async () => (await box.sh(`find ~/.local/state -inum ${ino}`)).stdout;
  expect(await holders()).not.toBe('');
  await change(box, 'true');
  expect(await succeed(box, 'kept')).toMatch(/^ +1 .* replaced by rewind: d\/large, edited, link\n/);
  await succeed(box, 'kept', '1', '--to', '../out');
  expect([box.read('../out/link'), box.read('../out/d/large')]).toEqual(['run\n', 'y\n'.repeat(1 << 20)]);
  expect([(await box.planguard(['kept', '1', 'edited', '--to', '.'])).status, box.read('edited')]).toEqual([
    1,
    'old\n',
  ]);
  await succeed(box, 'kept', '1', 'd', '--drop', '--yes');
  expect([await holders(), await succeed(box, 'kept', '1')]).toEqual(['', 'edited\nlink\n']);
});

test("the user's edit that the run wrote over is kept", async () => {
  const box = createSandbox({ files: { notes: 'old\n' } });
  const shell = await box.shell({ mode: 'agent' });
  await shell.send('echo run > notes');
  await succeed(box, 'diff');
  box.write('notes', 'mine\n');
  await shell.send('echo again > notes');
  await succeed(box, 'kept', '1', '--to', '../out');
  expect(box.read('../out/notes')).toBe('mine\n');
});

test("a file that was moved in from outside stays, but not the run's own temp file", async () => {
  const box = createSandbox({ files: { '../in/one': '1', '../in/tree/two': '22', '../in/three': '333' } });
  // The last is how a file moves between filesystems.
  const line = `mv ../in/one ../in/tree .; echo more >> one; mv tree renamed; echo x > ../in/temp; mv ../in/temp .
    python3 -c 'import os, shutil; shutil.copy2("../in/three", "."); os.remove("../in/three")'`;
  await moveIn(box, line);
  expect(await rewind(box)).toMatch(/keep +one +\(moved here from/);
  expect(Object.keys(box.snapshot())).toEqual(['one', 'renamed', 'renamed/two', 'three']);
});

/** A run that may take files from `../in`. */
async function moveIn(box, line) {
  box.write('../rules.toml', `version = 1\n[[allow]]\nwrite = ["${box.folder}/in/**"]\n`);
  const { status, stderr } = await box.guarded(line, { mode: 'agent', flags: ['--rules', '../rules.toml'] });
  expect(status, stderr).toBe(0);
}

test('a file that was moved in is kept as it came, once the run changes or removes it', async () => {
  const files = { edited: '1', 'tree/small': '22', 'tree/large': 'x'.repeat(2 << 20), copied: '333', first: '4444' };
  const outside = Object.entries({ ...files, second: '55555' }).map(([name, text]) => [`../in/${name}`, text]);
  const box = createSandbox({ files: Object.fromEntries(outside) });
  await moveIn(
    box,
    `mv ../in/edited ../in/tree ../in/first . && mv edited b && echo run > b && rm -r tree && touch new && mv ../in/second first &&
    python3 -c 'import os, shutil; shutil.copy2("../in/copied", "."); os.remove("../in/copied")' && rm copied`,
  );
  expect(await rewind(box)).toMatch(/keep +b +\(moved here from .*, then changed; see `planguard kept`/);
  await succeed(box, 'kept', '1', '--to', '../out');
  expect(Object.keys(files).map((name) => box.read(`../out/${name}`))).toEqual(Object.values(files));
  expect([box.read('first'), box.exists('new')]).toEqual(['55555', false]);
});

test('what a file from outside replaced returns, and that file is kept', async () => {
  const box = createSandbox({ files: { data: 'old', set: 'older', '../in/data': 'newer', '../in/set/a': 'newest' } });
  await moveIn(box, 'rm set; mv ../in/data ../in/set .');
  expect(await rewind(box)).toMatch(/restore +data +\(what was moved here from .* goes to `planguard kept`/);
  await succeed(box, 'kept', '1', '--to', '../out');
  expect(['data', 'set', '../out/data', '../out/set/a'].map(box.read)).toEqual(['old', 'older', 'newer', 'newest']);
});

test('a moved file stays if it is over the limit, or if its old place is taken', async () => {
  const box = createSandbox({ files: { 'data/big': 'x'.repeat(5 << 20), small: 'only copy' } });
  const args = ['--mode', 'agent', '--', 'sh', '-c', 'mv small moved; mv data sets'];
  const term = planguardInTerminal(box, args, { env: { PLANGUARD_CHECKPOINT_MIB: '4' } });
  await term.waitFor('no way back');
  await term.answer('y');
  await term.done;
  box.write('small', 'mine');
  await rewind(box);
  expect([box.read('sets/big').length, box.read('moved'), box.read('small')]).toEqual([5 << 20, 'only copy', 'mine']);
});

test("a file that was moved over another stays, if it can't return to its place in the workspace", async () => {
  const box = createSandbox({ files: { draft: 'my work', final: 'old' } });
  await change(box, 'mv draft final');
  box.write('draft', 'mine');
  expect(await rewind(box)).toMatch(/keep +final +\(moved here from draft/);
  expect(['draft', 'final'].map(box.read)).toEqual(['mine', 'my work']);
});

test("earlier plans and attributes return, and the run's own plans stay", async () => {
  const box = createSandbox({ files: { '.planguard/plans/mine.md': 'mine\n', edited: '', removed: '', tagged: '' } });
  const python = (code) => `python3 -c 'import os; ${code}' `;
  const tags = async () =>
    (await box.sh(python('print([os.listxattr(f) for f in ("edited", "removed", "tagged")])'))).stdout;
  await box.sh(python('[os.setxattr(f, "user.tag", b"1") for f in ("edited", "removed")]'));
  const tag = python('os.setxattr("tagged", "user.new", b"")');
  await change(box, `echo x > edited; rm removed .planguard/plans/*; echo new > .planguard/plans/new.md; ${tag}`);
  await rewind(box);
  expect(await tags()).toBe("[['user.tag'], ['user.tag'], []]\n");
  expect(fs.readdirSync(box.path('.planguard/plans'))).toEqual(['.gitignore', 'mine.md', 'new.md']);
});

test('hard links rewind as they were', async () => {
  const box = createSandbox({ files: { written: 'old', removed: 'old', parted: 'old', joined: 'old', other: 'old' } });
  await box.sh('ln written ../far; ln removed removed2; ln parted parted2');
  const shell = await box.shell({ mode: 'agent' });
  await shell.send('rm removed; cp parted copy; mv copy parted; ln -f other joined');
  await shell.finish();
  await rewind(box);
  const same = (a, b) => fs.statSync(box.path(a)).ino === fs.statSync(box.path(b)).ino;
  expect([same('removed', 'removed2'), same('parted', 'parted2'), same('joined', 'other')]).toEqual([
    true,
    true,
    false,
  ]);
  await change(box, 'echo new > written');
  expect(box.read('../far')).toBe('new\n');
  await rewind(box);
  expect([box.read('../far'), same('written', '../far')]).toEqual(['old', true]);
});

test('a hard link that was moved and then written to joins its other name again', async () => {
  const box = createSandbox({ files: { a: 'one', 'd/a': 'two' } });
  await box.sh('ln a y; ln d/a z');
  await change(box, 'mv a b; mv d e; echo run | tee -a b e/a');
  await rewind(box);
  const [a, y, inner, z] = ['a', 'y', 'd/a', 'z'].map((name) => fs.statSync(box.path(name)).ino);
  expect([a, inner, box.read('a'), box.read('z')]).toEqual([y, z, 'one', 'two']);
});

test.each(['true', 'rm a', 'rm b'])(
  'hard links that were removed and restored stay joined after `%s`',
  async (line) => {
    const box = createSandbox({ files: { a: 'one', other: 'old' } });
    await box.sh('ln a b');
    // As a rewind would, this makes them anew.
    await change(box, `cp -p a new; rm a b; mv new a; ln a b; echo run > other; ${line}`);
    await rewind(box);
    expect(fs.statSync(box.path('a')).ino).toBe(fs.statSync(box.path('b')).ino);
    expect(['a', 'other'].map(box.read)).toEqual(['one', 'old']);
  },
);

test('a file that is open for writing outside is a conflict, with its journal', async () => {
  const box = createSandbox({ files: { db: 'old', closed: 'old', code: 'old' } });
  const [db, closed] = ['db', 'closed'].map((name) => fs.openSync(box.path(name), 'r+'));
  const shell = await box.shell({ mode: 'agent' });
  await shell.send('echo run | tee code db-wal >> closed');
  await until(async () => (await box.planguard(['diff'])).stderr.includes('closed was edited outside'));
  fs.writeSync(closed, 'app');
  fs.closeSync(closed);
  expect(await rewind(box)).toMatch(/conflict +closed.*\n +conflict +db +\(open for writing outside.*\n +keep +db-wal/);
  fs.closeSync(db);
  expect(['closed', 'db-wal', 'code'].map(box.read)).toEqual(['apprun\n', 'run\n', 'old']);
});

test('a database stays with a journal that was written outside, but not for an empty or earlier one', async () => {
  const names = ['a.db', 'b.db', 'sub/c.db', 'empty', 'earlier'];
  const box = createSandbox({ files: Object.fromEntries([...names, 'earlier-wal'].map((name) => [name, 'old'])) });
  await change(box, `echo run | tee ${names.join(' ')} a.db-wal new.db; rm a.db-wal`);
  await box.sh('echo row | tee a.db-wal b.db-journal sub/c.db.wal new.db-wal; touch empty-wal');
  expect(await rewind(box)).toMatch(/conflict +a.db +\(a.db-wal was written outside/);
  expect(['new.db', ...names].map(box.read)).toEqual(['run\n', 'run\n', 'run\n', 'run\n', 'old', 'old']);
});

test('an edit is told apart while the run holds the file, and while it is busy with others', async () => {
  const box = createSandbox({ files: { held: '', swapped: '' } });
  const shell = await box.shell({ mode: 'agent' });
  await shell.send(
    'mkdir d; (for ((;;)); do : > d/$((i++ % 500)); done) & exec 3>>held 4>>swapped; echo run | tee new held swapped',
  );
  await box.sh('echo user >> held; sed -i s/run/user/ new swapped');
  await shell.send('kill %1; wait');
  await rewind(box);
  expect(['held', 'new', 'swapped'].map(box.read)).toEqual(['run\nuser\n', 'user\n', 'user\n']);
  expect(box.exists('d')).toBe(false);
});

test('an edit is told apart after the run has renamed or linked a file that it holds', async () => {
  const box = createSandbox({ files: { moved: '', linked: '', twin: '' } });
  await box.sh('ln twin other');
  const shell = await box.shell({ mode: 'agent' });
  await shell.send('exec 3>>moved 4>>linked 5>>twin; echo run | tee moved linked twin; mv moved far; ln linked second');
  await box.sh('echo user | tee -a far linked twin');
  await shell.send('exec 3>&- 4>&- 5>&-');
  await rewind(box);
  const names = ['far', 'linked', 'second', 'twin', 'other'];
  expect(names.map(box.read)).toEqual(names.map(() => 'run\nuser\n'));
});

test('a command that holds a file is named, and one that may cache it stops the rewind', async () => {
  const box = createSandbox({ files: { db: 'old', log: 'old', code: 'old' } });
  const shell = await box.shell({ mode: 'agent' });
  await shell.send(
    'echo run | tee db code; exec 3>log; sleep 99 4<>db & until [ $(< /proc/$!/comm) = sleep ]; do :; done',
  );
  const { status, stderr } = await box.planguard(['rewind', '--yes']);
  expect([status, stderr, box.read('code')]).toEqual([
    125,
    expect.stringMatching(/db is open in sleep.*Stop/),
    'run\n',
  ]);
  await shell.send('kill $!; wait');
  expect(await rewind(box)).toMatch(/in use +log/);
  await shell.send('echo later >&3');
  expect(['db', 'code', 'log'].map(box.read)).toEqual(['old', 'old', 'later\n']);
});
