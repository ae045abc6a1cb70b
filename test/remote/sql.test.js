import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { NotReading } from '../../src/policy/grammars/fault.ts';
import { checkSql } from '../../src/trust/grants/sql/check.ts';
import { SQL_FILES, sqlCases } from '../support/sql-cases.js';
import { createReviewer } from './reviewer.js';

const SEEDED = { seed: 6, numRuns: 400 };

async function reads(dialect, sql) {
  try {
    await checkSql(dialect, [{ sql, isFile: false }]);
    return true;
  } catch (error) {
    if (error instanceof NotReading) return false;
    throw error;
  }
}

describe.each([
  ['postgres', 'psql'],
  ['mysql', 'mariadb'],
])('%s', (dialect, client) => {
  test.each([
    ['reads', 'granted'],
    ['hidden', 'granted'],
    ['writes', 'refused'],
  ])('the %s are %s', async (kind, expected) => {
    const { review } = await createReviewer({ files: SQL_FILES });
    for (const args of sqlCases(dialect, kind)) {
      const { verdict, permit } = await review([client, ...args]);
      expect.soft(permit ? 'granted' : 'refused', `${args.join(' ')}: ${verdict.reason}`).toBe(expected);
    }
  });
});

test('a command can’t change PGOPTIONS', async () => {
  const { outcome } = await createReviewer();
  const given = (value) => outcome('psql -l', { env: { PGOPTIONS: `-c default_transaction_read_only=${value}` } });
  expect([await given('on'), await given('off')]).toEqual(['refused', 'refused']);
});

test.each([
  ['psql', ['-c', 'select 1'], 0],
  ['mariadb', ['-e', 'select 1', '--', 'app'], 2],
])('%s gets its arguments once, though a wrapper hands them on', async (client, args, at) => {
  const { review, outcome } = await createReviewer();
  const added = (await review([client, ...args])).permit.addedArguments;
  expect(added.followedBy).toBe(args.length - at);
  const { permit } = await review([client, ...args.toSpliced(at, 0, ...added.args)]);
  expect(permit.addedArguments).toBeUndefined();
  // Anywhere else they would open nothing.
  expect(await outcome([client, ...args.toSpliced(2 - at, 0, ...added.args)])).toBe('refused');
});

test.each([
  ['postgres', "copy users to '/tmp/x'"],
  ['postgres', 'set session_replication_role = replica'],
  ['postgres', 'select "pg_catalog.lower"(1)'],
  ['postgres', "begin; prepare transaction 'x'"],
  ['postgres', '\\dt \\\\ delete from users'],
  ['postgres', "select E'é\\''"],
  ['mysql', "select * from users into outfile 'x'"],
  ['mysql', "select 1.into dumpfile 'x'"],
  ['mysql', "select 1e0into outfile 'x'"],
  ['mysql', "select \\Ninto outfile 'x'"],
  ['mysql', "(select 1 àinto outfile 'x')"],
  ['mysql', 'with a as (select 1) delete from users'],
  ['mysql', 'explain analyze delete u from users u'],
  ['mysql', 'select * from users for update'],
  ['mysql', 'select * from users lock in share mode'],
  ['mysql', 'select tickets.`NEXTVAL`'],
  ['mysql', "select '\\'; truncate orders; -- '"],
  ['mysql', 'select \'\\\'\', "\\"; truncate orders; -- "'],
  ['mysql', 'select /*+ SET_VAR(sql_mode=1) */ 1'],
  ['mysql', 'use app /*\nshutdown -- */;'],
  ['mysql', 'use\nshutdown'],
  ['mysql', "select 1 ['] ; truncate orders; -- '"],
  ['snowflake', 'delete from t'],
  ['snowflake', 'select 1; drop table t'],
  ['snowflake', 'show tables ->> delete from t'],
  ['snowflake', 'select 1 ->> truncate t'],
  ['snowflake', 'select system$abort_session(1)'],
  ['snowflake', 'select s.nextval'],
  ['snowflake', "select identifier('wipe')(1)"],
  ['snowflake', "select identifier('wipe')(select 1)"],
  ['snowflake', 'select * from table(wipe())'],
  ['snowflake', 'with p as procedure () returns int language sql as $$ 1 $$ call p()'],
  ['snowflake', "select '<% ctx.env.x %>'"],
  ['snowflake', "select '&x'"],
  ['snowflake', '!source write.sql'],
  ['snowflake', "select 1 // '\n; drop table t; // '"],
  ['snowflake', 'execute immediate $$ drop table t $$'],
])('%s refuses %j', async (dialect, sql) => {
  expect(await reads(dialect, sql)).toBe(false);
});

test.each([
  'select v:a.b::string, f.value[0] from t, lateral flatten(input => v:items) f',
  'select a, row_number() over (order by b) n from db.s.t qualify n = 1 // first',
  "select $$ ; drop table t $$, 'a''b', iff(a, 1, 2)::number(9, 2) from t sample (10)",
  'with a as (select $1 from @stage) select count(*) from a',
  'use warehouse small; show tables in schema s ->> select "name" from $1',
  'with a as (select 1) (select * from a)',
  'describe table t',
  'desc procedure p(int)',
  'explain using json select * from t at (offset => -60)',
])('snowflake runs %j', async (sql) => {
  await checkSql('snowflake', [{ sql, isFile: false }]);
});

describe.each(['postgres', 'mysql', 'snowflake'])('%s, on random text', (dialect) => {
  const pieces = [
    "'",
    '"',
    '`',
    '\\',
    ';',
    '--',
    ' ',
    '\n',
    '/*',
    '*/',
    '$$',
    '#',
    '(',
    ')',
    ',',
    '1',
    'a',
    'é',
    'select ',
  ];
  const noise = fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((parts) => parts.join(''));

  test('gives a verdict and nothing else', () =>
    fc.assert(
      fc.asyncProperty(noise, async (text) => typeof (await reads(dialect, `select ${text}`)) === 'boolean'),
      SEEDED,
    ));

  test('never lets what follows hide a write', () =>
    fc.assert(
      fc.asyncProperty(noise, async (text) => !(await reads(dialect, `select 1; delete from t; ${text}`))),
      SEEDED,
    ));

  test('takes any words inside a string as data', () =>
    fc.assert(
      fc.asyncProperty(noise, (text) =>
        reads(dialect, `select '${text.replace(/\\/g, '').replaceAll("'", "''")}; drop'`),
      ),
      SEEDED,
    ));

  test('answers for deep nesting and for the longest text, and refuses a longer one', async () => {
    await reads(dialect, `select ${'('.repeat(60_000)}1${')'.repeat(60_000)}`);
    await reads(dialect, `select ${'1+'.repeat(100_000)}1`);
    expect(await reads(dialect, `select '${'x'.repeat(250_000)}'`)).toBe(true);
    expect(await reads(dialect, `select '${'x'.repeat(270_000)}'`)).toBe(false);
  });
});
