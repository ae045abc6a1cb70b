// Names that a program made up for one use. A rule with such a name would never match again.
import { escapeGlob } from './globs.ts';

const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/i;
const DATE = /20\d\d-[01]\d-[0-3]\d(?:[T_-]\d\d[-_:]?\d\d[\d_:-]*Z?)?/;
/** Python's and mktemp's, which can be any letters. */
const TEMP = /tmp(?:[a-z\d_]{8}|\.[A-Za-z\d]{10})(?![A-Za-z\d])/;
const PARTS = new RegExp(`(${UUID.source}|${DATE.source})|(${TEMP.source})|[A-Za-z\\d]+`, 'gi');

/** Words as people join them: `XMLParser2`, `base64url`, `win32`. */
function isWords(token: string): boolean {
  const pieces = token.match(/[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]+|\d+|[A-Z]/g) ?? [];
  const numbers = pieces.filter((piece) => /\d/.test(piece));
  const letters = pieces.filter((piece) => !numbers.includes(piece));
  const isWord = (piece: string) => piece.length > 2 && (/[aeiouy]/i.test(piece) || piece === piece.toUpperCase());
  const isOneCase = token === token.toLowerCase() || token === token.toUpperCase();
  if (numbers.length > 1) return isOneCase && numbers.length === 2 && isWord(pieces[0] ?? '') && token.length < 8;
  return letters.length < 2 || letters.every(isWord) || (isOneCase ? letters.some(isWord) : token.length > 10);
}

/** The token as a glob. `numbers` says whether a long number counts, which in a socket's name is a port. */
function widened(token: string, numbers: boolean): string {
  if (token.length >= 7 && /^(?=.*\d)(?=.*[a-f])[\da-f]+$/.test(token)) return '*';
  if (token.length >= 6 && !isWords(token)) return '*';
  return token.replace(numbers ? /\d{5,}/g : /\d{6,}/g, '*');
}

/** One name as a glob, with `*` for each part that looks made up. */
export function withoutRandomParts(name: string, numbers = true): string {
  let [glob, end] = ['', 0];
  for (const { 0: token, 1: sure, 2: temp, index } of name.matchAll(PARTS)) {
    glob += escapeGlob(name.slice(end, index)) + (temp ? `${temp.slice(0, 3)}*` : sure ? '*' : widened(token, numbers));
    end = index + token.length;
  }
  return (glob + escapeGlob(name.slice(end))).replace(/(?<!\\)\*(?:[-_.]?\*)+/g, '*');
}

export function looksRandom(name: string, numbers = true): boolean {
  return withoutRandomParts(name, numbers) !== escapeGlob(name);
}
