// The parts that every dialog is made of: a titled rule, text that scrolls, and a row of key hints.

import { CTRL } from '../text/keys.ts';
import type { Input } from './input.ts';
import type { Size } from './screen.ts';
import { clip, flow, type Line, type Look, widthOf, wrap } from './styled.ts';

const MARGIN = ' ';
const WHEEL_ROWS = 3;

export function innerWidth({ columns }: Size): number {
  return Math.max(1, columns - 2 * MARGIN.length);
}

/** `content` is given the rows that the title and the hints leave. */
export function sheet(size: Size, title: string, look: Look, hints: Line[], content: (room: number) => Line[]): Line[] {
  const heading = clip([{ text: title, style: 'bold' }], size.columns - 6);
  const rest = '─'.repeat(Math.max(0, size.columns - widthOf(heading) - 4));
  const rule: Line = [{ text: '── ', style: look }, ...heading, { text: ` ${rest}`, style: look }];
  const footer = [[], ...flow(hints, innerWidth(size))];
  const room = Math.max(1, size.rows - footer.length - 1);
  const lines = [...content(room), ...footer].map((line) => [{ text: MARGIN }, ...line]);
  return [rule, ...lines].slice(0, size.rows);
}

/** A key's name for a dialog: `up`, `y`, `ctrl+c`. The wheel is `wheelup` and `wheeldown`. */
export function nameOf(input: Input): string | undefined {
  if (input.kind === 'mouse') {
    const button = /^\x1b\[(?:<(6[45]);|M([`a]))/.exec(input.bytes.toString('latin1'));
    return button ? (button[1] === '64' || button[2] === '`' ? 'wheelup' : 'wheeldown') : undefined;
  }
  if (input.kind !== 'key') return undefined;
  const { name, modifiers, text } = input.key;
  return text ?? (modifiers === CTRL ? `ctrl+${name}` : modifiers ? `${modifiers}+${name}` : name);
}

export function dismisses(name: string | undefined): boolean {
  return name === 'escape' || name === 'ctrl+c';
}

export function linesOfText(text: string): Line[] {
  return text.split(/\r?\n/).map((line) => [{ text: line.replaceAll('\t', '    ') }]);
}

export class ScrollingText {
  /** Whether it was longer than its room when last shown. */
  overflows = false;
  private top = 0;
  private page = 1;
  private lines: Line[];
  /** The rows of the first `count` lines. Wrapping goes only as far as the user has scrolled. */
  private wrapped = { width: 0, count: 0, rows: [] as Line[] };

  constructor(lines: Line[] = []) {
    this.lines = lines;
  }

  replace(lines: Line[]): void {
    this.lines = lines;
    this.wrapped.width = 0;
  }

  /** Returns whether the key scrolls. */
  scroll(name: string | undefined): boolean {
    const { page } = this;
    const steps: Record<string, number> = {
      up: -1,
      down: 1,
      wheelup: -WHEEL_ROWS,
      wheeldown: WHEEL_ROWS,
      pageup: -page,
      pagedown: page,
      ' ': page,
      home: Number.NEGATIVE_INFINITY,
      end: Number.MAX_SAFE_INTEGER,
    };
    const step = this.overflows && name !== undefined ? steps[name] : undefined;
    if (step !== undefined) this.top = Math.max(0, this.top + step);
    return step !== undefined;
  }

  render(width: number, room: number): Line[] {
    if (this.wrapped.width !== width) this.wrapped = { width, count: 0, rows: [] };
    const { wrapped, lines } = this;
    while (wrapped.count < lines.length && wrapped.rows.length <= this.top + room) {
      for (const row of wrap(lines[wrapped.count++] as Line, width)) wrapped.rows.push(row);
    }
    this.overflows = wrapped.rows.length > room;
    if (!this.overflows) return wrapped.rows;
    this.page = Math.max(1, room - 1);
    this.top = Math.min(this.top, wrapped.rows.length - this.page);
    const below = wrapped.rows.length - this.top - this.page + lines.length - wrapped.count;
    const more = [this.top > 0 && `↑ ${this.top} above`, below > 0 && `↓ ${below} more`].filter(Boolean).join('  ');
    return [...wrapped.rows.slice(this.top, this.top + this.page), [{ text: more, style: 'yellow' }]];
  }
}
