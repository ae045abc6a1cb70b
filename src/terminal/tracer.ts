// A full-screen program that repaints fast draws over nearly all of its earlier output. Finding that is many times
// quicker than emulating it. The tracer follows text, colours and simple moves, and cuts them into strokes, each from
// one absolute move of the cursor to the next. Anything else ends a run of strokes, and is left to the scanner.
import { CharacterReader, shortSize, UNFINISHED } from './characters.ts';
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
  MAX_SEQUENCE,
  MOVE,
  type Output,
  PRIVATE,
  RESET,
  SEMICOLON,
  SET,
  SGR,
  SPACE,
  TO_COLUMN,
  withDigit,
} from './sequences.ts';
import { afterDrawing, CHANGES, NO_OFFSET, RESETS, type Run, Strokes } from './strokes.ts';

/** Offsets count in the model's journal. */
export class Tracer {
  /** Since here there was only text, colours and erasing in lines. */
  plainFrom: number = NO_OFFSET;
  private runs: Run[] = [];
  private readonly strokes = new Strokes();
  private readonly characters = new CharacterReader();
  private columns = 0;
  private rows = 0;
  private row = 0;
  private column = 0;
  /** What the stroke under way has done with the pen. */
  private pen = 0;
  /** Since the last move, the row is drawn from here to the cursor, or to its end if it was erased. */
  private drawnFrom = 0;
  private isErased = false;
  /** The end of the last run chose ASCII. Choosing it again, as ncurses does with each colour, changes nothing. */
  private isAscii = false;
  /** Drawing on half of a wide character blanks the other half, so a stroke may then reach one cell further. */
  private reach = 0;

  /** Returns the runs so far, and starts anew at offset 0. */
  restart({ columns, rows }: { columns: number; rows: number }): Run[] {
    this.endRun();
    const { runs } = this;
    [this.runs, this.columns, this.rows, this.plainFrom] = [[], columns, rows, NO_OFFSET];
    return runs;
  }

  /** Returns the next sequence that the scanner must see. `base` is the offset of the output's first byte. */
  trace(output: Output, start: number, base: number, followsMoves: boolean): number {
    if (this.plainFrom > base + start) this.plainFrom = base + start;
    let at = this.characters.width === UNFINISHED ? this.readCharacter(output, start) : start;
    while (true) {
      at = this.follow(output, at, base, followsMoves);
      if (at === output.length) return at;
      const byte = output.bytes[at] as number;
      if (byte === ESC) {
        this.meet(output, at);
        return at;
      }
      if (byte >= DELETE) at = this.readCharacter(output, at);
      else {
        this.endRun();
        at = output.skipAscii(at + 1);
      }
    }
  }

  /**
   * Goes on up to the first thing that is not everyday drawing. A flood spends most of its time here, so it is
   * one loop with its state in locals, and calls only what is small enough for V8 to inline.
   */
  private follow(output: Output, start: number, base: number, followsMoves: boolean): number {
    const { bytes } = output;
    const { columns, rows, strokes, characters } = this;
    let { row, column, pen, drawnFrom, isErased } = this;
    let at = start;
    for (let end = at + 1; ; at = end++) {
      let byte = bytes[at] as number;
      if (byte >= SPACE) {
        end = byte < DELETE ? output.skipAscii(end) : at + shortSize(byte);
        const width = byte < DELETE ? end - at : characters.recall(output.wordAt(at));
        if (width === 0 || column + width > columns) break;
        column += width;
        pen = afterDrawing(pen);
        continue;
      }

      let toRow = row;
      let toColumn = 0;
      if (byte === ESC) {
        if (bytes[end] !== CSI) break;
        let first = 0;
        let second = 0;
        for (byte = bytes[++end] as number; isDigit(byte); byte = bytes[++end] as number)
          first = withDigit(first, byte);
        if (byte === SEMICOLON) {
          for (byte = bytes[++end] as number; isDigit(byte); byte = bytes[++end] as number) {
            second = withDigit(second, byte);
          }
        }
        // Only colours have more than two numbers.
        const hasMore = byte < PRIVATE;
        if (hasMore) end = output.skipParameters(end);
        if (end++ - at > MAX_SEQUENCE) break;
        if (byte === SGR || (hasMore && bytes[end - 1] === SGR)) {
          pen |= first === 0 ? CHANGES | RESETS : CHANGES;
          continue;
        }
        if (byte === ERASE_LINE && (first === 0 || first === 2)) {
          if (first === 2) drawnFrom = 0;
          isErased = true;
          pen = afterDrawing(pen);
          continue;
        }
        if (byte === MOVE && first <= rows && followsMoves) {
          toRow = Math.max(0, first - 1);
          toColumn = second - 1;
        } else if (byte === FORWARD) toColumn = column + (first || 1);
        else if (byte === TO_COLUMN) toColumn = first - 1;
        else break;
        this.plainFrom = base + end;
      } else if (byte === LF && row + 1 < rows) {
        toRow = row + 1;
        toColumn = column;
      } else if (byte !== CR) break;

      strokes.add(pen, row * columns + drawnFrom, row * columns + (isErased ? columns : column));
      if (byte === MOVE) {
        strokes.begin(base + at);
        pen = 0;
      }
      row = toRow;
      drawnFrom = column = Math.max(0, Math.min(toColumn, columns - 1));
      isErased = false;
    }
    this.row = row;
    this.column = column;
    this.pen = pen;
    this.drawnFrom = drawnFrom;
    this.isErased = isErased;
    return at;
  }

  /** For a sequence that is left to the scanner. */
  private meet(output: Output, start: number): void {
    const end = output.endOfSequence(start);
    // The scanner brings an unfinished one again when it is whole.
    if (end < 0 || switchesFrameMode(output.bytes, start, end)) return;
    const choosesAscii = end === start + 3 && output.bytes[start + 1] === 0x28 && output.bytes[start + 2] === 0x42;
    if (!(choosesAscii && this.isAscii)) this.endRun();
    this.isAscii = choosesAscii;
    this.plainFrom = NO_OFFSET;
  }

  private readCharacter(output: Output, start: number): number {
    const end = this.characters.read(output, start);
    const { width } = this.characters;
    if (width === UNFINISHED) return end;
    if (width !== 1) this.reach = 1;
    if (width === 0) this.isAscii = false;
    if (width === 0 || this.column + width > this.columns) this.endRun();
    else this.column += width;
    this.pen = afterDrawing(this.pen);
    return end;
  }

  /** What ends a run lies in its last stroke, which is always played. The cursor is unknown until the next run. */
  private endRun(): void {
    const { columns, strokes } = this;
    const first = this.row * columns;
    strokes.add(this.pen, first + this.drawnFrom, first + (this.isErased ? columns : this.column));
    const run = strokes.finish(columns, this.rows, this.reach);
    if (run) this.runs.push(run);
    this.row = this.column = 0;
  }
}

function switchesFrameMode(bytes: Buffer, start: number, end: number): boolean {
  if (bytes[start + 1] !== CSI || bytes[start + 2] !== PRIVATE) return false;
  let at = start + 3;
  let mode = 0;
  for (; isDigit(bytes[at] as number); at++) mode = withDigit(mode, bytes[at] as number);
  return at === end - 1 && (bytes[at] === SET || bytes[at] === RESET) && FRAME_MODES.includes(mode);
}
