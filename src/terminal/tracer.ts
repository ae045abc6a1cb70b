// A full-screen program that repaints fast draws over nearly all of its earlier output. Finding that is many times
// quicker than emulating it. The tracer follows text, colours and simple moves, and cuts them into strokes, each from
// one absolute move of the cursor to the next. Anything else ends a run of strokes, and is left to the scanner.
import { unicodeWidths } from './libraries.ts';
import { FRAME_MODES } from './modes.ts';
import {
  CR,
  CSI,
  DELETE,
  ERASE_LINE,
  ESC,
  FORWARD,
  isDigit,
  LF,
  MOVE,
  type Output,
  PRIVATE,
  RESET,
  SEMICOLON,
  SET,
  SGR,
  TO_COLUMN,
  withDigit,
} from './sequences.ts';
import { type Run, Strokes } from './strokes.ts';

const MAX_FOLLOWED = 64;
const SOFT_HYPHEN = 0xad;
/** What `follow` says of a sequence that it leaves to the scanner. */
const ENDS_RUN = 0;
const KEEPS_RUN = -1;

/** Offsets count in the model's journal. */
export class Tracer {
  /** Since here there was only text, colours and erasing in lines. */
  plainFrom = Number.POSITIVE_INFINITY;
  private runs: Run[] = [];
  private readonly strokes = new Strokes();
  private columns = 0;
  private rows = 0;
  private followsMoves = true;
  private row = 0;
  private column = 0;
  /** The character under way, the bytes that it lacks, and the least that it may be. */
  private codePoint = 0;
  private missing = 0;
  private least = 0;
  /** The end of the last run chose ASCII. Choosing it again, as ncurses does with each colour, changes nothing. */
  private isAscii = false;
  /** Drawing on half of a wide character blanks the other half, so a stroke may then reach one cell further. */
  private reach = 0;

  /** Returns the runs so far, and starts anew at offset 0. */
  restart({ columns, rows }: { columns: number; rows: number }): Run[] {
    this.endRun();
    const { runs } = this;
    [this.runs, this.columns, this.rows] = [[], columns, rows];
    this.plainFrom = Number.POSITIVE_INFINITY;
    return runs;
  }

  /** Returns the next sequence that the scanner must see. `base` is the offset of the output's first byte. */
  trace(output: Output, start: number, base: number, followsMoves: boolean): number {
    this.followsMoves = followsMoves;
    const { bytes, length } = output;
    let at = start;
    if (this.plainFrom > base + at) this.plainFrom = base + at;
    while (at < length) {
      const byte = bytes[at] as number;
      if (byte >= DELETE) {
        this.decode(byte);
        at++;
      } else if (this.missing > 0) this.giveUpCharacter();
      else if (byte >= 0x20) {
        const end = output.skipAscii(at + 1, length);
        this.print(end - at);
        at = end;
      } else if (byte !== ESC) {
        this.control(byte);
        at++;
      } else {
        const end = at + 2 < length && bytes[at + 1] === CSI ? this.follow(output, at, base) : ENDS_RUN;
        if (end === ENDS_RUN) this.meet(output, at);
        if (end <= 0) break;
        at = end;
      }
    }
    return at;
  }

  private meet(output: Output, start: number): void {
    const end = output.endOfSequence(start);
    // The scanner brings it again when it is whole.
    if (end < 0) return;
    const choosesAscii = end === start + 3 && output.bytes[start + 1] === 0x28 && output.bytes[start + 2] === 0x42;
    if (!(choosesAscii && this.isAscii)) this.endRun();
    this.isAscii = choosesAscii;
    this.plainFrom = Number.POSITIVE_INFINITY;
  }

  /** What ends a run lies in its last stroke, which is always played. */
  private endRun(): void {
    const run = this.strokes.finish(this.columns, this.rows, this.reach);
    if (run) this.runs.push(run);
  }

  private draw(from: number, to: number): void {
    const first = this.row * this.columns;
    this.strokes.draw(first + from, first + to);
  }

