// A rule's command is written as in a shell, but a backslash, `$` and `#` stay as they are, for globs and paths.
import { parse } from 'shell-quote';

const QUOTED = /'[^']*'|"[^"]*"/g;

/** The words, or what is wrong with the text. */
export function splitWords(text: string): string[] | string {
  const unquoted = text.replace(QUOTED, '_');
  if (/['"]/.test(unquoted)) return 'has a quote that is not closed';
  if (/[\u200b\u2060\ufeff]/.test(unquoted)) return 'has an invisible character. Type it again';
  if (/(^|\s)[–—“‘]/.test(unquoted)) return 'has a typographic dash or quote. Use - and straight quotes';
  const spaced = text.replace(/'[^']*'|"[^"]*"|\s/g, (found) => (found.length > 1 ? found : ' '));
  // Private-use characters carry these past the library.
  const hidden = spaced.replaceAll('\\', '\uf8f0').replaceAll('$', '\uf8f1').replaceAll('#', '\uf8f2');
  const words: string[] = [];
  for (const token of parse(hidden)) {
    if (typeof token === 'string') words.push(token);
    else if ('pattern' in token) words.push(token.pattern);
    else return `has the shell operator ${'op' in token ? token.op : '#'}. Rules see one command at a time: list each`;
  }
  const shown = words.map((word) =>
    word.replaceAll('\uf8f0', '\\').replaceAll('\uf8f1', '$').replaceAll('\uf8f2', '#'),
  );
  return shown.length > 0 ? shown : 'is blank';
}
