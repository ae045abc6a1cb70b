// The two terminals and the bytes between them: raw mode, back-pressure, size, and handing the user's one back.
import { closeSync } from 'node:fs';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { rawTermios, readTermios, readWindowSize, writeTermios, writeWindowSize } from '../linux/termios.ts';
import { Overlay } from './overlay.ts';
import { restoreNow, saveRestoration } from './restore.ts';
import { agentRows, Screen, type ScreenHost, type Size } from './screen.ts';
import { drain, flushed, openPty, type Pty, readFrom, reopenTerminal, writeCopy, writeTo } from './streams.ts';

export interface RelayHost extends Pick<ScreenHost, 'indicator' | 'statusLine' | 'title'> {
  /** The bytes are valid only during the call. */
  receive(typed: Buffer): void;
}

/** Input that the agent has not read. Up to here planguard's keys still work on an agent that reads nothing. */
const MAX_UNREAD = 16 * 1024 * 1024;
/** For a terminal that does not know its size. */
const DEFAULT_SIZE: Size = { columns: 80, rows: 24 };
const REPLY_POLL = 5;

export class Relay {
  readonly pty: Pty = openPty();
  readonly screen: Screen;
  readonly overlay: Overlay;
  /** Where the watchdog looks for what restores the terminal. */
  folder: string | undefined;
  /** The user's terminal is in raw mode, and is planguard's to draw on. */
  hasTerminal = false;
  /** When the agent last wrote. */
  outputAt = 0;
  private readonly termios = readTermios(0) as Buffer;
  private readonly host: RelayHost;
  private readonly user = reopenTerminal(1);
  private readonly toUser: Socket = writeTo(this.user);
  private readonly toAgent: Socket = writeTo(this.pty.master);
  private readonly fromUser: Socket;
  private readonly fromAgent: Socket;
  private saved: string | undefined;
  private saving = false;

  constructor(host: RelayHost) {
    const isSized = readWindowSize(1).rows > 0;
    this.host = host.indicator === 'row' && !isSized ? { ...host, indicator: 'title' } : host;
    writeTermios(this.pty.slave, this.termios);
    this.screen = new Screen(this.passSize(), {
      ...this.host,
      write: (bytes) => {
        if (!writeCopy(this.toUser, this.user, bytes)) this.fromAgent.pause();
      },
      modesChanged: () => this.saveSoon(),
    });
    this.overlay = new Overlay(this.screen);
    this.fromAgent = readFrom(this.pty.master, (bytes) => {
      this.outputAt = performance.now();
      this.overlay.relay(bytes);
    }).pause();
    this.fromUser = readFrom(reopenTerminal(0), host.receive).pause();
    for (const event of ['drain', 'close']) this.toUser.on(event, () => this.hasTerminal && this.fromAgent.resume());
    this.toAgent.on('drain', () => this.hasTerminal && this.fromUser.resume());
    process.on('SIGWINCH', this.resize).on('SIGCONT', this.continued).on('exit', this.rescue);
  }

  sendToAgent(bytes: Buffer): void {
    writeCopy(this.toAgent, this.pty.master, bytes);
    if (this.toAgent.writableLength > MAX_UNREAD) this.fromUser.pause();
  }

  /** The terminal's reports of its size count the status line's row, which is not the agent's. */
  adjustReport(bytes: Buffer): Buffer {
    const report = bytes.toString('latin1');
    if (this.screen.savedCursor.takeReply(report)) return Buffer.alloc(0);
    if (!/^\x1b\[(?:4|8|48);[\d;]+t$/.test(report)) return bytes;
    const [kind, ...fields] = report.slice(2, -1).split(';').map(Number);
    const { rows } = readWindowSize(1);
    const share = agentRows({ ...this.screen.size, rows }, this.host.indicator) / rows || 1;
    // Heights, in rows or in pixels, come before each width.
    const scaled = fields.map((value, at) => (at % 2 === 0 ? Math.round(value * share) : value));
    return Buffer.from(`\x1b[${[kind, ...scaled].join(';')}t`);
  }

  take(): void {
    if (this.hasTerminal) return;
    this.hasTerminal = true;
    this.save();
    writeTermios(0, rawTermios(this.termios));
    this.screen.enter(this.passSize());
    this.screen.flush();
    this.fromUser.resume();
    this.fromAgent.resume();
  }

  /** Shows all that the agent has written so far, then gives the terminal back as it was. */
  async release({ isLast = false } = {}): Promise<void> {
    if (!this.hasTerminal) return;
    this.overlay.show(undefined);
    drain(this.pty.master, (bytes) => this.overlay.relay(bytes));
    if (isLast) this.screen.end();
    this.screen.leave();
    this.screen.flush();
    this.hasTerminal = false;
    this.fromAgent.pause();
    await flushed(this.toUser);
    // A reply to planguard's own query must not be left for the shell.
    while (this.screen.savedCursor.awaitsReply) await sleep(REPLY_POLL);
    this.fromUser.pause();
    writeTermios(0, this.termios);
    this.save();
  }

  async close(): Promise<void> {
    await this.release({ isLast: true });
    process.off('SIGWINCH', this.resize).off('SIGCONT', this.continued).off('exit', this.rescue);
    for (const stream of [this.toUser, this.toAgent, this.fromUser, this.fromAgent]) stream.destroy();
    closeSync(this.pty.master);
    closeSync(this.pty.slave);
  }

  /** Keeps the watchdog's file current, off the path of the output. */
  saveSoon(): void {
    if (this.saving) return;
    this.saving = true;
    setImmediate(() => {
      this.saving = false;
      if (this.hasTerminal) this.save();
    });
  }

  save(): void {
    const sequence = this.hasTerminal ? this.leaveSequence() : undefined;
    if (this.folder === undefined || sequence === this.saved) return;
    this.saved = sequence;
    saveRestoration(this.folder, sequence === undefined ? undefined : { termios: this.termios, sequence });
  }

  private leaveSequence(): string {
    return `\x18${this.overlay.leaveSequence()}${this.screen.leaveSequence()}`;
  }

  /** Gives the agent's terminal the user's size, less the status line, and returns the user's. */
  private passSize(): Size {
    const size = readWindowSize(1);
    const rows = agentRows(size, this.host.indicator);
    writeWindowSize(this.pty.master, { ...size, rows, height: Math.round((size.height * rows) / size.rows) || 0 });
    return size.rows > 0 && size.columns > 0 ? { columns: size.columns, rows: size.rows } : DEFAULT_SIZE;
  }

  private readonly resize = (): void => {
    if (this.hasTerminal) this.overlay.resize(this.passSize());
  };

  /** After a stop from outside, the shell has put its own settings on the terminal. */
  private readonly continued = (): void => {
    if (!this.hasTerminal || readTermios(0)?.equals(rawTermios(this.termios))) return;
    writeTermios(0, rawTermios(this.termios));
    this.resize();
  };

  private readonly rescue = (): void => {
    if (!this.hasTerminal) return;
    restoreNow({ termios: this.termios, sequence: this.leaveSequence() });
    this.hasTerminal = false;
    this.save();
  };
}
