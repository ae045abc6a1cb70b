// Judges SQL for psql on the tree that PostgreSQL's own parser makes of it.
import { parse, scan } from 'libpg-query';
import { NotReading, quoted } from '../../../policy/grammars/fault.ts';
import type { SqlWords } from '../../../policy/grammars/schema.ts';
import { messageOf } from '../../../runtime/failure.ts';
import type { SqlText, Step } from './check.ts';

// biome-ignore lint/suspicious/noExplicitAny: the walk is over every kind of node, known or not
type Node = Record<string, any>;

/** psql's commands that list or describe. Their arguments hold no quote, variable, backtick or further command. */
const DESCRIBING =
  /^\\(d[A-Za-z]*|lx?|list|z|s[fv]|conninfo|x|t|a|timing|pset|echo|encoding$|h|\?)\+?x?( [\p{L}\w .,*?$"()[\]|+;=-]*)?;?$/u;
const READING_STATEMENTS = new Set([
  'SelectStmt',
  'ExplainStmt',
  'VariableShowStmt',
  'VariableSetStmt',
  'TransactionStmt',
  'CopyStmt',
  'DeclareCursorStmt',
  'FetchStmt',
  'ClosePortalStmt',
]);
/** EXPLAIN may plan these. With ANALYZE, the server refuses them. */
const PLANNED_STATEMENTS = new Set(['InsertStmt', 'UpdateStmt', 'DeleteStmt', 'MergeStmt']);
const STEPS: Record<string, Step> = {
  BEGIN: 'begin',
  START: 'begin',
  SAVEPOINT: 'stay',
  RELEASE: 'stay',
  ROLLBACK_TO: 'stay',
};

const namesOf = (nodes: Node[] = []): string[] => nodes.flatMap((node) => node.String?.sval ?? []);

function impure(name: string): NotReading {
  return new NotReading(`the function ${quoted(name)} is not known to be pure`);
}

function checkFunction(names: string[], words: SqlWords): void {
  const name = names.join('.').replace(/^pg_catalog\./, '');
  if (!words.pure.has(name) || names.some((part) => part.includes('.'))) throw impure(name);
}

/** `READ ONLY` comes as the number 1. */
function checkReadOnly(name: unknown, value: Node | undefined): void {
  const { ival, sval } = value?.A_Const ?? {};
  if (/transaction_read_only$/i.test(String(name)) && ival?.ival !== 1 && !/^(on|true)$/i.test(sval?.sval))
    throw new NotReading('the transaction must stay read-only');
}

function checkStatement(type: string, node: Node, onlyPlanned: boolean, words: SqlWords): void {
  if (!READING_STATEMENTS.has(type) && !(onlyPlanned && PLANNED_STATEMENTS.has(type))) {
    const name = type.replace(/Stmt$/, '').replace(/\B[A-Z]/g, ' $&');
    throw new NotReading(`${name.toUpperCase()} is not a statement that only reads`);
  }
  if (type === 'CopyStmt' && (node.is_from || node.is_program || node.filename !== undefined))
    throw new NotReading('COPY only reads when it is TO STDOUT');
  if (type === 'TransactionStmt' && node.kind.includes('PREPARE'))
    throw new NotReading('a prepared transaction outlives the session');
  if (type === 'VariableSetStmt' && !words.settings.has(String(node.name).toLowerCase()))
    throw new NotReading(`the setting ${quoted(node.name ?? 'ALL')} is not known to be harmless`);
  if (type === 'VariableSetStmt') checkReadOnly(node.name, node.args?.[0]);
}

function checkNode(type: string, node: Node, words: SqlWords): void {
  // Under EXPLAIN ANALYZE, even a read-only transaction does it.
  if (type === 'intoClause') throw new NotReading('SELECT INTO makes a table');
  if (type === 'DefElem') checkReadOnly(node.defname, node.arg);
  if (type === 'FuncCall') checkFunction(namesOf(node.funcname), words);
  // `value.name` calls the function `name` when the value has no such field.
  if (type === 'A_Indirection') {
    for (const name of namesOf(node.indirection)) if (!words.keywords.has(name)) checkFunction([name], words);
  }
  if (type === 'ColumnRef') {
    const called = namesOf(node.fields.slice(1)).find((name) => words.writing.has(name));
    if (called) throw impure(called);
  }
}

function checkTree(tree: Node, words: SqlWords): void {
  const pending = [{ node: tree, onlyPlanned: false }];
  for (let next = pending.pop(); next; next = pending.pop()) {
    for (const [type, node] of Object.entries(next.node)) {
      if (typeof node !== 'object' || node === null) continue;
      if (/^[A-Z].*Stmt$/.test(type)) checkStatement(type, node, next.onlyPlanned, words);
      checkNode(type, node, words);
      pending.push({ node, onlyPlanned: next.onlyPlanned || type === 'ExplainStmt' });
    }
  }
}

async function checkTokens({ sql, isFile }: SqlText): Promise<void> {
  const { tokens } = await scan(sql);
  const lastQuoted = tokens.findLastIndex(({ text }) => text.includes("'"));
  tokens.forEach(({ text }, index) => {
    if (text === ':' && isFile) throw new NotReading('psql would put a variable in place of `:NAME`');
    // With standard_conforming_strings off, the server would end this string at a later quote.
    const escapedQuote = text.startsWith("'") ? /(?<!\\)(\\\\)*\\'/.exec(text) : null;
    if (escapedQuote && (index < lastQuoted || escapedQuote.index + escapedQuote[0].length < text.length))
      throw new NotReading(`where the string ${quoted(text)} ends depends on the server. Write it as E'...'`);
  });
}

export async function checkPostgres({ sql, isFile }: SqlText, words: SqlWords): Promise<Step[]> {
  if (sql.startsWith('\\')) {
    if (DESCRIBING.test(sql.trimEnd())) return ['stay'];
    throw new NotReading(`${quoted(sql)} is not a psql command that only describes`);
  }
  const tree = await parse(sql).catch((error) => {
    throw new NotReading(`PostgreSQL's parser does not take the SQL: ${quoted(messageOf(error))}`);
  });
  checkTree(tree, words);
  if (/\\'/.test(sql) || isFile) await checkTokens({ sql, isFile });
  return (tree.stmts ?? []).map(({ stmt }: Node) =>
    stmt.TransactionStmt ? (STEPS[stmt.TransactionStmt.kind.replace('TRANS_STMT_', '')] ?? 'end') : 'stay',
  );
}
