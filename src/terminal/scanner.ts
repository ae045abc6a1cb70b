// Finds, in the agent's output, the few escape sequences that matter to the relay. All else passes in long runs.

export interface Sequence {
  /** Its bytes, as Latin-1. */
  text: string;
  /** Without the parameters: `[H`, `[?h`, `[!p`, `7`, `(0`. */
  name: string;
  /** A missing parameter is 0. */
  parameters: number[];
}

export interface OutputSink {
  /** Text, colours and all else that needs no attention. The bytes are valid only during the call. */
  pass(bytes: Buffer): void;
  sequence(sequence: Sequence): void;
  /** Cursor moves that stay within this many rows need no attention either; 0 when every move does. */
  freeRows(): number;
  /** The start of an OSC string, once all of it has passed. */
  command(text: string): void;
}

const [BEL, CAN, SUB, ESC] = [0x07, 0x18, 0x1a, 0x1b];
const [CSI, OSC, SGR, ERASE_LINE] = [0x5b, 0x5d, 0x6d, 0x4b];
const STRING_STARTS = byteSet(']PX^_k');
const NOTABLE_FINALS = byteSet('Jhlnpqrsu');
const [RELATIVE_MOVES, ABSOLUTE_MOVES] = [byteSet('ABEF'), byteSet('Hdf')];
const MAX_SEQUENCE = 512;
const MAX_COMMAND = 512;
const NOTHING = Buffer.alloc(0);

function byteSet(characters: string): Uint8Array {
  const set = new Uint8Array(256);
  for (const byte of Buffer.from(characters)) set[byte] = 1;
  return set;
}

export class OutputScanner {
  /** Bytes since the last sequence that did more than set a colour or erase in a line. */
  plainBytes = 0;
  /** An unfinished sequence, kept back until it can be judged. */
  private unfinished: Buffer = NOTHING;
  private string: { isCommand: boolean; text: string } | undefined;
  private inCharacter = 0;
  private readonly sink: OutputSink;

  constructor(sink: OutputSink) {
    this.sink = sink;
  }

  /** Whether other bytes may be put in here: not within a string, nor between the bytes of a character. */
  get atRest(): boolean {
    return this.string === undefined && this.inCharacter === 0;
  }

  scan(chunk: Buffer): void {
    const bytes = this.unfinished.length > 0 ? Buffer.concat([this.unfinished, chunk]) : chunk;
    this.unfinished = NOTHING;
    let [passed, at, plainFrom] = [0, 0, -this.plainBytes];
    const passUpTo = (end: number): void => {
      if (end > passed) this.pass(bytes.subarray(passed, end));
      passed = end;
    };
    while (at < bytes.length) {
      if (this.string) {
        const { string } = this;
        const end = endOfString(bytes, at, string.isCommand);
        if (string.text.length < MAX_COMMAND)
          string.text += bytes.toString('latin1', at, Math.min(end, at + MAX_COMMAND));
        plainFrom = at = end;
        // ESC ends a string too, but ESC \ has to stay whole.
        if (end === bytes.length || (bytes[end] === ESC && end + 1 === bytes.length)) break;
        if (bytes[end] !== ESC) at += 1;
        else if (bytes[end + 1] === 0x5c) at += 2;
        passUpTo(at);
        this.string = undefined;
        if (string.isCommand) this.sink.command(string.text);
        continue;
      }
      at = nextEscape(bytes, at);
      const end = endOfSequence(bytes, at);
      if (end < 0) break;
      const [kind, final] = [bytes[at + 1] as number, bytes[end - 1] as number];
      const isPlain = kind === CSI && (final === ERASE_LINE || (final === SGR && bytes[at + 2] !== 0x3e));
      if (!isPlain) plainFrom = end;
      if (end === at + 2 && STRING_STARTS[kind]) this.string = { isCommand: kind === OSC, text: '' };
      else if (!isPlain && (kind !== CSI || this.isNotable(bytes, at, final))) {
        passUpTo(at);
        passed = end;
        this.inCharacter = 0;
        this.sink.sequence(parse(bytes.toString('latin1', at, end)));
      }
      at = end;
    }
    passUpTo(at);
    this.plainBytes = at - plainFrom;
    if (at < bytes.length) this.unfinished = Buffer.from(bytes.subarray(at));
  }

  /** Gives up on a string or a character that the output left open, and returns what ends it. */
  interrupt(): string {
    const inString = this.string !== undefined;
    [this.string, this.inCharacter] = [undefined, 0];
    return inString ? '\x18\x1b\\' : '';
  }

  /** No more output will come: passes on what was kept back. */
  end(): void {
    if (this.unfinished.length > 0) this.pass(this.unfinished);
    this.unfinished = NOTHING;
  }

  private isNotable(bytes: Buffer, start: number, final: number): boolean {
    if (RELATIVE_MOVES[final]) return this.sink.freeRows() === 0;
    if (!ABSOLUTE_MOVES[final]) return final === SGR || NOTABLE_FINALS[final] === 1;
    let row = 0;
    for (let at = start + 2; isDigit(bytes[at] as number); at++) row = row * 10 + (bytes[at] as number) - 0x30;
    // The first row counts, since an erase from there is a clear.
    return row <= 1 || row > this.sink.freeRows();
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

function isDigit(byte: number): boolean {
  return byte >= 0x30 && byte <= 0x39;
}

function nextEscape(bytes: Buffer, from: number): number {
  // In coloured text the next one is near, and a loop finds it sooner than a call out of JavaScript.
  const near = Math.min(bytes.length, from + 64);
  for (let at = from; at < near; at++) if (bytes[at] === ESC) return at;
  const found = bytes.indexOf(ESC, near);
  return found < 0 ? bytes.length : found;
}

/** Just past the sequence that starts here, or -1 if it needs more bytes. A malformed one ends where it goes wrong. */
function endOfSequence(bytes: Buffer, start: number): number {
  const isCsi = bytes[start + 1] === CSI;
  const firstFinal = isCsi ? 0x40 : 0x30;
  for (let at = start + (isCsi ? 2 : 1); at < bytes.length; at++) {
    const byte = bytes[at] as number;
    if (byte < 0x20 || byte > 0x7e || at - start > MAX_SEQUENCE) return at;
    if (byte >= firstFinal) return at + 1;
  }
  return -1;
}

function endOfString(bytes: Buffer, from: number, isCommand: boolean): number {
  for (let at = from; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    if (byte <= ESC && (byte === ESC || byte === CAN || byte === SUB || (byte === BEL && isCommand))) return at;
  }
  return bytes.length;
}

function parse(text: string): Sequence {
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
