// Pieces of output that follow each other, the cells that each draws, and which of them leave no trace.

export interface Run {
  start: number;
  /** The ranges of bytes that can be left out, in order, if no mode changes what the output does. */
  hidden: [number, number][];
}

// What a stroke does with the colours and style.
export const INHERITS = 1;
export const CHANGES = 2;
export const RESETS = 4;

// The fields of a span, which is what a stroke draws between two moves of the cursor.
export const START = 0;
export const PEN = 1;
export const FROM = 2;
export const TO = 3;
export const SPAN = 4;

/** Past any journal. Infinity would slow each field that holds it. */
export const NO_OFFSET = 0x3fffffff;
const CELLS_PER_BYTE = 2;

export function afterDrawing(pen: number): number {
  return pen & RESETS ? pen : pen | INHERITS;
}

export class Strokes {
  /** A flood adds them by the million, so their room is kept. */
  private spans = new Int32Array(256 * SPAN);
  private length = 0;
  /** Where the bytes of the stroke under way begin. */
  private start = NO_OFFSET;

  begin(start: number): void {
    this.start = start;
  }

  /** `pen` is for all of the stroke so far. Cells count row by row, and `to` is the one past the last. */
  add(pen: number, from: number, to: number): void {
    const { start, length } = this;
    if (start === NO_OFFSET) return;
    const spans = length < this.spans.length ? this.spans : this.grow();
    spans[length + START] = start;
    spans[length + PEN] = pen;
    spans[length + FROM] = from;
    spans[length + TO] = to;
    this.length = length + SPAN;
  }

  private grow(): Int32Array {
    const spans = new Int32Array(this.length * 2);
    spans.set(this.spans);
    this.spans = spans;
    return spans;
  }

  /** Ends the run, and returns it unless it is short. A stroke may affect `reach` cells beside its own, in the row. */
  finish(columns: number, rows: number, reach: number): Run | undefined {
    if (this.start === NO_OFFSET) return undefined;
    const start = this.spans[START] as number;
    // Looking costs a step for each cell, which is a small part of emulating a byte.
    const isLong = (this.start - start) * CELLS_PER_BYTE > columns * rows;
    const run = isLong ? { start, hidden: this.hidden(new Cover(columns, rows, reach)) } : undefined;
    this.length = 0;
    this.start = NO_OFFSET;
    return run;
  }

  /** Goes from the last stroke to the first. */
  private hidden(cover: Cover): [number, number][] {
    const { spans, length } = this;
    const ranges: [number, number][] = [];
    let isPenNeeded = true;
    let nextStart = 0;
    let nextPlayed = 0;
    for (let end = length, first = length; end > 0; end = first) {
      const start = spans[end - SPAN + START] as number;
      const pen = spans[end - SPAN + PEN] as number;
      // The last one leaves the cursor where it is.
      let isSeen = end === length;
      do {
        first -= SPAN;
        isSeen ||= !cover.hides(spans[first + FROM] as number, spans[first + TO] as number);
      } while (first > 0 && spans[first - SPAN + START] === start);
      for (let at = first; isSeen && at < end; at += SPAN)
        cover.add(spans[at + FROM] as number, spans[at + TO] as number);
      if (isSeen || (isPenNeeded && pen & CHANGES)) {
        if (nextStart < nextPlayed) ranges.push([nextStart, nextPlayed]);
        nextPlayed = start;
      }
      nextStart = start;
      if (pen & RESETS) isPenNeeded = false;
      if (isSeen && pen & INHERITS) isPenNeeded = true;
    }
    if (nextStart < nextPlayed) ranges.push([nextStart, nextPlayed]);
    return ranges.reverse();
  }
}

/** The cells that are drawn later. */
class Cover {
  /** For each cell, 0 or a distance over which all are covered. */
  private readonly skips: Int32Array;
  private readonly columns: number;
  private readonly reach: number;

  constructor(columns: number, rows: number, reach: number) {
    this.skips = new Int32Array(columns * rows);
    this.columns = columns;
    this.reach = reach;
  }

  hides(from: number, to: number): boolean {
    const { reach, columns } = this;
    if (reach === 0 || from === to) return this.has(from, to);
    return this.has(from % columns ? from - reach : from, to % columns ? to + reach : to);
  }

  add(from: number, to: number): void {
    for (let at = from; at < to; at++) this.skips[at] ||= 1;
  }

  private has(from: number, to: number): boolean {
    const { skips } = this;
    let at = from;
    while (at < to && skips[at] !== 0) at += skips[at] as number;
    if (at > from) skips[from] = at - from;
    return at >= to;
  }
}
