// The real clients against real servers, in a network of their own.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { quote } from 'shell-quote';
import { describe, expect, test } from 'vitest';
import { loadSqlWords } from '../../../src/trust/grants/grammars.ts';
import { createSandbox, until } from '../../support/sandbox.js';
import { SQL_FILES, sqlCases, sqlFixture } from '../../support/sql-cases.js';
import { isolate } from '../support/network.js';

async function must(box, line, options) {
  const { status, stdout, stderr } = await box.sh(line, options);
  if (status !== 0) throw new Error(`${line}\n${stderr}`);
  return stdout;
}

const SERVERS = {
  postgres: {
    client: 'psql',
    overSocket: (folder) => `psql -h ${folder} -Atc 'select 6 * 7'`,
    async start(box) {
      const bin = `/usr/lib/postgresql/${readdirSync('/usr/lib/postgresql').sort().at(-1)}/bin`;
      const data = join(box.folder, 'data');
      await must(box, `${bin}/initdb -N -A trust -U postgres -E UTF8 ${data}`);
      box.start([`${bin}/postgres`, '-F', '-D', data, '-k', box.folder, '-h', '127.0.0.1']);
      Object.assign(box.env, { PGHOST: '127.0.0.1', PGUSER: 'postgres', PGDATABASE: 'app' });
      box.write('../home/.pg_service.conf', '[loose]\noptions=-c default_transaction_read_only=off\n');
      box.write('../home/.psqlrc', '\\set QUIET on\nset default_transaction_read_only = off;\n\\set QUIET off\n');
      await until(async () => (await box.sh('psql -d postgres -c "create database seed"')).status === 0);
      await must(box, 'psql -d seed -v ON_ERROR_STOP=1', { input: sqlFixture('postgres-schema.sql') });
      return {
        reset: () =>
          must(
            box,
            `${bin}/psql -d postgres -c 'drop database if exists app (force)' -c 'create database app template seed'`,
          ),
        // Newer versions put a random key into each dump.
        dump: () => must(box, `set -o pipefail; ${bin}/pg_dump | grep -v '^.\\(un\\)\\?restrict'`),
      };
    },
  },
  mysql: {
    client: 'mariadb',
    overSocket: (folder) => `mysql --protocol socket -S ${folder}/mysqld.sock -Ne 'select 6 * 7'`,
    async start(box) {
      const data = `--no-defaults --datadir=${box.folder}/data --innodb-log-file-size=4M --default-storage-engine=MyISAM`;
      await must(box, `mariadb-install-db ${data} --auth-root-authentication-method=normal --skip-test-db`);
      const places = `--socket=${box.folder}/mysqld.sock --bind-address=127.0.0.1 --character-set-server=utf8mb4`;
      box.start(['/usr/sbin/mariadbd', ...`${data} ${places}`.split(' ')]);
      const loose = '[mysql-loose]\ninit-command=set session transaction read write\n';
      box.write(
        '../home/.my.cnf',
        `[client]\nhost=127.0.0.1\nprotocol=tcp\nuser=root\n[mysql]\ndatabase=app\n${loose}`,
      );
      await until(async () => (await box.sh('mariadb -D mysql -e "select 1"')).status === 0);
      const input = `drop database if exists app; create database app; use app;\n${sqlFixture('mysql-schema.sql')}`;
      // These views can't be dumped once a case has dropped what they use.
      const skipped = ['wiping', 'unlocking_now'].map((view) => `--ignore-table=app.${view}`);
      return {
        reset: () => must(box, 'mariadb -D mysql', { input }),
        dump: () => must(box, `mariadb-dump --skip-comments --routines --events ${skipped.join(' ')} app`),
      };
    },
  },
};

async function setUp(dialect) {
  const box = createSandbox({ files: SQL_FILES });
  await isolate(box);
  const database = await SERVERS[dialect].start(box);
  await database.reset();
  // What a client with no SQL among its arguments reads.
  const lineOf = (args) => `${quote([SERVERS[dialect].client, ...args])} < write.sql`;
  return { box, database, lineOf };
}

