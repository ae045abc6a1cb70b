// Splits MySQL's and Snowflake's SQL into tokens, refusing whatever the client or the server would act on unseen.
import { NotReading, quoted } from '../../../policy/grammars/fault.ts';

export type Dialect = 'mysql' | 'snowflake';

export interface Token {
  kind: 'word' | 'quoted' | 'sign' | 'end';
  /** A word is in lower case. */
  text: string;
  /** Where it ends in the SQL. */
  end: number;
}

interface Lexicon {
  comment: RegExp;
  end: RegExp;
  /** One pattern for each way in which the server's settings may have it read quotes. */
  quotings: RegExp[];
  /** Anywhere in the text, in strings too. */
  refused: [RegExp, string][];
}

/** A string that never closes runs to the end, so that the statements before it are still judged. */
const plain = (quote: string) => `${quote}[^${quote}]*(?:${quote}|$)`;
const escaping = (quote: string) => `${quote}(?:[^${quote}\\\\]+|\\\\[^]?)*(?:${quote}|$)`;
const anyOf = (...patterns: string[]) => new RegExp(patterns.join('|'), 'y');

const LEXICONS: Record<Dialect, Lexicon> = {
  mysql: {
    comment: /(?:#|--(?=[ \t\r\n]|$))[^\n]*|\/\*.*?\*\//sy,
    end: /;|\\[gG]/y,
    quotings: [
      anyOf(escaping("'"), escaping('"'), plain('`')),
      // ANSI_QUOTES, then NO_BACKSLASH_ESCAPES.
      anyOf(escaping("'"), plain('"'), plain('`')),
      anyOf(plain("'"), plain('"'), plain('`')),
    ],
    refused: [[/\/\*(?:M?!|\+)/i, 'the server runs what is in an executable comment or a hint']],
  },
  snowflake: {
    comment: /(?:--|\/\/)[^\r\n]*|\/\*.*?\*\//sy,
    end: /;|->>/y,
    quotings: [anyOf(escaping("'"), plain('"'), '\\$\\$[^]*?(?:\\$\\$|$)')],
    refused: [[/<%|\{[{%#]|&[\w{]/, 'the client would fill in a template']],
  },
};

const SPACE = /[ \t\r\n]+/y;
/** A number needs no space after it: `1e0into` is a number and a keyword. */
const NUMBER = /\d+\.?\d*(?:e[+-]?\d+)?/iy;
/** It stops at `$$`, which may open a string. */
const WORD = /(?:[\w\u0080-\uffff]|\$(?!\$))+/y;
/** In Latin-1, the client's default with no locale, the second byte of `à` is a space: `àinto` holds a keyword. */
const LATIN1_WORD = /(?:\w|\$(?!\$))+|[\u0080-\uffff]+/y;
const SIGN = /(?!\/\*)[-+*/%=<>!&|^~(),.:@?{}[\]]/y;

/** Of ASCII alone: the Kelvin sign must not become a `k`. */
const lowerCase = (word: string) => word.replace(/[A-Z]+/g, (part) => part.toLowerCase());

function tokenize(sql: string, dialect: Dialect, quoting: RegExp, word: RegExp): Token[] {
  const { comment, end } = LEXICONS[dialect];
  const tokens: Token[] = [];
  let at = 0;
  let text = '';
  const takes = (pattern: RegExp) => {
    pattern.lastIndex = at;
    text = pattern.exec(sql)?.[0] ?? '';
    at += text.length;
    return text !== '';
  };
  const add = (kind: Token['kind'], shown = text) => tokens.push({ kind, text: shown, end: at });
  while (at < sql.length) {
    if (takes(SPACE)) continue;
    if (takes(comment)) {
      // The client and the server must agree that this is a comment, or nothing in it may matter.
      if (/[;\\]|.\/\*|\r./s.test(text)) throw new NotReading(`the comment ${quoted(text)} could hide a statement`);
    } else if (takes(end)) add('end');
    // After a letter, `$$` may as well be part of the name.
    else if (!/^[\w$]\$\$/.test(sql.slice(Math.max(at - 1, 0), at + 2)) && takes(quoting)) add('quoted');
    // A name may start with digits. Its rest then stands after a dot, where it is no known function.
    else if (takes(NUMBER)) add('sign', /[\w$]/.test(sql[at] ?? '') ? '.' : text);
    else if (takes(word)) add('word', lowerCase(text));
    else if (takes(SIGN) && (dialect === 'snowflake' || !'[]'.includes(text))) add('sign');
    else if (sql[at] === '\\') throw new NotReading(`${quoted(sql.slice(at, at + 2))} is a command to the client`);
    else throw new NotReading(`${quoted(text + sql.slice(at, at + 20))} is not plain SQL`);
  }
  return tokens;
}

/** The statements of the text, once for each way of reading its quotes and words. */
export function splitStatements(sql: string, dialect: Dialect): Token[][][] {
  const { quotings, refused } = LEXICONS[dialect];
  for (const [pattern, why] of refused) if (pattern.test(sql)) throw new NotReading(why);
  const words = dialect === 'mysql' && /[^\0-\x7f]\w/.test(sql) ? [WORD, LATIN1_WORD] : [WORD];
  const readings = (sql.includes('\\') ? quotings : quotings.slice(0, 1)).flatMap((quoting) =>
    words.map((word) => tokenize(sql, dialect, quoting, word)),
  );
  return readings.map((tokens) => {
    const statements: Token[][] = [[]];
    for (const token of tokens) {
      if (token.kind === 'end') statements.push([]);
      else statements.at(-1)?.push(token);
    }
    return statements.filter((statement) => statement.length > 0);
  });
}
