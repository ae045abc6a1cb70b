// Shows a sheet over the lower part of the agent's screen. The agent runs on: its output is held, and is passed on
// once its screen is back, so the screen and the scrollback end up as if the sheet had never been there.
import { MODE, setMode } from './modes.ts';
import type { Screen, Size } from './screen.ts';
import { moveTo } from './snapshot.ts';
import { type Line, paint } from './styled.ts';

/** Returns at most `size.rows` lines. */
export type Sheet = (size: Size) => Line[];

const MAX_HELD = 1024 * 1024;
/** Queries for the cursor, the device, modes, sizes and colours. The agent is waiting for the terminal's reply. */
const QUERY = /\x1b(?:\[(?:\??\d+n|[>=]?0?c|\?u|>0?q|\??\d+\$p|1[4-9]t)|\][\d;c]+\?|P[+$]q)/;
const QUERY_LENGTH = 24;
/** How long a sheet waits for the end of a frame or a sequence, in milliseconds. */
const REST_WAIT = 500;
const ALTERNATE_SCREEN = 1049;

export class Overlay {
  private sheet: Sheet | undefined;
  /** What is on each of the terminal's rows that the sheet has changed; undefined while it is not up. */
  private painted: Map<number, string> | undefined;
  private held: Buffer[] = [];
  private heldBytes = 0;
  private heldEnd = '';
  private timer: NodeJS.Timeout | undefined;
  private readonly screen: Screen;

  constructor(screen: Screen) {
    this.screen = screen;
  }

  /** The agent's output. The bytes are valid only during the call. */
  relay(bytes: Buffer): void {
    let at = 0;
    // A sheet that is waiting goes up at the first byte where it can.
    while (this.sheet && !this.painted && at < bytes.length) {
      this.screen.feed(bytes.subarray(at, ++at));
      if (this.screen.atRest) this.draw();
    }
    const rest = at > 0 ? bytes.subarray(at) : bytes;
    if (this.painted) this.hold(rest);
    else this.screen.feed(rest);
    this.screen.flush();
  }

  /** Puts a sheet up, draws it again, or takes it down. */
  show(sheet: Sheet | undefined): void {
    this.sheet = sheet;
    if (sheet) this.draw();
    else this.lower();
    this.screen.flush();
  }

  resize(size: Size): void {
    this.lower(() => this.screen.resize(size));
    this.show(this.sheet);
  }

  private hold(bytes: Buffer): void {
    this.held.push(Buffer.from(bytes));
    this.heldBytes += bytes.length;
    const text = this.heldEnd + bytes.toString('latin1');
    this.heldEnd = text.slice(-QUERY_LENGTH);
    if (this.heldBytes < MAX_HELD && !QUERY.test(text)) return;
    // The sheet is lifted and put back within one write.
    this.lower();
    this.draw();
  }

  private draw(): void {
    const { screen, sheet } = this;
    if (!sheet || !(this.painted || this.raise())) return;
    const size = screen.agentSize;
    const lines = sheet(size).slice(-size.rows);
    const free = size.rows - lines.length;
    const snapshot = screen.snapshot();
    // An inline agent's latest lines move up, to stay in sight.
    const shift = screen.modes.alternate ? 0 : Math.max(0, snapshot.lastRow - free);
    let drawing = '';
    for (let row = 1; row <= size.rows; row++) {
      const line = lines[row - free - 1];
      if (line) drawing += this.paintRow(row, `${moveTo(row)}\x1b[2K${paint(line, size.columns)}`);
      else if (!screen.modes.alternate || this.painted?.has(row)) {
        drawing += this.paintRow(row, snapshot.paintRow(row + shift, row));
      }
    }
    screen.add(this.asOneFrame(drawing + screen.indicatorDrawing()));
  }

  private paintRow(row: number, drawing: string): string {
    if (this.painted?.get(row) === drawing) return '';
    this.painted?.set(row, drawing);
    return drawing;
  }

  private asOneFrame(drawing: string): string {
    return setMode(MODE.frame, true) + this.screen.modes.aroundDrawing(drawing) + setMode(MODE.frame, false);
  }

  private raise(): boolean {
    const { screen } = this;
    if (!screen.atRest) {
      this.timer ??= setTimeout(() => {
        screen.interrupt();
        this.show(this.sheet);
      }, REST_WAIT);
      return false;
    }
    this.stopWaiting();
    this.painted = new Map();
    screen.covered = true;
    screen.savedCursor.overwrite();
    // The terminal keeps the normal screen itself, with all that was on it before the run.
    screen.add(setMode(MODE.frame, true) + (screen.modes.alternate ? '\x1b7' : setMode(ALTERNATE_SCREEN, true)));
    // Pastes have to be marked, so that none counts as keys. A link that the agent left open must not cover the sheet.
    screen.add(`${setMode(MODE.cursor, false)}${setMode(MODE.paste, true)}\x1b]8;;\x1b\\`);
    return true;
  }

  private lower(beforeHeldOutput?: () => void): void {
    const { screen, painted, held } = this;
    this.stopWaiting();
    [this.painted, this.held, this.heldBytes, this.heldEnd] = [undefined, [], 0, ''];
    if (painted) {
      const { modes } = screen;
      const snapshot = screen.snapshot();
      const repaint = (): string => this.asOneFrame([...painted.keys()].map((row) => snapshot.paintRow(row)).join(''));
      screen.add(modes.alternate ? `${repaint()}\x1b8` : setMode(ALTERNATE_SCREEN, false));
      screen.add(
        screen.pendingWrap() + [MODE.paste, MODE.cursor].map((mode) => setMode(mode, modes.isOn(mode))).join(''),
      );
      screen.covered = false;
    }
    beforeHeldOutput?.();
    if (painted) screen.refresh();
    for (const bytes of held) screen.feed(bytes);
  }

  private stopWaiting(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }

  /** Undoes a sheet that is up, for a restore that can't take it down in order. */
  leaveSequence(): string {
    if (!this.painted) return '';
    return setMode(MODE.paste, false) + (this.screen.modes.alternate ? '' : setMode(ALTERNATE_SCREEN, false));
  }
}