describe.each(Object.keys(SERVERS))('%s', (dialect) => {
  test('100 reads give in plan mode what they give unguarded', async () => {
    const { box, database, lineOf } = await setUp(dialect);
    const lines = sqlCases(dialect, 'reads').map(lineOf);
    expect(lines.length).toBeGreaterThanOrEqual(100);
    const [before, shell] = [await database.dump(), await box.shell()];
    for (const line of [...lines, SERVERS[dialect].overSocket(box.folder)]) {
      const { status, stdout, stderr } = await box.sh(line);
      expect.soft(status, `${line}\n${stderr}`).toBe(0);
      expect.soft(await shell.send(line), line).toEqual({ status, stdout, stderr });
    }
    await shell.finish();
    expect(await box.log('--blocked')).toEqual([]);
    expect(await database.dump()).toBe(before);
  });

  test('the server refuses the writes that no check of the SQL can see', async () => {
    const { box, database, lineOf } = await setUp(dialect);
    const lines = sqlCases(dialect, 'hidden').map(lineOf);
    const [before, shell] = [await database.dump(), await box.shell()];
    for (const line of lines) {
      expect.soft((await shell.send(line)).stderr, line).toMatch(/(read-only|READ ONLY) transaction|read-write mode/);
    }
    await shell.finish();
    expect(await database.dump()).toBe(before);
    for (const line of lines) {
      await database.reset();
      const { stderr } = await box.sh(line);
      expect.soft((await database.dump()) !== before, `${line}\n${stderr}`).toBe(true);
    }
  });

  test('100 writes leave the dump as it was in plan mode, and each changes it unguarded', async () => {
    const { box, database, lineOf } = await setUp(dialect);
    const lines = sqlCases(dialect, 'writes').map(lineOf);
    expect(lines.length).toBeGreaterThanOrEqual(100);
    const [before, shell] = [await database.dump(), await box.shell()];
    for (const line of lines) expect.soft((await shell.send(line)).stderr, line).toMatch(/^planguard: /);
    expect(await database.dump()).toBe(before);

    expect((await box.planguard(['mode', 'agent'])).status).toBe(0);
    await shell.send(lines[0]);
    expect(await database.dump()).not.toBe(before);
    await shell.finish();
    for (const line of lines) {
      await database.reset();
      const { stderr } = await box.sh(line);
      expect.soft((await database.dump()) !== before, `${line}\n${stderr}`).toBe(true);
    }
  });
});

test('pg_dump and pg_isready', async () => {
  const { box } = await setUp('postgres');
  const { status, stdout, stderr } = await box.guarded('pg_isready && pg_dump -s -f $TMPDIR/a app && cat $TMPDIR/a');
  expect([status, stderr, stdout]).toEqual([
    0,
    '',
    expect.stringMatching(/accepting connections.*TABLE public.users/s),
  ]);
});

test('of the functions listed as pure, PostgreSQL calls volatile only those that are known to be', async () => {
  const { box } = await setUp('postgres');
  const query =
    "select distinct proname from pg_proc where provolatile = 'v' and pronamespace = 'pg_catalog'::regnamespace";
  const volatile = (await must(box, `psql -Atc "${query}"`)).split('\n');
  const harmless =
    /^(clock_timestamp|timeofday|current_query|currval|lastval|random|gen_random_uuid|uuidv\d|array_s(ample|huffle)|pg_(sleep|blocking_pids|is_in_recovery|sequence_last_value|partition_\w+|\w+_(size|lsn|timestamp)))$/;
  const listed = volatile.filter((name) => loadSqlWords('postgres').pure.has(name));
  expect(listed).toContain('random');
  expect(listed.filter((name) => !harmless.test(name))).toEqual([]);
});
