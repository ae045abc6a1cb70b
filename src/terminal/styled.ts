// Lines of styled text, measured in the terminal's columns. Whatever a span holds is printed as plain text.
import type { Style } from '../runtime/ui.ts';
import { plainLine } from '../text/plain.ts';
import { unicodeWidths } from './libraries.ts';

export type Look = Style | 'selected' | 'key' | `${'blue' | 'green' | 'yellow' | 'red' | 'magenta'}-badge`;
export interface Span {
  text: string;
  style?: Look;
}
export type Line = Span[];

/** In colour, and under NO_COLOR. */
const LOOKS: Record<Look, [string, string]> = {
  bold: ['1', '1'],
  dim: ['2', '2'],
  italic: ['3', '3'],
  red: ['31', '0'],
  green: ['32', '0'],
  yellow: ['33', '0'],
  cyan: ['36', '0'],
  key: ['1;36', '1'],
  selected: ['1;7', '1;7'],
  'blue-badge': ['1;97;44', '1;7'],
  'green-badge': ['30;42', '1;7'],
  'yellow-badge': ['30;43', '1;7'],
  'red-badge': ['1;97;41', '1;7'],
  'magenta-badge': ['1;97;45', '1;7'],
};

/** Latin text, punctuation, arrows and box drawing: planguard's own words need no table. */
const NARROW = /^[ -~\xa0-\xac\xae-\u02ff\u2010-\u2027\u2030-\u205e\u2190-\u22ff\u2500-\u25fc]*$/;

function textWidth(text: string): number {
  if (NARROW.test(text)) return text.length;
  let width = 0;
  for (const character of text) width += unicodeWidths().wcwidth(character.codePointAt(0) as number);
  return width;
}

function plain(line: Line): Line {
  return line.map(({ text, style }) => ({ text: plainLine(text), style }));
}

export function widthOf(line: Line): number {
  return plain(line).reduce((sum, { text }) => sum + textWidth(text), 0);
}

/** Cuts a line that is too wide, and marks the cut. */
export function clip(line: Line, width: number): Line {
  if (widthOf(line) <= width) return line;
  const clipped: Line = [];
  let room = width - 1;
  for (const { text, style } of plain(line)) {
    let kept = '';
    for (const character of text) {
      room -= textWidth(character);
      if (room < 0) return width < 1 ? [] : [...clipped, { text: `${kept}…`, style }];
      kept += character;
    }
    clipped.push({ text: kept, style });
  }
  return clipped;
}

/** Breaks a line between words where it can. Later rows keep the first one's indent, unless one is given. */
export function wrap(line: Line, width: number, hanging?: number): Line[] {
  if (widthOf(line) <= width) return [line];
  const indent = Math.min(hanging ?? /^ */.exec(line[0]?.text ?? '')?.[0].length ?? 0, Math.max(0, width >> 1));
  const rows: Line[] = [[]];
  let used = 0;
  const add = (text: string, style: Look | undefined): void => {
    const size = textWidth(text);
    if (used + size > width && used > indent) {
      if (text === ' ') return;
      rows.push([{ text: ' '.repeat(indent) }]);
      used = indent;
    }
    const row = rows.at(-1) as Line;
    const last = row.at(-1);
    if (last && last.style === style) last.text += text;
    else row.push({ text, style });
    used += size;
  };
  for (const { text, style } of plain(line)) {
    for (const word of text.match(/ |[^ ]+/g) ?? []) {
      for (const piece of textWidth(word) > width - indent ? word : [word]) add(piece, style);
    }
  }
  return rows;
}

/** Sets items side by side, on as few rows as they need. */
export function flow(items: Line[], width: number, gap = '   '): Line[] {
  const rows: Line[] = [];
  for (const item of items) {
    const row = rows.at(-1);
    if (row && widthOf(row) + gap.length + widthOf(item) <= width) row.push({ text: gap }, ...item);
    else rows.push([...item]);
  }
  return rows;
}

/** One part at each end of a row. The left one gives way. */
export function spread(left: Line, right: Line, width: number): Line {
  const start = clip(left, width - widthOf(right) - (right.length > 0 ? 1 : 0));
  return [...start, { text: ' '.repeat(Math.max(0, width - widthOf(start) - widthOf(right))) }, ...right];
}

export function hint(key: string, action: string): Line {
  return [
    { text: key, style: 'key' },
    { text: ` ${action}`, style: 'dim' },
  ];
}

export function paint(line: Line, width: number): string {
  const look = process.env.NO_COLOR ? 1 : 0;
  return plain(clip(line, width))
    .map(({ text, style }) => (style ? `\x1b[${LOOKS[style][look]}m${text}\x1b[0m` : text))
    .join('');
}
