// A checkpoint of a database that is being written must hold what a crash at that instant would have left.
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { succeed } from '../../checkpoints/support.js';
import { controlOf } from '../../support/control.js';
import { createSandbox, planguardBin, until } from '../../support/sandbox.js';

const CHECKPOINTS = Number(process.env.CHECKPOINTS ?? 100);

async function must(box, line) {
  const { status, stdout, stderr } = await box.run(['bash', '-ec', line]);
  expect(status, `${line}\n${stdout}${stderr}`).toBe(0);
  return stdout.trim();
}

/**
 * `serve` commits transfers until its input ends, and prints their number after each. `check` recovers a copy of the
 * workspace's `db` folder, and prints `sound` and that number. Each restored database must have all that was
 * committed before its checkpoint, and no more than the next one has.
 */
async function checkEveryCheckpoint(box, { serve, check }) {
  const run = box.start([planguardBin, '--mode', 'agent', '--', 'bash', '-c', serve]);
  const committed = () => Number(/(\d+)\n[^\n]*$/.exec(run.out.slice(-100))?.[1] ?? 0);
  const progress = (from) =>
    until(
      () => committed() > from + 2,
      () => `a commit\n${run.err}`,
    );
  await progress(0);
  const control = controlOf(box);
  const taken = [];
  while (taken.length < CHECKPOINTS) {
    const before = committed();
    taken.push({ before, number: await control.call('checkpoints.take', { cause: 'by command' }) });
    await progress(committed());
  }
  run.stdin.end();
  expect((await run.done).stderr).not.toContain('refused');

  const restored = [committed()];
  const rewind = async ({ number }) =>
    expect(await succeed(box, 'rewind', '--yes', `${number}`)).not.toMatch(/conflict|not saved/);
  await rewind(taken.at(-1));
  while (taken.length > 0) {
    const { before, number } = taken.pop();
    await must(box, 'rm -rf ../db; cp -a db ..');
    const [report] = await Promise.all([must(box, `cd ../db; ${check}`), taken.length > 0 && rewind(taken.at(-1))]);
    expect(report, `checkpoint ${number}`).toMatch(/^sound \d+$/);
    const count = Number(report.split(' ')[1]);
    expect(count, `checkpoint ${number}`).toBeGreaterThanOrEqual(before);
    expect(count, `checkpoint ${number}`).toBeLessThanOrEqual(restored.at(-1));
    restored.push(count);
  }
  expect(new Set(restored).size).toBeGreaterThan(CHECKPOINTS * 0.9);
}

/** Each transfer is in the log, and has moved money between accounts that lie on different pages. */
const BALANCED = `(select sum(balance) from account) = 0
  and (select sum(balance) from account where id % 2 = 1) = (select count(*) from log) * 20
  and (select total from counter) = (select count(*) from log)`;

const TABLES = `create table account (id integer primary key, balance integer, padding text);
  create index by_balance on account (balance); create table log (entry text); create index by_entry on log (entry);
  create table counter (total integer); insert into counter values (0);
  with recursive n(id) as (select 0 union all select id + 1 from n where id < 1999)
    insert into account select id, 0, '${'x'.repeat(200)}' from n;`;

const TRANSFER = `begin;
  update account set balance = balance - 1 where id % 100 = (select total * 2 % 100 from counter);
  insert into log select 'transfer ' || random(); update counter set total = total + 1;
  update account set balance = balance + 1 where id % 100 = (select (total * 14 + 1) % 100 from counter);
  commit; select total from counter;`;

/** Feeds the client without a pause, until our own input ends. */
const transfers = (client) => `{ yes "${TRANSFER}" & read; kill $!; } | ${client}`;

test.each(['delete', 'wal'])('every checkpoint of a busy SQLite file in journal mode %s is sound', async (mode) => {
  const box = createSandbox();
  // Saving the file must take long enough for transactions to fall within it.
  const ballast = 'create table ballast as select randomblob(12e6)';
  await must(box, `mkdir db; sqlite3 db/app.db "pragma journal_mode = ${mode}; ${TABLES} ${ballast}"`);
  // With so small a cache, pages reach the file in the middle of a transaction.
  const client = `stdbuf -oL sqlite3 -cmd 'pragma cache_size = 5' -cmd 'pragma synchronous = off' db/app.db`;
  await checkEveryCheckpoint(box, {
    serve: transfers(client),
    check: `sqlite3 app.db "select iif(${BALANCED}, replace(integrity_check, 'ok', 'sound'), 'unbalanced')
      || ' ' || total from pragma_integrity_check, counter"`,
  });
});

test('every checkpoint of a busy PostgreSQL data folder is sound', async () => {
  const box = createSandbox();
  box.env.PATH += `:/usr/lib/postgresql/${readdirSync('/usr/lib/postgresql').sort().at(-1)}/bin`;
  const alone = (sql) => `postgres --single -F -c exit_on_error=on -D . postgres <<< "${sql.replaceAll('\n', ' ')}"`;
  await must(box, `initdb -N -k --wal-segsize=1 -A trust db; cd db; ${alone(`create extension amcheck; ${TABLES}`)}`);
  // Few buffers, little WAL and its own checkpoints, so that tables are written and segments recycled all the time.
  const settings = '-F -c listen_addresses= -c shared_buffers=256kB -c min_wal_size=2 -c max_wal_size=2';
  const report = `select case when ${BALANCED} and not exists (select from pg_class, verify_heapam(oid)
      where relname in ('account', 'log', 'counter'))
    and (select count(bt_index_parent_check(oid, true)) from pg_class where relname in ('account_pkey', 'by_balance', 'by_entry')) = 3
    then 'sound ' else 'unsound ' end || total as report from counter`;
  await checkEveryCheckpoint(box, {
    serve: `pg_ctl -s -D db -l db/log -o "${settings} -k $TMPDIR" start
      yes 'checkpoint;' | psql -q -v ON_ERROR_STOP=1 -h $TMPDIR postgres &
      ${transfers('psql -qAt -h $TMPDIR postgres')}; pg_ctl -s -D db stop`,
    check: `rm postmaster.pid; ${alone(report)} | sed -n 's/.*report = "\\(.*\\)".*/\\1/p'`,
  });
});
