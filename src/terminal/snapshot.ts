// Reads an emulator's screen, and turns parts of it back into escape sequences. It uses xterm.js internals:
// the public interface writes only asynchronously, and hides links, underlines and the saved cursor.
import type { IBufferCell, IBufferLine, Terminal } from '@xterm/headless';

interface Attributes extends IBufferCell {
  extended: { urlId: number };
  hasExtendedAttrs(): number;
  getUnderlineStyle(): number;
  getUnderlineColor(): number;
  isUnderlineColorRGB(): boolean;
}

interface Internals {
  _inputHandler: { parse(bytes: Uint8Array): void; getAttrData(): Attributes };
  _oscLinkService: { getLinkData(id: number): { id?: string; uri: string } | undefined };
  buffer: {
    savedX: number;
    savedY: number;
    ybase: number;
    savedCurAttrData: Attributes;
  };
}

/** Rows and columns count from 1, as the terminal's do. */
export interface Cursor {
  row: number;
  column: number;
  /** Sets its colours and style. */
  pen: string;
}

const PALETTE_16 = 0x1000000;
const NO_LINK = '\x1b]8;;\x1b\\';

export function moveTo(row: number, column = 1): string {
  return `\x1b[${row};${column}H`;
}

export class Snapshot {
  private readonly emulator: Terminal;
  private readonly internals: Internals;

  constructor(emulator: Terminal) {
    this.emulator = emulator;
    this.internals = (emulator as unknown as { _core: Internals })._core;
  }

  play(bytes: Uint8Array): void {
    try {
      this.internals._inputHandler.parse(bytes);
    } catch {
      // Whatever the agent prints, the worst outcome is a picture that its next redraw puts right.
    }
  }

  resize({ columns, rows }: { columns: number; rows: number }): void {
    this.emulator.resize(columns, rows);
  }

  get cursor(): Cursor {
    const { cursorX, cursorY } = this.emulator.buffer.active;
    return { row: cursorY + 1, column: cursorX + 1, pen: penOf(this.internals._inputHandler.getAttrData()) };
  }

  get savedCursor(): Cursor {
    const { savedX, savedY, ybase, savedCurAttrData } = this.internals.buffer;
    return { row: Math.max(0, savedY - ybase) + 1, column: savedX + 1, pen: penOf(savedCurAttrData) };
  }

  /** The last row that holds text or the cursor. */
  get lastRow(): number {
    return Math.max(this.cursor.row, this.lines().findLastIndex(Boolean) + 1);
  }

  lines(): string[] {
    return Array.from({ length: this.emulator.rows }, (_, at) =>
      this.line(at + 1)
        .translateToString(true)
        .trimEnd(),
    );
  }

  /**
   * After text that fills a row, the next character wraps. Most terminals forget that when the cursor is saved and
   * restored, and printing the row's last character again reminds them.
   */
  pendingWrap(): string {
    const { row, column, pen } = this.cursor;
    const last = this.emulator.cols;
    if (column <= last) return '';
    const start = this.cell(row, last).getWidth() === 0 ? last - 1 : last;
    const cell = this.cell(row, start);
    return `\x1b[${start}G${penOf(cell)}${cell.getChars() || ' '}${pen}`;
  }

  /** Paints a row over the terminal's row `at`. */
  paintRow(row: number, at: number = row): string {
    let [painted, pen, link, inStep] = [`${moveTo(at)}\x1b[0m\x1b[2K`, '\x1b[0m', NO_LINK, true];
    for (let column = 1; column <= this.emulator.cols; column++) {
      const cell = this.cell(row, column);
      if (cell.getWidth() === 0) continue;
      const characters = cell.getChars();
      if (!characters && cell.isAttributeDefault()) {
        inStep = false;
        continue;
      }
      const [cellPen, cellLink] = [penOf(cell), this.linkOf(cell)];
      if (!inStep) painted += `\x1b[${column}G`;
      if (cellPen !== pen) painted += cellPen;
      if (cellLink !== link) painted += cellLink;
      // A cell that was erased in a colour is erased again: a space would be copied with the text.
      painted += characters || '\x1b[X';
      [pen, link, inStep] = [cellPen, cellLink, characters !== ''];
    }
    return `${painted}${link === NO_LINK ? '' : NO_LINK}\x1b[0m`;
  }

  private line(row: number): IBufferLine {
    const { active } = this.emulator.buffer;
    return active.getLine(active.baseY + row - 1) as IBufferLine;
  }

  private cell(row: number, column: number): Attributes {
    return this.line(row).getCell(column - 1) as Attributes;
  }

  private linkOf(cell: Attributes): string {
    const link = hasLink(cell) ? this.internals._oscLinkService.getLinkData(cell.extended.urlId) : undefined;
    return link ? `\x1b]8;${link.id ? `id=${link.id}` : ''};${link.uri}\x1b\\` : NO_LINK;
  }
}

function hasLink(cell: Attributes): boolean {
  return Boolean(cell.hasExtendedAttrs() && cell.extended.urlId);
}

function colourOf(base: number, colour: number, mode: number, isRgb: boolean): string | false {
  if (isRgb) return `${base + 8};2;${colour >> 16};${(colour >> 8) & 255};${colour & 255}`;
  if (mode === PALETTE_16) return String(colour < 8 ? base + colour : base + 52 + colour);
  return mode !== 0 && `${base + 8};5;${colour}`;
}

function underlineOf(cell: Attributes): string | false {
  // xterm.js underlines every link, so the cell's own flag has to tell whether the agent did.
  const UNDERLINE_FLAG = 0x10000000;
  if (!((cell as unknown as { fg: number }).fg & UNDERLINE_FLAG)) return false;
  const style = hasLink(cell) ? 1 : cell.getUnderlineStyle();
  const colour = cell.getUnderlineColor();
  const hasColour = cell.hasExtendedAttrs() && colour !== cell.getFgColor() && colour >= 0 && colour < 0xffffff;
  const underline = style > 1 ? `4:${style}` : '4';
  return hasColour ? `${underline};${colourOf(50, colour, -1, cell.isUnderlineColorRGB())}` : underline;
}

function penOf(cell: Attributes): string {
  const parts = [
    '0',
    cell.isBold() && '1',
    cell.isDim() && '2',
    cell.isItalic() && '3',
    underlineOf(cell),
    cell.isBlink() && '5',
    cell.isInverse() && '7',
    cell.isInvisible() && '8',
    cell.isStrikethrough() && '9',
    cell.isOverline() && '53',
    colourOf(30, cell.getFgColor(), cell.getFgColorMode(), cell.isFgRGB()),
    colourOf(40, cell.getBgColor(), cell.getBgColorMode(), cell.isBgRGB()),
  ];
  return `\x1b[${parts.filter(Boolean).join(';')}m`;
}
