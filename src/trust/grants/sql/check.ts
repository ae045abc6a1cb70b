import { NotReading } from '../../../policy/grammars/fault.ts';
import type { Grammar } from '../../../policy/grammars/schema.ts';
import { loadSqlWords } from '../grammars.ts';

const MOST_SQL_LENGTH = 256 * 1024;

/** Throws `NotReading` unless every statement only reads, and the client will pass it on as it is. */
export async function checkSql(dialect: NonNullable<Grammar['sql']>, sql: string, from: 'argument' | 'file') {
  if (sql.length > MOST_SQL_LENGTH) throw new NotReading('the SQL is longer than 256 KB');
  if (sql.trim() === '') throw new NotReading('the SQL is empty');
  if (!sql.isWellFormed() || /[\0-\x08\x0b\f\x0e-\x1f\x7f]/.test(sql))
    throw new NotReading('the SQL holds a control character or is not UTF-8');
  // In Shift JIS, GBK and Big5 these would be the second half of a character, and a string would end elsewhere.
  if (/[^\0-\x7f]\\/.test(sql)) throw new NotReading('a backslash follows a character outside ASCII');

  const words = loadSqlWords(dialect);
  if (dialect === 'postgres') await (await import('./postgres.ts')).checkPostgres(sql, from, words);
  else (await import('./statements.ts')).checkStatements(sql, dialect, words);
}
