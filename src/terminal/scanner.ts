// Finds, in the agent's output, the few escape sequences that matter to the relay. All else passes in long runs.
import { CSI, ERASE_DISPLAY, ERASE_LINE, ESC, isDigit, Output, SGR, withDigit } from './sequences.ts';

export interface Sequence {
  /** Its bytes, as Latin-1. */
  readonly text: string;
  /** Without the parameters: `[H`, `[?h`, `[!p`, `7`, `(0`. */
  readonly name: string;
  /** A missing parameter is 0. */
  readonly parameters: readonly number[];
}

export interface OutputSink {
  /** Text, colours and all else that needs no attention. The bytes are valid only during the call. */
  pass(bytes: Buffer): void;
  /** Returns true if the sequence needs no more attention, and can pass with the text around it. */
  glance(sequence: Sequence): boolean;
  sequence(sequence: Sequence): void;
  /** Cursor moves that stay within this many rows need no attention either; 0 when every move does. */
  freeRows(): number;
  /** The start of an OSC string, once all of it has passed. */
  command(text: string): void;
}

interface OpenString {
  isCommand: boolean;
  text: string;
}

const [BEL, CAN, SUB, OSC] = [0x07, 0x18, 0x1a, 0x5d];
const STRING_STARTS = byteSet(']PX^_k');
const NOTABLE_FINALS = byteSet('Jhlnpqrsu');
const RELATIVE_MOVES = byteSet('ABEF');
const ABSOLUTE_MOVES = byteSet('Hdf');
const [MAX_RECENT, MAX_RECENT_LENGTH] = [1024, 8];
const NEAR = 128;
const MAX_COMMAND = 512;

function byteSet(characters: string): Uint8Array {
  const set = new Uint8Array(256);
  for (const byte of Buffer.from(characters)) set[byte] = 1;
  return set;
}

export class OutputScanner {
  /** Between chunks it holds an unfinished sequence, kept back until it can be judged. */
  private readonly output = new Output();
  private string: OpenString | undefined;
  /** How much of the present chunk the sink has had. */
  private passed = 0;
  private inCharacter = 0;
  private readonly sink: OutputSink;

  constructor(sink: OutputSink) {
    this.sink = sink;
  }

  /** Whether other bytes may be put in here: not within a string, nor between the bytes of a character. */
  get atRest(): boolean {
    return this.string === undefined && this.inCharacter === 0;
  }

  /** Takes at most `MAX_CHUNK` bytes. */
  scan(chunk: Buffer): void {
    const { output } = this;
    const { bytes } = output;
    output.append(chunk);
    this.passed = 0;
    let at = 0;
    while (at < output.length) {
      if (this.string) {
        at = this.readString(at, this.string);
        if (this.string) break;
        continue;
      }
      at = nextEscape(output, at);
      const end = output.endOfSequence(at);
      if (end < 0) break;
      const kind = bytes[at + 1] as number;
      const final = bytes[end - 1] as number;
      const isPlain = kind === CSI && (final === ERASE_LINE || (final === SGR && bytes[at + 2] !== 0x3e));
      if (end === at + 2 && STRING_STARTS[kind]) this.string = { isCommand: kind === OSC, text: '' };
      else if (!isPlain && (kind !== CSI || this.isNotable(output, at, end))) this.report(at, end);
      at = end;
    }
    this.passUpTo(at);
    output.dropBefore(at);
  }

  /** Returns how far it got. The string is still open if it needs more bytes. */
  private readString(start: number, string: OpenString): number {
    const { bytes, length } = this.output;
    let end = endOfString(this.output, start, string.isCommand);
    if (string.text.length < MAX_COMMAND) {
      string.text += bytes.toString('latin1', start, Math.min(end, start + MAX_COMMAND));
    }
    // ESC ends a string too, but ESC \ has to stay whole.
    if (end === length || (bytes[end] === ESC && end + 1 === length)) return end;
    if (bytes[end] !== ESC) end += 1;
    else if (bytes[end + 1] === 0x5c) end += 2;
    this.passUpTo(end);
    this.string = undefined;
    if (string.isCommand) this.sink.command(string.text);
    return end;
  }

