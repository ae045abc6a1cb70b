// Keeps the agent off the terminal's last row. The agent is told of one row fewer, and a scroll region ends above
// the last row. The sequences that could still reach that row, or that reset the region, are adjusted here.
import { ALTERNATE_SCREENS, MODE, type TerminalModes } from './modes.ts';
import type { SavedCursor } from './saved-cursor.ts';
import type { Sequence } from './scanner.ts';
import { moveTo } from './snapshot.ts';

/** Down one row and up again, which moves the cursor only if it is on the last row. */
const OFF_LAST_ROW = '\x1b[B\x1b[A';
const COLUMN_MODE = 3;

export class ReservedRow {
  /** The row no longer shows what planguard last drew there. */
  erased = true;
  /** The agent's rows. */
  private rows: number;
  private region: { top: number; bottom: number };
  /** The cursor's row, known only while it is below the agent's own region, where no margin stops it. */
  private rowBelowRegion: number | undefined;
  private atHome = false;
  private readonly modes: TerminalModes;
  private readonly cursor: SavedCursor;

  constructor(rows: number, modes: TerminalModes, cursor: SavedCursor) {
    this.rows = rows;
    this.region = { top: 1, bottom: rows };
    this.modes = modes;
    this.cursor = cursor;
  }

  /** The rows in which the cursor may move unwatched: none while the agent has a region of its own. */
  get freeRows(): number {
    return this.region.top === 1 && this.region.bottom === this.rows ? this.rows : 0;
  }

  /** Moves the cursor home. */
  get setRegion(): string {
    return `\x1b[${this.region.top};${this.region.bottom}r`;
  }

  /** Takes the last row, scrolling once if the cursor is on it. */
  claim(): string {
    this.erased = true;
    return this.leaveLastRow() + this.cursor.preserve(this.setRegion);
  }

  /** After a resize: erases the old status line, which is somewhere below the agent's text. */
  vacate(textRowsBelowCursor: number): string {
    const start = this.modes.alternate ? moveTo(this.rows + 1) : `\x1b[${textRowsBelowCursor + 1}E`;
    return this.leaveLastRow() + this.cursor.preserve(`${start}\x1b[0m\x1b[J`);
  }

  release(): string {
    return `\x1b7\x1b[r${moveTo(this.rows + 1)}\x1b[0m\x1b[2K\x1b8`;
  }

  adjustText(bytes: Buffer): Buffer {
    this.atHome = false;
    if (this.rowBelowRegion === undefined || !bytes.includes(0x0a)) return bytes;
    const text = bytes.toString('latin1').replaceAll('\n', (feed) => this.moveDown(feed, 1));
    return Buffer.from(text, 'latin1');
  }

  /** `modes` has seen the sequence already. */
  adjust({ text, name, parameters }: Sequence): string {
    const [first = 0, second = 0] = parameters;
    const wasAtHome = this.atHome;
    this.atHome = false;
    switch (name) {
      case '[H':
      case '[f':
        this.atHome = first <= 1 && second <= 1;
        return this.goToRow(first) ? text : moveTo(this.rows, second || 1);
      case '[d':
        return this.goToRow(first) ? text : `\x1b[${this.rows}d`;
      case '[B':
      case '[E':
      case 'D':
      case 'E':
        return this.moveDown(text, first || 1);
      case '[A':
      case '[F':
      case 'M':
        if (this.rowBelowRegion !== undefined) this.goToRow(this.rowBelowRegion - (first || 1));
        return text;
      case '8':
      case '[u':
        this.rowBelowRegion = undefined;
        return text;
      case '[r':
        return this.changeRegion(first || 1, Math.min(second || this.rows, this.rows));
      case '[J':
      case '[?J':
        return this.eraseDisplay(text, first, wasAtHome);
      case 'c':
        this.erased = true;
        return text + this.changeRegion(1, this.rows);
      case '#8':
      case '[!p':
        this.erased ||= name === '#8';
        return text + this.cursor.preserve(this.changeRegion(1, this.rows));
      case '[?h':
      case '[?l':
        if (!parameters.some((mode) => mode === COLUMN_MODE || ALTERNATE_SCREENS.includes(mode))) return text;
        // Some terminals keep a region for each screen.
        this.erased = true;
        return text + this.cursor.preserve(this.setRegion);
      default:
        return text;
    }
  }

  private leaveLastRow(): string {
    return `${this.cursor.preserve('\x1b[r')}\x1bD\x1b[A`;
  }

  /** Returns whether the row is one of the agent's. */
  private goToRow(row: number): boolean {
    const isBelow = row > this.region.bottom && !this.modes.isOn(MODE.origin);
    this.rowBelowRegion = isBelow && this.region.bottom < this.rows ? Math.min(row, this.rows) : undefined;
    return row <= this.rows;
  }

  private moveDown(text: string, count: number): string {
    if (this.rowBelowRegion === undefined) return text;
    this.goToRow(this.rowBelowRegion + count);
    return text + OFF_LAST_ROW;
  }

  private changeRegion(top: number, bottom: number): string {
    if (top >= bottom) return '';
    this.region = { top, bottom };
    this.rowBelowRegion = undefined;
    return this.setRegion;
  }

  private eraseDisplay(text: string, part: number, atHome: boolean): string {
    if (part !== 0 && part !== 2) return text;
    // Some terminals move a cleared screen into the scrollback, where the status line must not go.
    const reachesScrollback = (part === 2 || atHome) && !this.modes.alternate && !this.erased;
    this.erased = true;
    const eraseRow = this.modes.aroundDrawing(`${moveTo(this.rows + 1)}\x1b[2K`);
    return reachesScrollback ? this.cursor.preserve(eraseRow) + text : text;
  }
}
