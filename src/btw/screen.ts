// On a screen, a secret may run on from one row into the next ones, and a break does not show whether it stands for a
// space. So each stretch of rows is read every likely way, and a word at a break goes if any reading masks it.
import { maskSecrets } from '../audit/mask.ts';

/** Agents that wrap their own text leave a small margin. */
const MARGIN = 8;
const LONGEST_STRETCH = 30;
/** What the first two breaks may stand for. Later ones can only lie inside a long secret. */
const GAPS = [
  ['', ''],
  ['', ' '],
  [' ', ''],
];
const EDGE_WORDS = /(?<=^\s*)\S+|\S+$/g;

function occurrences(text: string, word: string): number {
  return text.split(word).length - 1;
}

export function maskScreen(screen: string): string {
  const rows = screen.split('\n').map((row) => row.trimEnd());
  const width = Math.max(...rows.map((row) => row.length));
  const secretWords = rows.map(() => new Set<string>());
  for (const first of rows.keys()) {
    const following = rows.slice(first + 1, first + LONGEST_STRETCH);
    const short = following.findIndex((row) => row.length < width - MARGIN);
    const stretch = [rows[first] as string, ...following.slice(0, short < 0 ? undefined : short + 1)];
    for (const gaps of GAPS) {
      const joined = stretch.map((row, index) => row.trim() + (gaps[index] ?? '')).join('');
      const masked = maskSecrets(joined);
      if (masked === joined) continue;
      for (const [index, row] of stretch.entries()) {
        for (const word of row.match(EDGE_WORDS) ?? []) {
          if (occurrences(masked, word) < occurrences(joined, word)) secretWords[first + index]?.add(word);
        }
      }
    }
  }
  const hide = (index: number) => (word: string) => (secretWords[index]?.has(word) ? '***' : word);
  // Each row is masked while its names are still there to be seen, and the whole once more for a key in PEM form.
  return maskSecrets(rows.map((row, index) => maskSecrets(row).replace(EDGE_WORDS, hide(index))).join('\n'));
}
