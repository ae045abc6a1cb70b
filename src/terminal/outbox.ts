// Gathers what goes to the terminal in one write, with no allocation for each piece.
const SIZE = 80 * 1024;

export class Outbox {
  length = 0;
  private bytes = Buffer.allocUnsafeSlow(SIZE);

  add(piece: Buffer): void {
    this.reserve(piece.length).set(piece, this.length);
    this.length += piece.length;
  }

  addText(text: string): void {
    this.length += this.reserve(text.length * 3).write(text, this.length);
  }

  insert(at: number, text: string): void {
    const rest = Buffer.from(this.bytes.subarray(at, this.length));
    this.length = at;
    this.addText(text);
    this.add(rest);
  }

  /** Valid until more is added. */
  take(): Buffer {
    const taken = this.bytes.subarray(0, this.length);
    if (this.bytes.length > SIZE) this.bytes = Buffer.allocUnsafeSlow(SIZE);
    this.length = 0;
    return taken;
  }

  private reserve(more: number): Buffer {
    const needed = this.length + more;
    if (needed > this.bytes.length) this.bytes = Buffer.concat([this.bytes.subarray(0, this.length)], needed * 2);
    return this.bytes;
  }
}
