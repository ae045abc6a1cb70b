import { write, writeSync } from 'node:fs';
import { promisify } from 'node:util';
import { Readiness } from '../linux/pipes.ts';
import { codeOf } from '../runtime/failure.ts';

const writeInThread = promisify(write);

/** Writes to a pipe or socket in order, and never holds up the supervisor. Once the reader is gone it drops all. */
export class Outlet {
  isBroken = false;
  /** Resolves when all that was written so far is out. */
  flushed: Promise<void> = Promise.resolve();
  private readonly fd: number;
  private readonly mayBlock: boolean;
  private readonly waiting: Buffer[] = [];
  private ahead: Buffer | undefined;
  private room: Readiness | undefined;

  constructor(fd: number, { mayBlock }: { mayBlock: boolean }) {
    this.fd = fd;
    this.mayBlock = mayBlock;
  }

  /** Sends the likely start of the next write now. If that begins otherwise, it gets a line of its own. */
  writeAhead(start: Buffer): void {
    void this.write(start);
    this.ahead = start;
  }

  write(whole: Buffer): Promise<void> {
    let bytes = whole;
    if (this.ahead && whole.length > 0) {
      const isSame = whole.subarray(0, this.ahead.length).equals(this.ahead);
      bytes = isSame ? whole.subarray(this.ahead.length) : Buffer.concat([Buffer.from('\n'), whole]);
      this.ahead = undefined;
    }
    if (this.waiting.push(bytes) === 1) this.flushed = this.flushed.then(() => this.send());
    return this.flushed;
  }

  private async send(): Promise<void> {
    const all = this.waiting.splice(0);
    for (let bytes = all.length > 1 ? Buffer.concat(all) : (all[0] as Buffer); bytes.length > 0 && !this.isBroken; ) {
      try {
        const length = this.mayBlock ? (await writeInThread(this.fd, bytes)).bytesWritten : writeSync(this.fd, bytes);
        bytes = bytes.subarray(length);
      } catch (error) {
        this.isBroken = codeOf(error) !== 'EAGAIN';
        this.room ??= new Readiness(this.fd, 'writable');
        if (!this.isBroken) await this.room.wait();
      }
    }
  }
}
