// Judges SQL for psql on the tree that PostgreSQL's own parser makes of it.
import { parse, scan } from 'libpg-query';
import { NotReading, quoted } from '../../../policy/grammars/fault.ts';
import type { SqlWords } from '../../../policy/grammars/schema.ts';
import { messageOf } from '../../../runtime/failure.ts';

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
const PLANNED_STATEMENTS = new Set(['InsertStmt', 'UpdateStmt', 'DeleteStmt', 'MergeStmt']);

const namesOf = (nodes: Node[] = []): string[] => nodes.flatMap((node) => node.String?.sval ?? []);

function impure(name: string): NotReading {
  return new NotReading(`the function ${quoted(name)} is not known to be pure`);
}

function checkFunction(names: string[], words: SqlWords): void {
  const name = names.join('.').replace(/^pg_catalog\./, '');
  if (!words.pure.has(name) || names.some((part) => part.includes('.'))) throw impure(name);
}

function runsItsStatement(explain: Node): boolean {
  return (explain.options ?? []).some(({ DefElem }: Node) => {
    const value = DefElem.arg?.String?.sval;
    return DefElem.defname === 'analyze' && value !== 'false' && value !== 'off';
  });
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
  // Unless the path names it, pg_catalog comes first, and no function can stand in for a built-in one.
  if (type === 'VariableSetStmt' && /pg_catalog/i.test(JSON.stringify(node.args ?? [])))
    throw new NotReading('a search path that names pg_catalog can put other functions before its own');
}

function checkNode(type: string, node: Node, words: SqlWords): void {
  if (type === 'intoClause') throw new NotReading('SELECT INTO makes a table');
  if (type === 'lockingClause') throw new NotReading('FOR UPDATE and FOR SHARE lock rows');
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
      pending.push({ node, onlyPlanned: type === 'ExplainStmt' ? !runsItsStatement(node) : next.onlyPlanned });
    }
  }
}

async function checkTokens(sql: string, from: 'argument' | 'file'): Promise<void> {
  const { tokens } = await scan(sql);
  const lastQuoted = tokens.findLastIndex(({ text }) => text.includes("'"));
  tokens.forEach(({ text }, index) => {
    if (text === ':' && from === 'file') throw new NotReading('psql would put a variable in place of `:NAME`');
    // With standard_conforming_strings off, the server would end this string at a later quote.
    const escapedQuote = text.startsWith("'") ? /(?<!\\)(\\\\)*\\'/.exec(text) : null;
    if (escapedQuote && (index < lastQuoted || escapedQuote.index + escapedQuote[0].length < text.length))
      throw new NotReading(`where the string ${quoted(text)} ends depends on the server. Write it as E'...'`);
  });
}

export async function checkPostgres(sql: string, from: 'argument' | 'file', words: SqlWords): Promise<void> {
  if (sql.startsWith('\\')) {
    if (DESCRIBING.test(sql.trimEnd())) return;
    throw new NotReading(`${quoted(sql)} is not a psql command that only describes`);
  }
  const tree = await parse(sql).catch((error) => {
    throw new NotReading(`PostgreSQL's parser does not take the SQL: ${quoted(messageOf(error))}`);
  });
  checkTree(tree, words);
  if (/\\'/.test(sql) || from === 'file') await checkTokens(sql, from);
}
