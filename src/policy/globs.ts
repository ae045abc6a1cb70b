// Globs for one word or one part of a path: `*`, `?`, `[set]`, `{a,b}`, and a backslash to quote.
// The libraries' matching backtracks, which an agent's word could stretch to minutes, and their `*` stops at a slash.
import { expand } from 'brace-expansion';

const TOKENS = /\\.|\[[^\]]+\]|[*?]|[^\\[*?]+|./gs;

/** The glob that matches only this text. */
export function escapeGlob(text: string): string {
  return text.replace(/[\\*?[\]{}]/g, '\\$&');
}

/** An accent can be saved as one character or two, and people can't see which. */
export function spellingsOf(glob: string): string[] {
  return /^[\0-\x7f]*$/.test(glob) ? [glob] : [...new Set([glob, glob.normalize('NFC'), glob.normalize('NFD')])];
}

/** Every line that takes one word from each list. */
export function combinationsOf(choices: string[][]): string[][] {
  return choices.reduce<string[][]>(
    (lines, words) => lines.flatMap((line) => words.map((word) => [...line, word])),
    [[]],
  );
}

export function expandBraces(glob: string): string[] {
  if (!glob.includes('{') || !glob.includes(',')) return [glob];
  // The library would read quotes and brackets as a shell does, so it sees only the braces and commas.
  const texts: string[] = [];
  const skeleton = glob.replace(/(?:\\.|[^{},])+/gs, (text) => `_${texts.push(text) - 1}_`);
  return expand(`_${texts.push('') - 1}_${skeleton}`).map((one) =>
    one.replace(/_(\d+)_/g, (_, index) => texts[index] as string),
  );
}

/** The literal texts between a glob's wildcards, and those wildcards. It has no braces left. */
export function splitGlob(glob: string): { texts: string[]; wildcards: string[] } {
  if (!/[\\*?[]/.test(glob)) return { texts: [glob], wildcards: [] };
  const [texts, wildcards] = [[''], [] as string[]];
  for (const [token] of glob.matchAll(TOKENS)) {
    if (token === '*' || token === '?' || (token[0] === '[' && token.length > 1)) {
      wildcards.push(token);
      texts.push('');
    } else texts[texts.length - 1] += token[0] === '\\' && token.length > 1 ? token.slice(1) : token;
  }
  return { texts, wildcards };
}

function literalSource(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

/** `[id]` also matches itself, as routes are named in web frameworks. */
function setSource(set: string): string {
  const members = set.slice(1, -1).replace(/[\\[]/g, '\\$&').replace(/^!/, '^');
  const ordered = [...members.matchAll(/(.)-(.)/gsu)].every(([, from = '', to = '']) => from <= to);
  return ordered ? `(?:${literalSource(set)}|[${members}])` : literalSource(set);
}

/** A test for whole words. Each stretch between stars is found once, left to right, so no input makes it slow. */
export function wordMatcher(glob: string): (word: string) => boolean {
  const { texts, wildcards } = splitGlob(glob);
  const [first = ''] = texts;
  if (wildcards.length === 0) return (word) => word === first;
  const stretches = [literalSource(first)];
  wildcards.forEach((wildcard, index) => {
    if (wildcard === '*') stretches.push('');
    const one = wildcard === '*' ? '' : wildcard === '?' ? '.' : setSource(wildcard);
    stretches[stretches.length - 1] += one + literalSource(texts[index + 1] ?? '');
  });
  const last = stretches.length - 1;
  const patterns = stretches.map((source, at) => new RegExp(source + (at === last ? '$' : ''), at ? 'gsu' : 'ysu'));
  return (word) => {
    let at = 0;
    for (const pattern of patterns) {
      pattern.lastIndex = at;
      if (!pattern.test(word)) return false;
      at = pattern.lastIndex;
    }
    return true;
  };
}