  private print(width: number): void {
    if (this.column + width <= this.columns) this.draw(this.column, this.column + width);
    else this.endRun();
    this.column = Math.min(this.column + width, this.columns);
  }

  private decode(byte: number): void {
    if (this.missing === 0 && byte >= 0xc2 && byte <= 0xf3) {
      this.missing = byte < 0xe0 ? 1 : byte < 0xf0 ? 2 : 3;
      this.least = byte < 0xe0 ? 0xa0 : byte < 0xf0 ? 0x800 : 0x10000;
      this.codePoint = byte & (0x3f >> this.missing);
    } else if (this.missing > 0 && (byte & 0xc0) === 0x80) {
      this.codePoint = (this.codePoint << 6) | (byte & 0x3f);
      if (--this.missing === 0) this.printCharacter(this.codePoint);
    } else this.giveUpCharacter();
  }

  private printCharacter(codePoint: number): void {
    const isDropped = codePoint < this.least || codePoint === SOFT_HYPHEN || codePoint >> 11 === 0xd800 >> 11;
    const width = isDropped ? 0 : unicodeWidths().wcwidth(codePoint);
    if (width === 2) this.reach = 1;
    if (width === 0) this.giveUpCharacter();
    else this.print(width);
  }

  private giveUpCharacter(): void {
    this.endRun();
    [this.missing, this.reach, this.isAscii] = [0, 1, false];
  }

  private control(byte: number): void {
    if (byte === CR) this.column = 0;
    else if (byte === LF && this.row + 1 < this.rows) this.moveTo(this.row + 1, this.column);
    else this.endRun();
  }

  private moveTo(row: number, column: number): void {
    this.row = Math.max(0, row);
    this.column = Math.max(0, Math.min(column, this.columns - 1));
  }

  /** Returns the end of a control sequence that needs no more attention. */
  private follow(output: Output, start: number, base: number): number {
    const { bytes } = output;
    const lead = bytes[start + 2] as number;
    const last = lead > PRIVATE ? start + 2 : output.skipParameters(start + (lead === PRIVATE ? 3 : 2));
    if (last >= output.length || last - start > MAX_FOLLOWED) return ENDS_RUN;
    const final = bytes[last] as number;
    if (final !== SGR || lead === PRIVATE) return this.followNumbers(bytes, start, last, base);
    const afterZero = lead === 0x30 ? (bytes[start + 3] as number) : lead;
    const resets = afterZero === SGR || afterZero === SEMICOLON;
    if (!resets && (lead === 0x30 || !isDigit(lead))) return ENDS_RUN;
    this.strokes.changePen(resets);
    return last + 1;
  }

  /** For a sequence with up to two numbers, whose last byte is at `last`. */
  private followNumbers(bytes: Buffer, start: number, last: number, base: number): number {
    const final = bytes[last];
    const isPrivate = bytes[start + 2] === PRIVATE;
    let at = start + (isPrivate ? 3 : 2);
    let first = 0;
    let second = 0;
    for (; isDigit(bytes[at] as number); at++) first = withDigit(first, bytes[at] as number);
    if (final === MOVE && bytes[at] === SEMICOLON) {
      for (at++; isDigit(bytes[at] as number); at++) second = withDigit(second, bytes[at] as number);
    }
    if (at < last) return ENDS_RUN;
    if (isPrivate) return (final === SET || final === RESET) && FRAME_MODES.includes(first) ? KEEPS_RUN : ENDS_RUN;
    if (final === ERASE_LINE && (first === 0 || first === 2)) {
      this.draw(first === 0 ? this.column : 0, this.columns);
      return last + 1;
    }
    if (final === MOVE && first <= this.rows && this.followsMoves) {
      this.strokes.begin(base + start);
      this.moveTo(first - 1, second - 1);
    } else if (final === FORWARD) this.moveTo(this.row, this.column + (first || 1));
    else if (final === TO_COLUMN) this.moveTo(this.row, first - 1);
    else return ENDS_RUN;
    this.plainFrom = base + last + 1;
    return last + 1;
  }
}
