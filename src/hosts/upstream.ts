// The relay's connection to a server. It loses nothing that the run's own connection would have carried.
import { type LookupFunction, Socket, type SocketConstructorOpts } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { STALL_MS, stallClock } from './endings.ts';

/** A large buffer makes a download fast, and a short request slow. */
const [FIRST_BUFFER_BYTES, BUFFER_BYTES] = [1 << 16, 1 << 22];
/** A buffer grows only while its size, times the open connections, is below this. */
const SHARED_BYTES = 1 << 23;
/** A failure waits this long for what the server said before it, such as an early 413. */
const LAST_WORDS_MS = 100;
/** How long a run's end waits with no progress. */
const PATIENCE_MS = { forServer: STALL_MS, forConnect: 1000, forClient: 500 };

type Done = (error?: Error | null) => void;

export class Upstream extends Socket {
  readonly name: string;
  hasFailed = false;

  /** `take` says whether it took the bytes whole. If not, reading waits for `resume`. */
  constructor(name: string, open: Set<Upstream>, take: (bytes: Buffer) => boolean) {
    let buffer = Buffer.allocUnsafeSlow(FIRST_BUFFER_BYTES);
    const callback = (length: number): boolean => {
      const isTaken = take(buffer.subarray(0, length));
      if (length === buffer.length && length < BUFFER_BYTES && length * open.size < SHARED_BYTES)
        buffer = Buffer.allocUnsafeSlow(length * 4);
      return isTaken;
    };
    const options = { allowHalfOpen: true, noDelay: true, keepAlive: true, keepAliveInitialDelay: 60_000 };
    super({ ...options, onread: { buffer: () => buffer, callback } } as SocketConstructorOpts);
    this.name = name;
    open.add(this);
    this.on('close', () => open.delete(this)).on('error', () => {});
  }

  dial(addresses: string[], port: number): this {
    const all = addresses.map((address) => ({ address, family: address.includes(':') ? 6 : 4 }));
    const lookup: LookupFunction = (_name, _options, done) => process.nextTick(done, null, all);
    return this.connect({ host: 'judged.invalid', port, lookup, autoSelectFamily: true }).pause().unref();
  }

  /** Node stops reading as soon as it hears that a write failed. */
  private failingLate(done: Done): Done {
    return (error) => {
      if (!error) return done();
      this.hasFailed = true;
      setTimeout(done, LAST_WORDS_MS, error).unref();
    };
  }

  override _write(chunk: Buffer, encoding: BufferEncoding, done: Done): void {
    super._write(chunk, encoding, this.failingLate(done));
  }

  override _writev(chunks: { chunk: Buffer; encoding: BufferEncoding }[], done: Done): void {
    super._writev?.(chunks, this.failingLate(done));
  }

  /** After the client has gone: sends the rest, as the kernel would. False if it gave up on some. */
  async sendRest(giveUp: AbortSignal): Promise<boolean> {
    const { forServer, forConnect, forClient } = PATIENCE_MS;
    for (const stalledMs = stallClock(this); !this.writableFinished && !this.destroyed; await sleep(2)) {
      const isHolding = this.writableLength > 0;
      if (this.connecting && this.bytesWritten === 0) break;
      const patience = this.connecting ? forConnect : isHolding ? forServer : forClient;
      if (!giveUp.aborted && stalledMs() < patience) continue;
      // So that the server does not take a part for the whole.
      if (isHolding) this.resetAndDestroy();
      return !isHolding;
    }
    return true;
  }
}
