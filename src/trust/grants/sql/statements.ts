// Judges SQL for MySQL, MariaDB and Snowflake, token by token. For Snowflake, nothing stands behind this check.
import { NotReading, quoted } from '../../../policy/grammars/fault.ts';
import type { SqlWords } from '../../../policy/grammars/schema.ts';
import { LEAVES_TRANSACTION } from './check.ts';
import { type Dialect, splitStatements, type Token } from './tokens.ts';

const QUERIES = new Set(['select', 'with', 'values', 'table', '(']);
const EXPLAINS = new Set(['explain', 'describe', 'desc']);
/** MySQL's client ends `use` at the end of the line, so a further line would be a statement of its own. */
const AFTER_USE = /^( +([\w$.]+|`[\w$ -]+`|"[\w$ -]+")){1,2} *(;|\s*$)/;
const BEGIN = /^(begin( work)?|start transaction( read only)?)$/;
const END = /^(commit|rollback)$/;

/** For each opening parenthesis, the place of the one that closes it. */
function closingPlaces(tokens: Token[]): Map<number, number> {
  const [places, open] = [new Map<number, number>(), [] as number[]];
  tokens.forEach(({ text }, at) => {
    if (text === '(') open.push(at);
    if (text === ')') places.set(open.pop() ?? -1, at);
  });
  return places;
}

function checkCalls(tokens: Token[], words: SqlWords): void {
  const closing = closingPlaces(tokens);
  const textAt = (at: number) => tokens[at]?.text;
  const endsOfNamed = new Set([...closing].filter(([open]) => textAt(open - 1) === 'as').map(([, close]) => close));
  tokens.forEach(({ kind, text }, at) => {
    if (textAt(at + 1) !== '(' || (kind === 'sign' && text !== ')')) return;
    const after = (closing.get(at + 1) ?? tokens.length) + 1;
    const isKnown = kind === 'word' && (words.pure.has(text) || words.keywords.has(text));
    // `WITH name (a, b) AS (` and `AS name (a, b)` list columns.
    const namesColumns =
      (textAt(after) === 'as' &&
        textAt(after + 1) === '(' &&
        ['with', 'recursive', ','].includes(textAt(at - 1) ?? '')) ||
      (textAt(at - 1) === 'as' && textAt(at - 2) === ')');
    // `WITH name AS (...) (SELECT`. Any other pair is Snowflake's `IDENTIFIER('f')(...)`.
    const startsQuery = endsOfNamed.has(at) && textAt(at + 2) === 'select';
    if (!namesColumns && !startsQuery && (!isKnown || ['.', '!'].includes(textAt(at - 1) ?? '')))
      throw new NotReading(`the function ${quoted(text)} is not known to be pure`);
  });
}

function checkWords(tokens: Token[], words: SqlWords): void {
  tokens.forEach(({ kind, text }, at) => {
    const next = tokens[at + 1]?.text;
    // A sequence's column may be quoted.
    const name = kind === 'quoted' && /^["`]nextval.$/i.test(text) ? 'nextval' : text;
    if (words.writing.has(name) && !(next === '(' && words.pure.has(name)))
      throw new NotReading(`${name.toUpperCase()} has no place in a statement that only reads`);
  });
}

function checkStatement(sql: string, tokens: Token[], words: SqlWords): void {
  const [first = '', second] = tokens.map(({ text }) => text);
  if (first === 'use' && AFTER_USE.test(sql.slice(tokens[0]?.end))) return;
  // Snowflake names a routine by its signature, which calls nothing.
  if (EXPLAINS.has(first) && ['function', 'procedure'].includes(second ?? '')) return;
  if (first === 'show') {
    checkWords(second === 'create' ? tokens.slice(3) : tokens.slice(2), words);
  } else if (QUERIES.has(first) || EXPLAINS.has(first)) {
    checkWords(tokens, words);
  } else throw new NotReading(`${quoted(first)} does not start a statement that only reads`);
  checkCalls(tokens, words);
}

export function checkStatements(sql: string, dialect: Dialect, words: SqlWords): void {
  for (const statements of splitStatements(sql, dialect)) {
    statements.forEach((tokens, index) => {
      const line = tokens.map(({ text }) => text).join(' ');
      if (!BEGIN.test(line) && !END.test(line)) checkStatement(sql, tokens, words);
      // BEGIN commits too, and by then a function may have changed what the next transaction is.
      else if (dialect === 'mysql' && index !== (BEGIN.test(line) ? 0 : statements.length - 1))
        throw new NotReading(LEAVES_TRANSACTION);
    });
  }
}
