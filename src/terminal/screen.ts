// Passes the agent's output to the user's terminal, and adds the status line (or the title) where that disturbs nothing.
import { plainLine } from '../text/plain.ts';
import { ScreenModel } from './model.ts';
import { isPartOfFrame, MODE, TerminalModes } from './modes.ts';
import { Outbox } from './outbox.ts';
import { ReservedRow } from './reserved-row.ts';
import { SavedCursor } from './saved-cursor.ts';
import { OutputScanner, type Sequence } from './scanner.ts';
import { moveTo, type Snapshot } from './snapshot.ts';
import { type Line, paint } from './styled.ts';

export interface Size {
  columns: number;
  rows: number;
}

export interface ScreenHost {
  /** Where the mode is shown. */
  indicator: 'row' | 'title' | 'none';
  /** The bytes are valid only during the call. */
  write(bytes: Buffer): void;
  statusLine(width: number): Line;
  title(): string;
  /** `leaveSequence` may have changed. */
  modesChanged(): void;
}

const MIN_ROWS = 4;
const [PUSH_TITLE, POP_TITLE] = ['\x1b[22;2t', '\x1b[23;2t'];
/** How long the status line waits for the agent to restore its saved cursor, and to end a frame or a sequence. */
const [CURSOR_WAIT, OUTPUT_WAIT] = [50, 2000];
const PLACES_CURSOR = new Set(['[H', '[f', '[d', '[A', '[B', '[E', '[F', '[r', 'c']);

export function agentRows({ rows }: Size, indicator: ScreenHost['indicator']): number {
  return indicator === 'row' && rows >= MIN_ROWS ? rows - 1 : rows;
}

export class Screen {
  readonly modes: TerminalModes = new TerminalModes();
  readonly savedCursor: SavedCursor = new SavedCursor(() => this.snapshot().savedCursor);
  size: Size;
  /** Something else has the screen, so the status line waits. */
  covered = true;
  private row: ReservedRow | undefined;
  private readonly model: ScreenModel;
  private readonly scanner = new OutputScanner({
    pass: (bytes) => this.pass(bytes),
    glance: (sequence) => this.glance(sequence),
    sequence: (sequence) => this.sequence(sequence),
    freeRows: () => this.row?.freeRows ?? Number.POSITIVE_INFINITY,
    command: (text) => this.command(text),
  });
  private readonly host: ScreenHost;
  private readonly outbox = new Outbox();
  /** The place in the outbox just after the agent saved its cursor. */
  private savedAt: number | undefined;
  /** A new size that waits for the end of a sequence. */
  private nextSize: Size | undefined;
  private stale = true;
  private drawing: string | undefined;
  private agentTitle = '';
  /** The cursor may stand just past the end of a row. */
  private mayWrap = false;
  private fedAt = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(size: Size, host: ScreenHost) {
    this.size = size;
    this.host = host;
    this.row = this.reserveRow();
    this.model = new ScreenModel(this.agentSize, {
      isAlternate: () => this.modes.alternate !== undefined,
      preamble: () => (this.modes.alternate ? '\x1b[?1049h' : '') + this.region,
    });
  }

  get agentSize(): Size {
    return { columns: this.size.columns, rows: agentRows(this.size, this.host.indicator) };
  }

  /** Sets the scroll region that is in use. */
  get region(): string {
    return this.row?.setRegion ?? '';
  }

  /** Between two sequences and characters, and outside a frame. */
  get atRest(): boolean {
    return this.scanner.atRest && !this.modes.isOn(MODE.frame);
  }

  snapshot(): Snapshot {
    return this.model.snapshot();
  }

  /** Takes at most `MAX_CHUNK` bytes. */
  feed(bytes: Buffer): void {
    this.fedAt = performance.now();
    this.model.reserve();
    this.scanner.scan(bytes);
    if (this.savedAt !== undefined && this.savedCursor.isHeld && !this.modes.alternate) {
      this.outbox.insert(this.savedAt, this.savedCursor.locate());
    }
    this.savedAt = undefined;
    this.drawIfDue();
  }

  add(text: string): void {
    if (text) this.outbox.addText(text);
  }

  flush(): void {
    if (this.outbox.length > 0) this.host.write(this.outbox.take());
  }

  /** Draws the status line again, as soon as that disturbs nothing. */
  refresh(): void {
    this.stale = true;
    this.drawIfDue();
  }

  /** What the status line says may have changed. */
  update(): void {
    const before = this.drawing;
    this.drawing = undefined;
    if (this.indicatorDrawing() !== before) this.refresh();
  }

  /** Ends whatever the output left unfinished. */
  interrupt(): void {
    this.add(this.scanner.interrupt() + this.modes.endFrame());
    this.applyResize();
  }

  /** Follows a restore of the cursor. */
  pendingWrap(): string {
    return this.mayWrap && this.modes.isOn(MODE.wrap) ? this.snapshot().pendingWrap() : '';
  }

  /** The status line or the title, for a caller that looks after the cursor. */
  indicatorDrawing(): string {
    const { columns, rows } = this.size;
    if (this.host.indicator === 'title') {
      this.drawing ??= `\x1b]2;${plainLine([this.host.title(), this.agentTitle].filter(Boolean).join(' '))}\x07`;
    } else if (this.row) {
      // Overwriting, with no erase first, leaves nothing to flicker. The last column stays free for the erase.
      this.drawing ??= `${moveTo(rows)}${paint(this.host.statusLine(columns - 1), columns - 1)}\x1b[K`;
    }
    return this.drawing ?? '';
  }

