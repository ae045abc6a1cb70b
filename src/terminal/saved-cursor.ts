// A terminal saves one cursor, and both the agent and planguard's drawing need it. When planguard has overwritten
// the agent's, the agent's next restore is replaced by a move to where it had saved.
import type { Sequence } from './scanner.ts';
import { type Cursor, moveTo } from './snapshot.ts';

/** How long a terminal may take to report the cursor's position, in milliseconds. */
const REPLY_TIME = 1000;

export class SavedCursor {
  /** The agent has saved the cursor and not yet restored it. */
  isHeld = false;
  private overwritten = false;
  private everSaved = false;
  /** The terminal's own word on where the agent saved. */
  private reported: { row: number; column: number } | undefined;
  private askedForLatest = false;
  private unanswered = 0;
  private askedAt = -REPLY_TIME;
  private agentAskedAt = -REPLY_TIME;
  private readonly modelled: () => Cursor;

  constructor(modelled: () => Cursor) {
    this.modelled = modelled;
  }

  get awaitsReply(): boolean {
    return this.unanswered > 0 && performance.now() - this.askedAt < REPLY_TIME;
  }

  /** Wraps a drawing so that the cursor and its colours are the same after it. */
  preserve(drawing: string): string {
    this.overwrite();
    return `\x1b7${drawing}\x1b8`;
  }

  overwrite(): void {
    this.overwritten = true;
    this.isHeld = false;
  }

  /** Returns what stands in for a restore that the terminal can no longer do. */
  track({ name, parameters }: Sequence): string | undefined {
    if (name === '[n' && parameters[0] === 6) this.agentAskedAt = performance.now();
    if (name === '7' || name === '[s') {
      [this.isHeld, this.everSaved, this.overwritten, this.askedForLatest] = [true, true, false, false];
      this.reported = undefined;
    }
    if (name !== '8' && name !== '[u') return undefined;
    this.isHeld = false;
    if (!this.overwritten || !this.everSaved) return undefined;
    this.overwritten = false;
    const { row, column, pen } = { ...this.modelled(), ...this.reported };
    return `${moveTo(row, column)}${pen}\x1b7`;
  }

  /**
   * A query to put right after the agent's save. The model can't know the row on the normal screen, where the run
   * began at some row below the user's earlier output. None is sent while a reply could be mistaken for the agent's.
   */
  locate(): string {
    if (performance.now() - this.agentAskedAt < REPLY_TIME) return '';
    this.unanswered = this.awaitsReply ? this.unanswered + 1 : 1;
    this.askedAt = performance.now();
    this.askedForLatest = true;
    return '\x1b[6n';
  }

  /** Returns whether the report answered `locate`. */
  takeReply(report: string): boolean {
    const [, row, column] = /^\x1b\[(\d+);(\d+)R$/.exec(report) ?? [];
    if (!row || !this.awaitsReply) return false;
    this.unanswered -= 1;
    if (this.unanswered === 0 && this.askedForLatest) this.reported = { row: Number(row), column: Number(column) };
    return true;
  }
}
