// A full-screen program that repaints fast draws over nearly all of its earlier output. Finding that is many times
// quicker than emulating it. Output is cut into strokes, each from one absolute move of the cursor to the next, and a
// stroke is left out when later ones draw all of its cells again. Whatever is not understood here is always played.
import { FRAME_MODES } from './modes.ts';
import {
  CR,
  CSI,
  DELETE,
  ERASE_DISPLAY,
  ERASE_LINE,
  ESC,
  FORWARD,
  isDigit,
  LF,
  MOVE,
  Output,
  PRIVATE,
  RESET,
  SEMICOLON,
  SET,
  SGR,
  TO_COLUMN,
} from './sequences.ts';
import { Strokes } from './strokes.ts';

export interface Canvas {
  /** Whether output has its usual effect, which no mode changes. */
  isPlain(): boolean;
  widthOf(codePoint: number): number;
  play(bytes: Uint8Array): void;
}

const MAX_FOLLOWED = 64;
const MAX_NUMBER = 9999;
const SMALLEST_OF_LENGTH = [0, 0, 0xa0, 0x800, 0x10000];

export class OverdrawFilter {
  private readonly canvas: Canvas;
  private readonly strokes = new Strokes();
  private columns = 0;
  private rows = 0;
  private row = 0;
  private column = 0;
  private played = 0;
  /** The last thing played chose ASCII, so choosing it again, as ncurses does with each colour, changes nothing. */
  private isAscii = false;
  /** Drawing on half of a wide character blanks the other half, so a stroke may then reach one cell further. */
  private reach = 0;

  constructor(canvas: Canvas) {
    this.canvas = canvas;
  }

  play(bytes: Buffer, { columns, rows }: { columns: number; rows: number }): void {
    [this.columns, this.rows, this.played, this.isAscii] = [columns, rows, 0, false];
    const output = new Output(bytes);
    for (let at = 0; at < output.length; ) {
      const byte = bytes[at] as number;
      if (byte === ESC) at = this.sequence(output, at);
      else if (byte < 0x20) this.control(bytes, at++);
      else if (byte >= DELETE) at = this.character(bytes, at);
      else {
        const end = output.skipAscii(at + 1, output.length);
        this.print(bytes, end - at);
        at = end;
      }
    }
    this.endStrokes(bytes);
    this.canvas.play(bytes.subarray(this.played));
  }

  /** At something that is not understood. The stroke that it lies in is the last, and so is played whole. */
  private endStrokes(bytes: Buffer): void {
    const { strokes, canvas } = this;
    if (strokes.count > 1) {
      canvas.play(bytes.subarray(this.played, strokes.start));
      this.played = strokes.start;
      for (const [start, end] of canvas.isPlain() ? strokes.hidden(this.columns * this.rows, this.reach) : []) {
        canvas.play(bytes.subarray(this.played, start));
        this.played = end;
      }
    }
    strokes.clear();
  }

  private draw(from: number, to: number): void {
    const first = this.row * this.columns;
    this.strokes.draw(first + from, first + to);
  }

  private print(bytes: Buffer, width: number): void {
    if (width > 0 && this.column + width <= this.columns) this.draw(this.column, this.column + width);
    else this.endStrokes(bytes);
    this.column += width;
  }

  private character(bytes: Buffer, start: number): number {
    const lead = bytes[start] as number;
    const size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    const width = this.widthAt(bytes, start, size);
    if (width !== 1) this.reach = 1;
    this.print(bytes, width);
    return start + (width === 0 ? 1 : size);
  }

  /** 0 for what is no character of its own. */
  private widthAt(bytes: Buffer, start: number, size: number): number {
    const lead = bytes[start] as number;
    if (lead < 0xc2 || lead > 0xf3 || start + size > bytes.length) return 0;
    let codePoint = lead & (0x7f >> size);
    for (let at = start + 1; at < start + size; at++) {
      if (((bytes[at] as number) & 0xc0) !== 0x80) return 0;
      codePoint = (codePoint << 6) | ((bytes[at] as number) & 0x3f);
    }
    const isDropped = (codePoint >= 0xd800 && codePoint <= 0xdfff) || codePoint === 0xad;
    return isDropped || codePoint < (SMALLEST_OF_LENGTH[size] as number) ? 0 : this.canvas.widthOf(codePoint);
  }

  private control(bytes: Buffer, at: number): void {
    if (bytes[at] === CR) this.column = 0;
    else if (bytes[at] === LF && this.row + 1 < this.rows) this.moveTo(this.row + 1, this.column);
    else this.endStrokes(bytes);
  }

  private moveTo(row: number, column: number): void {
    this.row = Math.max(0, Math.min(row, this.rows - 1));
    this.column = Math.max(0, Math.min(column, this.columns - 1));
  }

  private sequence(output: Output, start: number): number {
    const { bytes } = output;
    const understood = start + 3 < output.length && bytes[start + 1] === CSI ? this.follow(output, start) : 0;
    if (understood > 0) return understood;
    const end = output.endOfSequence(start);
    const choosesAscii = end === start + 3 && bytes[start + 1] === 0x28 && bytes[start + 2] === 0x42;
    if (!(choosesAscii && this.isAscii)) this.endStrokes(bytes);
    this.isAscii = choosesAscii;
    return end < 0 ? output.length : end;
  }

  /** Returns the end of a control sequence, or 0 if it is not understood. */
  private follow(output: Output, start: number): number {
    const { bytes } = output;
    const isPrivate = bytes[start + 2] === PRIVATE;
    let at = start + (isPrivate ? 3 : 2);
    const last = output.skipParameters(at);
    if (last + 4 > output.length || last - start > MAX_FOLLOWED) return 0;
    const final = bytes[last];
    let first = 0;
    let second = 0;
    for (; isDigit(bytes[at] as number); at++) first = withDigit(first, bytes[at] as number);
    if (at < last && bytes[at] !== SEMICOLON && first === 0) return 0;
    if (isPrivate) return (final === SET || final === RESET) && at === last && FRAME_MODES.includes(first) ? at + 1 : 0;
    if (final === SGR) this.strokes.changePen(first === 0);
    else if (final === MOVE) {
      if (bytes[at] === SEMICOLON) at++;
      for (; at < last && isDigit(bytes[at] as number); at++) second = withDigit(second, bytes[at] as number);
      if (at < last) return 0;
      this.strokes.begin(start);
      this.moveTo(first - 1, second - 1);
    } else if (at < last) return 0;
    else if (final === ERASE_LINE && (first === 0 || first === 2)) this.draw(first ? 0 : this.column, this.columns);
    else if (final === ERASE_DISPLAY && first === 0) this.draw(this.column, (this.rows - this.row) * this.columns);
    else if (final === FORWARD) this.moveTo(this.row, this.column + (first || 1));
    else if (final === TO_COLUMN) this.moveTo(this.row, first - 1);
    else return 0;
    return last + 1;
  }
}

function withDigit(number: number, digit: number): number {
  return number > MAX_NUMBER ? number : number * 10 + digit - 0x30;
}
