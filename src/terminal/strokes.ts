// Pieces of output that follow each other, the cells that each draws, and which of them leave no trace.

export interface Run {
  start: number;
  /** The ranges of bytes that can be left out, in order, if no mode changes what the output does. */
  hidden: [number, number][];
}

// What a stroke does with the colours and style.
const INHERITS = 1;
const CHANGES = 2;
const RESETS = 4;

const CELLS_PER_BYTE = 2;

/** Numbers that a flood adds by the million, so their room is kept. */
class List {
  values = new Int32Array(1024);
  length = 0;

  push(value: number): void {
    if (this.length === this.values.length) {
      const values = new Int32Array(this.length * 2);
      values.set(this.values);
      this.values = values;
    }
    this.values[this.length++] = value;
  }
}

export class Strokes {
  /** For each stroke: where its bytes start, where its spans start, and what it does with the pen. */
  private readonly starts = new List();
  private readonly firstSpans = new List();
  private readonly pens = new List();
  /** Pairs of a first cell and the one past the last, counted row by row. */
  private readonly spans = new List();

  begin(start: number): void {
    this.starts.push(start);
    this.firstSpans.push(this.spans.length);
    this.pens.push(0);
  }

  changePen(resets: boolean): void {
    const { values, length } = this.pens;
    if (length > 0) values[length - 1] = (values[length - 1] as number) | (resets ? CHANGES | RESETS : CHANGES);
  }

  draw(from: number, to: number): void {
    const { values, length } = this.pens;
    if (length === 0) return;
    const pen = values[length - 1] as number;
    if (!(pen & RESETS)) values[length - 1] = pen | INHERITS;
    const { spans } = this;
    const hasSpan = spans.length > (this.firstSpans.values[length - 1] as number);
    if (hasSpan && spans.values[spans.length - 1] === from) spans.length--;
    else spans.push(from);
    spans.push(to);
  }

  /** Ends the run, and returns it unless it is short. A stroke may affect `reach` cells beside its own, in the row. */
  finish(columns: number, rows: number, reach: number): Run | undefined {
    const { length, values } = this.starts;
    if (length === 0) return undefined;
    const start = values[0] as number;
    // Looking costs a step for each cell, which is a small part of emulating a byte.
    const isLong = ((values[length - 1] as number) - start) * CELLS_PER_BYTE > columns * rows;
    const run = isLong ? { start, hidden: this.hidden(columns, rows, reach) } : undefined;
    this.starts.length = this.firstSpans.length = this.pens.length = this.spans.length = 0;
    return run;
  }

  private hidden(columns: number, rows: number, reach: number): [number, number][] {
    const count = this.starts.length;
    const [starts, firstSpans, pens, spans] = [this.starts, this.firstSpans, this.pens, this.spans].map(
      (list) => list.values,
    ) as [Int32Array, Int32Array, Int32Array, Int32Array];
    const cover = new Cover(columns * rows);
    const ranges: [number, number][] = [];
    let isPenNeeded = true;
    for (let stroke = count - 1, last = this.spans.length; stroke >= 0; stroke--) {
      const first = firstSpans[stroke] as number;
      const pen = pens[stroke] as number;
      // The last one leaves the cursor where it is.
      let isSeen = stroke === count - 1;
      for (let at = first; at < last && !isSeen; at += 2) {
        const from = spans[at] as number;
        const to = spans[at + 1] as number;
        isSeen = !cover.has(reach && from % columns ? from - reach : from, reach && to % columns ? to + reach : to);
      }
      for (let at = first; at < last && isSeen; at += 2) cover.add(spans[at] as number, spans[at + 1] as number);
      last = first;
      if (!isSeen && !(isPenNeeded && pen & CHANGES)) {
        const later = ranges.at(-1);
        if (later && later[0] === starts[stroke + 1]) later[0] = starts[stroke] as number;
        else ranges.push([starts[stroke] as number, starts[stroke + 1] as number]);
      }
      if (pen & RESETS) isPenNeeded = false;
      if (isSeen && pen & INHERITS) isPenNeeded = true;
    }
    return ranges.reverse();
  }
}

/** The cells that are drawn later. */
class Cover {
  /** For each cell, 0 or a distance over which all are covered. */
  private readonly skips: Int32Array;

  constructor(cells: number) {
    this.skips = new Int32Array(cells);
  }

  has(from: number, to: number): boolean {
    const { skips } = this;
    let at = from;
    while (at < to && skips[at] !== 0) at += skips[at] as number;
    if (at > from) skips[from] = at - from;
    return at >= to;
  }

  add(from: number, to: number): void {
    for (let at = from; at < to; at++) this.skips[at] ||= 1;
  }
}
