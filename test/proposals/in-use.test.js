import { closeSync, openSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { propose, succeed } from '../checkpoints/support.js';
import { createSandbox } from '../support/sandbox.js';
import { planguardInTerminal } from '../support/terminal.js';

/** Holds a file for writing, as an app does, until the returned function is called. */
function hold(box, path) {
  const held = [openSync(box.path(path), 'a')];
  const release = () => held.splice(0).forEach(closeSync);
  onTestFinished(release);
  return release;
}

test('apply replaces nothing that is open for writing, nor the database or journal of such a file', async () => {
  const box = createSandbox({ files: { log: '', gone: '', 'a.db': '', 'a.db-wal': '', 'b.db': '', 'b.db-shm': '' } });
  await propose(box, 'echo new | tee log b.db free; rm gone a.db-wal');
  const before = box.snapshot();
  const releases = ['log', 'gone', 'a.db', 'b.db-shm'].map((path) => hold(box, path));
  const { status, stderr } = await box.planguard(['apply', '--yes']);
  const named = [...stderr.matchAll(/conflict +(\S+)/g)].map(([, path]) => path).sort();
  expect([status, named, box.snapshot()]).toEqual([1, ['a.db', 'b.db-shm', 'gone', 'log'], before]);
  await succeed(box, 'apply', '--yes', 'free');
  for (const release of releases) release();
  await succeed(box, 'apply', '--yes');
  expect([box.read('log'), box.exists('gone')]).toEqual(['new\n', false]);
});

test('a file that is opened while apply waits for its answer stays', async () => {
  const box = createSandbox({ files: { log: 'old\n' } });
  await propose(box, 'echo new > log');
  const term = planguardInTerminal(box, ['apply']);
  await term.waitFor(/Apply this/);
  hold(box, 'log');
  term.type('y\r');
  await term.waitFor(/open for writing/);
  await term.done;
  expect(box.read('log')).toBe('old\n');
});

test('a database never meets a journal from the other side', async () => {
  const box = createSandbox({ files: { 'a.db': 'old', 'b.db': 'old', 'c.db': 'old' } });
  await propose(box, 'echo new | tee a.db b.db-wal c.db c.db-wal');
  await box.sh('echo rows | tee a.db-wal b.db');
  const before = box.snapshot();
  const { stderr } = await box.planguard(['apply', '--yes']);
  expect(stderr).toMatch(/conflict +a\.db .*your a\.db-wal.*\n.*conflict +b\.db-wal .*your b\.db/);
  expect(box.snapshot()).toEqual(before);
  await succeed(box, 'apply', '--yes', 'c.db');
  expect(box.read('c.db-wal')).toBe('new\n');
});
