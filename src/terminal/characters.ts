// The cells that a character outside ASCII takes, read from UTF-8 that may be cut anywhere.
import { unicodeWidths } from './libraries.ts';
import type { Output } from './sequences.ts';

export const UNFINISHED = -1;
const SOFT_HYPHEN = 0xad;
export const SLOT_BITS = 12;

/** Of a character that has two or three bytes. */
export function shortSize(lead: number): number {
  return lead & 0x20 ? 3 : 2;
}

function keyOf(word: number): number {
  return word & (word & 0x20 ? 0xffffff : 0xffff);
}

function slotOf(key: number): number {
  return Math.imul(key, 0x9e3779b1) >>> (32 - SLOT_BITS);
}

export class CharacterReader {
  /** Of the last character that was read. It is 0 for one that joins another, and for bytes that make none. */
  width = 0;
  /** An unfinished character: its bits so far, the bytes that it lacks, and the least that it may be. */
  private codePoint = 0;
  private missing = 0;
  private least = 0;
  /** The bytes of short characters, each with its width in two more bits. */
  private readonly known = new Int32Array(2 ** SLOT_BITS);

  /** The width of the character that begins a word, if it is short and was read lately. Otherwise 0. */
  recall(word: number): number {
    const key = keyOf(word);
    const entry = this.known[slotOf(key)] as number;
    return entry >> 2 === key ? entry & 3 : 0;
  }

  /** Reads one character, or the rest of an unfinished one, and returns its end. */
  read(output: Output, start: number): number {
    const isWhole = this.width !== UNFINISHED;
    const end = this.decode(output, start);
    if (isWhole && this.width > 0 && end - start < 4) {
      const key = keyOf(output.wordAt(start));
      this.known[slotOf(key)] = (key << 2) | this.width;
    }
    return end;
  }

  private decode({ bytes, length }: Output, start: number): number {
    let { codePoint, missing, least } = this;
    let at = start;
    if (this.width !== UNFINISHED) {
      const lead = bytes[at++] as number;
      this.width = 0;
      if (lead < 0xc2 || lead > 0xf3) return at;
      missing = lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
      least = lead < 0xe0 ? 0xa0 : lead < 0xf0 ? 0x800 : 0x10000;
      codePoint = lead & (0x3f >> missing);
    }
    for (; missing > 0 && ((bytes[at] as number) & 0xc0) === 0x80; missing--) {
      codePoint = (codePoint << 6) | ((bytes[at++] as number) & 0x3f);
    }
    if (missing > 0 && at === length) {
      [this.width, this.codePoint, this.missing, this.least] = [UNFINISHED, codePoint, missing, least];
    } else {
      const isDropped =
        missing > 0 || codePoint < least || codePoint === SOFT_HYPHEN || codePoint >> 11 === 0xd800 >> 11;
      this.width = isDropped ? 0 : unicodeWidths().wcwidth(codePoint);
    }
    return at;
  }
}
