// Just enough Starlark for a rules file: top-level calls whose arguments are texts and lists of them.
import { fileFailure } from '../text-file.ts';

export type Value = string | Value[];

export interface Statement {
  line: number;
  text: string;
  /** Absent for anything that would have to be run to be understood. */
  call?: { name: string; args: Map<string, Value> };
}

const TOKEN =
  /#[^\n]*|r?(?:"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|\w+|\n|\S/gsu;
const ESCAPES: Record<string, string> = { n: '\n', t: '\t', '\\': '\\', '"': '"', "'": "'", '\n': '' };
const MAX_DEPTH = 32;

function textOf(token: string): string | undefined {
  const [, raw, , body] = /^(r?)("""|'''|"|')(.*)\2$/s.exec(token) ?? [];
  if (body === undefined || raw) return body;
  const hasOtherEscape = [...body.matchAll(/\\(.)/gs)].some(([, next = '']) => !(next in ESCAPES));
  return hasOtherEscape ? undefined : body.replace(/\\(.)/gs, (_, next: string) => ESCAPES[next] as string);
}

function readCall(tokens: string[]): Statement['call'] {
  let at = 2;
  const take = (token: string) => tokens[at] === token && ++at > 0;
  function readValue(): Value | undefined {
    if (!take('[')) return textOf(tokens[at++] ?? '');
    const items: Value[] = [];
    while (!take(']')) {
      const item = readValue();
      if (item === undefined || !(take(',') || tokens[at] === ']')) return undefined;
      items.push(item);
    }
    return items;
  }
  if (tokens[1] !== '(') return undefined;
  const args = new Map<string, Value>();
  while (!take(')')) {
    const isNamed = tokens[at + 1] === '=';
    const name = isNamed ? (tokens[at] as string) : String(args.size);
    if (isNamed) at += 2;
    const value = readValue();
    if (value === undefined || !(take(',') || tokens[at] === ')')) return undefined;
    args.set(name, value);
  }
  return at === tokens.length ? { name: tokens[0] as string, args } : undefined;
}

export function readStatements(given: string, file: string): Statement[] {
  const text = `${given.replaceAll('\r\n', '\n')}\n`;
  const statements: Statement[] = [];
  let [tokens, line, firstLine, depth, start] = [[] as string[], 1, 1, 0, 0];
  let inBlock = false;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (/^["'“”‘’]$/.test(token)) throw fileFailure(`${file}:${line}`, 'a quote is not closed, or is a curly one.');
    if (token === '\n' && depth === 0 && tokens.length > 0) {
      inBlock &&= start > 0 && text[start - 1] !== '\n';
      statements.push({
        line: firstLine,
        text: text.slice(start, index).trim(),
        call: inBlock ? undefined : readCall(tokens),
      });
      inBlock ||= tokens.at(-1) === ':';
      tokens = [];
    } else if (token !== '\n' && token[0] !== '#') {
      if (tokens.push(token) === 1) [firstLine, start] = [line, index];
      depth += Number('([{'.includes(token)) - Number(')]}'.includes(token));
      if (depth < 0 || depth > MAX_DEPTH) break;
    }
    line += token.split('\n').length - 1;
  }
  if (depth !== 0) throw fileFailure(`${file}:${firstLine}`, 'its brackets do not pair up.');
  return statements;
}
