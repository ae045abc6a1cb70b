// A socket's bytes, read a few at a time and given back at will.
import type { Readable } from 'node:stream';

export class Reader {
  private readonly source: Readable;
  /** What has come and is not yet taken. */
  held: Buffer = Buffer.alloc(0);

  constructor(source: Readable) {
    this.source = source;
  }

  /** Adds to what is held. False at the end of the stream. */
  async more(): Promise<boolean> {
    const { source } = this;
    for (;;) {
      const chunk: Buffer | null = source.read();
      if (chunk) {
        this.held = this.held.length > 0 ? Buffer.concat([this.held, chunk]) : chunk;
        return true;
      }
      if (source.readableEnded || source.destroyed) return false;
      await new Promise<void>((resolve) => {
        const wake = (): void => {
          source.off('readable', wake).off('end', wake).off('close', wake);
          resolve();
        };
        source.on('readable', wake).on('end', wake).on('close', wake);
      });
    }
  }

  async peek(length: number): Promise<Buffer> {
    while (this.held.length < length) if (!(await this.more())) throw new Error('the stream ended early');
    return this.held.subarray(0, length);
  }

  async take(length: number): Promise<Buffer> {
    const bytes = await this.peek(length);
    this.held = this.held.subarray(length);
    return bytes;
  }

  /** Whether there is at least one more byte. */
  async hasMore(): Promise<boolean> {
    return this.held.length > 0 || this.more();
  }

  /** Up to and with the first `end`, which must come within `limit` bytes. */
  async takeThrough(end: string, limit: number): Promise<Buffer> {
    while (!this.held.includes(end) && this.held.length <= limit) await this.peek(this.held.length + 1);
    const at = this.held.indexOf(end);
    if (at < 0 || at > limit) throw new Error(`no end within ${limit} bytes`);
    return this.take(at + end.length);
  }
}
