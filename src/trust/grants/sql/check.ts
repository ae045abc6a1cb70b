// PostgreSQL and MySQL refuse writes themselves, in the read-only transaction that their clients are made to open.
// These checks keep the SQL inside it, and refuse what it does not stop: client commands, files, signals, other servers.
import { NotReading } from '../../../policy/grammars/fault.ts';
import type { Grammar } from '../../../policy/grammars/schema.ts';
import { loadSqlWords } from '../grammars.ts';

const MAX_SQL_LENGTH = 256 * 1024;

export interface SqlText {
  sql: string;
  isFile: boolean;
}

/** What a statement does to the transaction. */
export type Step = 'begin' | 'end' | 'stay';

export const LEAVES_TRANSACTION =
  'the SQL runs in one read-only transaction, which BEGIN may only start, and COMMIT or ROLLBACK only end';

function checkText(sql: string): void {
  if (sql.length > MAX_SQL_LENGTH) throw new NotReading('the SQL is longer than 256 KB');
  if (sql.trim() === '') throw new NotReading('the SQL is empty');
  if (!sql.isWellFormed() || /[\0-\x08\x0b\f\x0e-\x1f\x7f]/.test(sql))
    throw new NotReading('the SQL holds a control character or is not UTF-8');
  // In Shift JIS, GBK and Big5 these would be the second half of a character, and a string would end elsewhere.
  if (/[^\0-\x7f]\\/.test(sql)) throw new NotReading('a backslash follows a character outside ASCII');
}

/** Throws `NotReading` unless the texts, run in this order, only read, and the client will pass them on as they are. */
export async function checkSql(dialect: NonNullable<Grammar['sql']>, texts: SqlText[]): Promise<{ hasBegin: boolean }> {
  const words = loadSqlWords(dialect);
  let steps: Step[] = [];
  for (const text of texts) {
    checkText(text.sql);
    if (dialect === 'postgres') steps = steps.concat(await (await import('./postgres.ts')).checkPostgres(text, words));
    else (await import('./statements.ts')).checkStatements(text.sql, dialect, words);
  }
  if (steps.slice(0, -1).includes('end')) throw new NotReading(LEAVES_TRANSACTION);
  return { hasBegin: steps.includes('begin') };
}
