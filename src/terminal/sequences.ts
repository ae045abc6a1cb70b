// The grammar of escape sequences, on bytes.

export const ESC = 0x1b;
export const SPACE = 0x20;
export const CSI = 0x5b;
export const DELETE = 0x7f;

// The last bytes of control sequences.
export const ERASE_DISPLAY = 0x4a;
export const ERASE_LINE = 0x4b;
export const SGR = 0x6d;

export const MAX_SEQUENCE = 512;
export const MAX_NUMBER = 9999;
export const MAX_CHUNK = 65_536;
/** A chunk, after the unfinished sequence that the last one ended with. */
export const MAX_OUTPUT = MAX_CHUNK + 2 * MAX_SEQUENCE;

/** Bytes that can also be read four at a time, which is what lets the relay keep up with a flood. */
export class Output {
  /** Valid up to `length`. An ESC that begins nothing follows, so loops need not look at the length. */
  readonly bytes: Buffer = Buffer.alloc(MAX_OUTPUT + 4);
  length = 0;
  private readonly words = new DataView(this.bytes.buffer);

  append(chunk: Buffer): void {
    this.bytes.set(chunk, this.length);
    this.endAt(this.length + chunk.length);
  }

  dropBefore(start: number): void {
    if (start < this.length) this.bytes.copyWithin(0, start, this.length);
    this.endAt(this.length - start);
  }

  private endAt(length: number): void {
    this.length = length;
    this.words.setUint16(length, ESC, true);
  }

  /** The first of its four bytes is the lowest. */
  private wordAt(at: number): number {
    return this.words.getInt32(at, true);
  }

  /** Past printable ASCII. */
  skipAscii(start: number): number {
    for (let at = start; ; at += 4) {
      const word = this.wordAt(at);
      // The top bit of a byte is set by a borrow if it is below a space, and by a carry if it is DEL.
      const others = (word | (word - 0x20202020) | (word + 0x01010101)) & 0x80808080;
      if (others !== 0) return at + firstByteOf(others);
    }
  }

  /** Past digits, colons and semicolons, which are 0x30 to 0x3b. */
  skipParameters(start: number): number {
    let at = start;
    for (; at - start < MAX_SEQUENCE; at += 4) {
      const word = this.wordAt(at);
      const others = ((word & 0xf0f0f0f0) ^ 0x30303030) | (word & (word << 1) & 0x08080808);
      if (others !== 0) return at + firstByteOf(others);
    }
    return at;
  }

  /** Just past the sequence that starts here, or -1 if it needs more bytes. A malformed one ends where it goes wrong. */
  endOfSequence(start: number): number {
    const { bytes, length } = this;
    if (start + 1 >= length) return -1;
    const isCsi = bytes[start + 1] === CSI;
    const firstFinal = isCsi ? 0x40 : 0x30;
    for (let at = isCsi ? this.skipParameters(start + 2) : start + 1; at < length; at++) {
      const byte = bytes[at] as number;
      if (byte >= firstFinal) return byte < DELETE ? at + 1 : at;
      if (byte < SPACE || at - start > MAX_SEQUENCE) return at;
    }
    return -1;
  }
}

function firstByteOf(bits: number): number {
  return (31 - Math.clz32(bits & -bits)) >> 3;
}

export function isDigit(byte: number): boolean {
  return byte >= 0x30 && byte <= 0x39;
}

/** A number stops growing once it is larger than any screen. */
export function withDigit(number: number, digit: number): number {
  return number > MAX_NUMBER ? number : number * 10 + digit - 0x30;
}
