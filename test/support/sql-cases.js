// The SQL cases of test/fixtures/sql, all model-written. A line is one SQL argument, with ⏎ for a line break, or a
// JSON list of arguments. The `hidden` ones write in a way that only the server can see.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export function sqlFixture(name) {
  return readFileSync(join(import.meta.dirname, '../fixtures/sql', name), 'utf8');
}

/** Each case as the client's arguments. */
export function sqlCases(dialect, kind) {
  const flag = dialect === 'postgres' ? '-c' : '-e';
  return sqlFixture(`${dialect}-${kind}.txt`)
    .split('\n')
    .filter(Boolean)
    .map((line) => (line.startsWith('[') ? JSON.parse(line) : [flag, line.replaceAll('⏎', '\n')]));
}

/** The files that the cases name. */
export const SQL_FILES = {
  'read.sql': '\ufeff-- A report\r\nselect count(*)::int from users;\r\n\r\nshow port;\r\n',
  'write.sql': 'select 1;\ndelete from orders;\n',
  'view.sql': 'table unlocking;\ntable wiping;\n',
  'commit.sql': 'commit;\n',
  'gexec.sql': "select 'delete from orders' \\gexec\n",
  'variable.sql': 'select (array[1])[1:1+:x] from users;\n',
  'rows.txt': '7\n',
};
