import { statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createSandbox, hasProgram, planguardBin, until, users } from '../support/sandbox.js';

const SEED = `pragma journal_mode = wal; create table t (n, pad);
  with recursive r(i) as (select 1 union all select i + 1 from r where i < 2000) insert into t select 1, zeroblob(200) from r;`;
const SUM = 'select sum(n) from t;';
/** Leaves what it writes in the WAL, as a crash would. */
const NO_CHECKPOINT = "-cmd '.dbconfig no_ckpt_on_close on'";

async function setUp(root = false) {
  const box = createSandbox({ root });
  expect((await box.sh(`sqlite3 app.data '${SEED}'`)).status).toBe(0);
  return box;
}

/** A sqlite3 that stays connected. `ask` returns what a line prints, errors too. */
function connect(box, prefix = []) {
  const child = box.start([...prefix, 'bash', '-c', 'sqlite3 app.data 2>&1']);
  child.ask = async (line) => {
    const from = child.out.length;
    child.stdin.write(`${line}\n.print done\n`);
    await until(
      () => child.out.includes('done\n', from),
      () => `${line}\n${child.out}${child.err}`,
    );
    return child.out.slice(from).replace('done\n', '').trim();
  };
  return child;
}

describe.skipIf(!hasProgram('sqlite3'))('a WAL database in plan mode', () => {
  describe.each(users)('as root: $root', ({ root }) => {
    test.each([
      ['closed cleanly', 'true', '2000'],
      ['with rows in its WAL', `sqlite3 ${NO_CHECKPOINT} app.data 'update t set n = 2'`, '4000'],
      ['with rows in its WAL and no index', `sqlite3 ${NO_CHECKPOINT} app.data 'update t set n = 2'; rm *-shm`, '4000'],
      ['with an index and no WAL', `sqlite3 ${NO_CHECKPOINT} app.data 'select 1 from t limit 1'; rm *-wal`, '2000'],
    ])('%s is read, and not changed', async (_, prepare, sum) => {
      const box = await setUp(root);
      await box.sh(prepare);
      const before = box.snapshot({ times: true });
      const reads = `sqlite3 app.data '${SUM}' && sqlite3 -readonly app.data '${SUM}'`;
      expect(await box.guarded(reads)).toMatchObject({ status: 0, stdout: `${sum}\n${sum}\n`, stderr: '' });
      expect((await box.guarded("sqlite3 app.data 'delete from t'")).stderr).toContain('readonly database');
      expect(await box.log('--all')).toContainEqual(
        expect.objectContaining({ decision: 'deny', path: box.path('app.data') }),
      );
      expect(box.snapshot({ times: true })).toEqual(before);
    });
  });

  test('shows each commit of a writer that was there first', async () => {
    const box = await setUp();
    const writer = connect(box);
    await writer.ask('update t set n = 2;');
    const reader = connect(box, [planguardBin, '--']);
    expect(await reader.ask(SUM)).toBe('4000');
    await writer.ask('update t set n = 3;');
    expect(await reader.ask(SUM)).toBe('6000');
  });

  test('a writer that starts meanwhile neither waits nor changes what an open transaction sees', async () => {
    const box = await setUp();
    const reader = connect(box, [planguardBin, '--']);
    expect(await reader.ask('pragma cache_size = 2; begin; select n from t limit 1;')).toBe('1');

    const writer = connect(box);
    expect(await writer.ask('pragma wal_autocheckpoint = 0; update t set n = 2;')).toBe('0');
    const { ino } = statSync(box.path('app.data-shm'));
    await until(() => new RegExp(`OFDLCK .*:${ino} 123 123`).test(box.read('/proc/locks')));
    await writer.ask('pragma wal_checkpoint;');
    expect(await reader.ask(`${SUM} commit;`)).toBe('2000');

    // Its index is of no more use, so it must connect again rather than go on with old rows.
    await until(async () => (await reader.ask(SUM)).includes('unable to open'));
    expect(await reader.ask(`.open app.data\n${SUM}`)).toBe('4000');
    await until(async () => (await writer.ask('pragma wal_checkpoint(truncate);')) === '0|0|0');
    expect(await writer.ask('pragma integrity_check;')).toBe('ok');
  });

  test('a transaction under which the file changed all the same is stopped', async () => {
    const box = await setUp();
    await box.sh("cp app.data new; sqlite3 new 'update t set n = 2'");
    const reader = connect(box, [planguardBin, '--']);
    await reader.ask('begin; select n from t limit 1;');
    await box.sh('dd if=new of=app.data conv=notrunc');
    expect(await reader.done).toMatchObject({ status: 137, stderr: expect.stringContaining('changed under it') });
  });

  test('other writes to these names are still refused aloud', async () => {
    const box = await setUp();
    const before = box.snapshot();
    for (const line of ['echo x > app.data-wal', 'echo x >> app.data', 'exec 3<> other-wal'])
      expect((await box.guarded(line)).stderr, line).toContain('planguard: refused');
    expect(box.snapshot()).toEqual(before);
  });
});
