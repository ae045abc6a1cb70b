// The agent's screen as it would be without planguard. Output is only noted down, and is played to an emulator when
// something asks about the screen. Most runs never ask, and a flood is mostly off the screen by the time they do.
import { createEmulator } from './libraries.ts';
import { MAX_OUTPUT } from './sequences.ts';
import { Snapshot } from './snapshot.ts';

const JOURNAL_SIZE = 1024 * 1024;
/** Several screens of densely coloured text. */
const TAIL_SIZE = 128 * 1024;
/** Kept from before a clear, for the colours that it clears with. */
const LEAD_SIZE = 2048;

export interface ModelHost {
  isAlternate(): boolean;
  /** Brings a new emulator to the screen and scroll region that are in use. */
  preamble(): string;
}

export class ScreenModel {
  private readonly journal = Buffer.allocUnsafeSlow(JOURNAL_SIZE);
  private length = 0;
  private clearedAt = 0;
  /** Set when output was skipped: the emulator starts anew from this. */
  private restart: string | undefined;
  private emulated: Snapshot | undefined;
  private size: { columns: number; rows: number };
  private readonly host: ModelHost;

  constructor(size: { columns: number; rows: number }, host: ModelHost) {
    this.size = size;
    this.host = host;
  }

  /** Comes before each read's worth of output. */
  reserve(): void {
    if (this.length + MAX_OUTPUT > JOURNAL_SIZE) this.makeRoom();
  }

  /** A string is Latin-1. */
  record(output: Buffer | string): void {
    if (typeof output === 'string') this.journal.write(output, this.length, 'latin1');
    else this.journal.set(output, this.length);
    this.length += output.length;
  }

  /** The whole screen has just been erased. */
  noteClear(): void {
    this.clearedAt = this.length;
  }

  resize(size: { columns: number; rows: number }): void {
    this.snapshot().resize(size);
    this.size = size;
  }

  /** Valid until more output is recorded. */
  snapshot(): Snapshot {
    this.emulated ??= new Snapshot(createEmulator(this.size.columns, this.size.rows));
    const { emulated, journal } = this;
    if (this.restart !== undefined) emulated.play(Buffer.from(`\x18\x1bc${this.restart}`));
    emulated.play(journal.subarray(0, this.length));
    [this.length, this.clearedAt, this.restart] = [0, 0, undefined];
    return emulated;
  }

  private makeRoom(): void {
    const skipped = this.skippable();
    if (skipped < TAIL_SIZE) return void this.snapshot();
    this.journal.copyWithin(0, skipped, this.length);
    this.length -= skipped;
    this.clearedAt = 0;
    this.restart = this.host.preamble();
  }

  /** The terminal itself keeps the normal screen under a panel, so only the alternate one has to be exact. */
  private skippable(): number {
    return this.host.isAlternate() ? this.clearedAt - LEAD_SIZE : this.length - TAIL_SIZE;
  }
}