  private report(start: number, end: number): void {
    const sequence = parse(this.output.bytes, start, end);
    if (this.sink.glance(sequence)) return;
    this.passUpTo(start);
    this.passed = end;
    this.inCharacter = 0;
    this.sink.sequence(sequence);
  }

  private passUpTo(end: number): void {
    if (end > this.passed) this.pass(this.output.bytes.subarray(this.passed, end));
    this.passed = end;
  }

  /** Gives up on a string or a character that the output left open, and returns what ends it. */
  interrupt(): string {
    const inString = this.string !== undefined;
    [this.string, this.inCharacter] = [undefined, 0];
    return inString ? '\x18\x1b\\' : '';
  }

  /** No more output will come: passes on what was kept back. */
  end(): void {
    this.passed = 0;
    this.passUpTo(this.output.length);
    this.output.dropBefore(this.output.length);
  }

  private isNotable(output: Output, start: number, end: number): boolean {
    const { bytes } = output;
    const final = bytes[end - 1] as number;
    if (RELATIVE_MOVES[final]) return this.sink.freeRows() === 0;
    if (!ABSOLUTE_MOVES[final]) return final === SGR || NOTABLE_FINALS[final] === 1;
    let row = 0;
    for (let at = start + 2; isDigit(bytes[at] as number); at++) row = withDigit(row, bytes[at] as number);
    // An erase from the first row is a clear.
    return Math.max(row, 1) > this.sink.freeRows() || (row <= 1 && mayEraseDisplay(output, end));
  }

  private pass(bytes: Buffer): void {
    for (let at = Math.max(0, bytes.length - 4); at < bytes.length; at++) {
      const byte = bytes[at] as number;
      if (byte >= 0xc2 && byte <= 0xf4) this.inCharacter = byte < 0xe0 ? 1 : byte < 0xf0 ? 2 : 3;
      else this.inCharacter = byte >= 0x80 && byte < 0xc0 ? Math.max(0, this.inCharacter - 1) : 0;
    }
    this.sink.pass(bytes);
  }
}

function nextEscape(output: Output, from: number): number {
  const { bytes } = output;
  if (bytes[from] === ESC) return from;
  let at = output.skipAscii(from);
  // In coloured text the next one is near, and a loop finds it sooner than a call out of JavaScript.
  for (const far = from + NEAR; at < far; at++) if (bytes[at] === ESC) return at;
  return bytes.indexOf(ESC, at);
}

function mayEraseDisplay(output: Output, start: number): boolean {
  const { bytes } = output;
  if (bytes[start] !== ESC) return false;
  const end = output.endOfSequence(start);
  return end < 0 || bytes[end - 1] === ERASE_DISPLAY;
}

function endOfString({ bytes, length }: Output, from: number, isCommand: boolean): number {
  for (let at = from; at < length; at++) {
    const byte = bytes[at] as number;
    if (byte <= ESC && (byte === ESC || byte === CAN || byte === SUB || (byte === BEL && isCommand))) return at;
  }
  return length;
}

/** A program repeats the same few in each frame. */
const recent = new Map<number, Sequence>();

function parse(bytes: Buffer, start: number, end: number): Sequence {
  if (end - start > MAX_RECENT_LENGTH) return parseText(bytes.toString('latin1', start, end));
  // After ESC they are 7-bit and never 0, so each has a number of its own.
  let key = 0;
  for (let at = start + 1; at < end; at++) key = key * 128 + (bytes[at] as number);
  let sequence = recent.get(key);
  if (!sequence) {
    if (recent.size >= MAX_RECENT) recent.clear();
    sequence = parseText(bytes.toString('latin1', start, end));
    recent.set(key, sequence);
  }
  return sequence;
}

function parseText(text: string): Sequence {
  if (text[1] !== '[') return { text, name: text.slice(1), parameters: [] };
  const parameters = [0];
  let name = '[';
  for (let at = 2; at < text.length; at++) {
    if (isDigit(text.charCodeAt(at))) parameters.push((parameters.pop() as number) * 10 + Number(text[at]));
    else if (text[at] === ';') parameters.push(0);
    else name += text[at];
  }
  return { text, name, parameters };
}