  /** Takes the terminal, at the start or after it was someone else's. It may have another size by now. */
  enter(size: Size): void {
    this.changeSize(size);
    this.add((this.host.indicator === 'title' ? PUSH_TITLE : '') + this.modes.enter());
    this.savedCursor.overwrite();
    this.add(this.row?.claim() ?? '');
    if (this.modes.alternate) this.repaint();
    else this.mayWrap = false;
    this.covered = false;
    this.drawing = undefined;
    this.refresh();
  }

  leave(): void {
    this.covered = true;
    this.interrupt();
    this.add(this.leaveSequence());
  }

  leaveSequence(): string {
    const release = this.row?.release() ?? '';
    // The alternate screen may have a region of its own.
    const leave = (this.modes.alternate ? release : '') + this.modes.leave() + release;
    return this.host.indicator === 'title' ? leave + POP_TITLE : leave;
  }

  /** No more output will come. */
  end(): void {
    this.scanner.end();
  }

  resize(size: Size): void {
    this.nextSize = size;
    this.refresh();
  }

  /** The terminal has dropped the scroll region, and has moved or rewrapped the old status line. */
  private applyResize(): void {
    const size = this.nextSize;
    if (!size || !this.scanner.atRest) return;
    const before = this.snapshot();
    this.add(this.row?.vacate(before.lastRow - before.cursor.row) ?? '');
    this.changeSize(size);
    this.mayWrap = false;
    this.add(this.row?.claim() ?? '');
  }

  private reserveRow(): ReservedRow | undefined {
    const { rows } = this.agentSize;
    return rows < this.size.rows ? new ReservedRow(rows, this.modes, this.savedCursor) : undefined;
  }

  private changeSize(size: Size): void {
    this.nextSize = undefined;
    this.drawing = undefined;
    if (size.columns === this.size.columns && size.rows === this.size.rows) return;
    this.size = size;
    this.model.resize(this.agentSize);
    this.row = this.reserveRow();
    this.host.modesChanged();
  }

  private repaint(): void {
    const snapshot = this.snapshot();
    const { row, column, pen } = snapshot.cursor;
    const rows = Array.from({ length: this.agentSize.rows }, (_, at) => snapshot.paintRow(at + 1));
    this.add(this.modes.aroundDrawing(rows.join('')) + moveTo(row, column) + pen + this.pendingWrap());
  }

  private pass(bytes: Buffer): void {
    this.model.record(bytes);
    this.outbox.add(this.row?.adjustText(bytes) ?? bytes);
    const last = bytes[bytes.length - 1];
    this.mayWrap = last !== 0x0d && !(last === 0x0a && bytes[bytes.length - 2] === 0x0d);
  }

  /** While nothing waits for the end of a frame, it is enough to know whether one is open. */
  private glance(sequence: Sequence): boolean {
    const isEnough = isPartOfFrame(sequence) && !this.isDue && !this.nextSize;
    if (isEnough) this.modes.track(sequence);
    return isEnough;
  }

  private sequence(sequence: Sequence): void {
    const { name, text, parameters } = sequence;
    this.applyResize();
    const standIn = this.savedCursor.track(sequence);
    this.model.record(text);
    this.modes.track(sequence);
    const adjusted = this.row?.adjust(sequence) ?? text;
    this.add(standIn ?? adjusted);
    if (name === '[J' && parameters[0] === 2) this.model.noteClear();
    if (PLACES_CURSOR.has(name)) this.mayWrap = false;
    else if (name === '7' || name === '[s') this.savedAt = this.row && this.outbox.length;
    else this.host.modesChanged();
    this.drawIfDue();
  }

  private command(text: string): void {
    if (this.host.indicator !== 'title' || !/^[02];/.test(text)) return;
    this.agentTitle = Buffer.from(text.slice(2), 'latin1').toString();
    this.drawing = undefined;
    this.refresh();
  }

  private get isDue(): boolean {
    return (this.stale || this.row?.erased === true) && !this.covered;
  }

  private drawIfDue(): void {
    this.applyResize();
    if (!this.isDue) return;
    if (!(this.row ? this.atRest : this.scanner.atRest)) this.drawLater(OUTPUT_WAIT);
    else if (this.row && this.savedCursor.isHeld) this.drawLater(CURSOR_WAIT);
    else this.draw();
  }

  private draw(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.stale = false;
    const drawing = this.indicatorDrawing();
    if (this.row) this.row.erased = false;
    this.add(this.row ? this.savedCursor.preserve(this.modes.aroundDrawing(drawing)) + this.pendingWrap() : drawing);
  }

  /** An agent that never finishes must not keep an old mode on the screen. */
  private drawLater(wait: number): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.savedCursor.isHeld = false;
      // An image may take long to arrive, so a sequence is ended only once it has stalled.
      const canEnd = this.scanner.atRest || performance.now() - this.fedAt > wait / 2;
      if (wait === OUTPUT_WAIT && canEnd && !this.covered) this.interrupt();
      this.drawIfDue();
      this.flush();
    }, wait).unref();
  }
}
