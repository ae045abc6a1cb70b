import { maskSecrets } from '../audit/mask.ts';

/** Agents that wrap their own text leave a small margin. */
const MARGIN = 8;

/** Masks a screen, on which a secret may run on from the end of one row into the next ones. */
export function maskScreen(screen: string): string {
  const rows = screen.split('\n');
  const width = Math.max(...rows.map((row) => row.length));
  const masked = rows.map((row) => maskSecrets(row));
  for (let first = 0; first < rows.length; first++) {
    // What the row's last word would be, had it not been wrapped.
    const parts = [rows[first] as string];
    for (let at = first; at + 1 < rows.length && (rows[at] as string).length >= width - MARGIN; at++) {
      const words = (rows[at + 1] as string).trim().split(/\s+/);
      parts.push(words[0] as string);
      if (words.length > 1) break;
    }
    const whole = maskSecrets(parts.join(''));
    if (whole === parts.map((part) => maskSecrets(part)).join('')) continue;
    // The row may itself begin with the end of a secret, which has been taken out.
    const isContinued = masked[first] !== maskSecrets(rows[first] as string);
    masked[first] = isContinued ? whole.replace(/\S+/, '') : whole;
    for (let at = first + 1; at < first + parts.length; at++) masked[at] = (masked[at] as string).replace(/\S+/, '');
    first += Math.max(0, parts.length - 2);
  }
  // A key in PEM form spans rows by nature.
  return maskSecrets(masked.join('\n'));
}
