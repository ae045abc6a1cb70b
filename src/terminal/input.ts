// Cuts what the user's terminal sends into keys, pastes and reports. Joined again, the pieces are the same bytes.
import { ALT } from '../text/keys.ts';
import { type Key, legacyKey, sequenceKey } from './keys.ts';

export type Input = { bytes: Buffer } & (
  | { kind: 'key'; key: Key }
  | { kind: 'paste' }
  | { kind: 'mouse' }
  /** A reply to a query, a change of focus, or anything else that is no key. */
  | { kind: 'report' }
);

const PASTE_START = '\x1b[200~';
const PASTE_END = '\x1b[201~';
/** How long the rest of a sequence may take, in milliseconds. Nobody feels the first. */
const ESCAPE_WAIT = 25;
const INTRODUCER_WAIT = 100;
const SEQUENCE_WAIT = 500;
/** A paste whose end was lost must not take the keys away for good. */
const PASTE_WAIT = 5000;

// The text is Latin-1, so that one character is one byte.
const CHARACTER = '[\\xc2-\\xdf][\\x80-\\xbf]|[\\xe0-\\xef][\\x80-\\xbf]{2}|[\\xf0-\\xf4][\\x80-\\xbf]{3}|.';
const UNFINISHED =
  /(?:\x1b(?:\[M.{0,2}|\[[ -?]{0,256}|O)?|[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})$/sy;
const PIECE = new RegExp(`\\x1b(?:\\[M.{3}|\\[[ -?]*[@-~]|O[@-~]|[ -~\\r\\x7f])|${CHARACTER}`, 'sy');
const STRING_START = /^\x1b[\]PX^_]$/;
const [COMMAND_END, STRING_END] = [/\x07|\x1b\\/g, /\x1b\\/g];
/**
 * The start of a report in a form that an agent can ask for and that has no certain end: 8-bit controls, VT52, and
 * the old mouse encodings. Its rest looks like typing, and must not work the panel.
 */
const LOOSE_REPORT = /^(?:\xc2?[\x80-\x9f]$|\x1b\/|\x1b\[[MTt])/;
const LOOSE_REPORT_TIME = 100;

export class InputDecoder {
  private pending = '';
  private inside: 'paste' | 'report' | undefined;
  /** The start of a sequence that was passed on when its wait ran out. Its rest is still not typing. */
  private overdue = '';
  private stringEnd = STRING_END;
  private looseUntil = 0;
  private timer: NodeJS.Timeout | undefined;
  private readonly deliver: (inputs: Input[]) => void;

  constructor(deliver: (inputs: Input[]) => void) {
    this.deliver = deliver;
  }

  push(bytes: Buffer): void {
    this.stop();
    const text = this.overdue + this.pending + bytes.toString('latin1');
    const inputs: Input[] = [];
    let [at, sent] = [0, this.overdue.length];
    // An Escape that was passed on is a key of its own, unless a sequence goes on from it.
    if (sent > 0 && !/^\x1b[[\]P_]/.test(text)) at = sent;
    while (at < text.length) {
      const input = this.inside ? this.restOfString(text, at) : this.nextPiece(text, at);
      if (!input) break;
      const start = at;
      at += input.bytes.length;
      if (start < sent) input.bytes = input.bytes.subarray(sent - start);
      if (input.bytes.length > 0) inputs.push(input);
    }
    this.overdue = text.slice(at, Math.max(at, sent));
    this.pending = text.slice(Math.max(at, sent));
    this.wait();
    if (inputs.length > 0) this.deliver(inputs);
  }

  stop(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }

  private nextPiece(text: string, at: number): Input | undefined {
    UNFINISHED.lastIndex = at;
    if (UNFINISHED.test(text)) return undefined;
    PIECE.lastIndex = at;
    const piece = (PIECE.exec(text) as RegExpExecArray)[0];
    const bytes = Buffer.from(piece, 'latin1');
    if (piece === PASTE_START) this.inside = 'paste';
    else if (STRING_START.test(piece)) this.inside = 'report';
    this.stringEnd = piece === '\x1b]' ? COMMAND_END : STRING_END;
    if (this.inside) return { kind: this.inside, bytes };
    if (LOOSE_REPORT.test(piece)) this.looseUntil = performance.now() + LOOSE_REPORT_TIME;
    const isLoose = piece >= ' ' && performance.now() < this.looseUntil;
    return isLoose ? { kind: 'report', bytes } : classify(piece, bytes);
  }

  private restOfString(text: string, at: number): Input | undefined {
    const kind = this.inside as 'paste' | 'report';
    let end: number;
    if (kind === 'paste') {
      const found = text.indexOf(PASTE_END, at);
      end = found < 0 ? -1 : found + PASTE_END.length;
    } else {
      this.stringEnd.lastIndex = at;
      end = this.stringEnd.test(text) ? this.stringEnd.lastIndex : -1;
    }
    if (end >= 0) this.inside = undefined;
    else {
      const escapeAt = text.lastIndexOf('\x1b');
      end = escapeAt >= at && PASTE_END.startsWith(text.slice(escapeAt)) ? escapeAt : text.length;
    }
    return end > at ? { kind, bytes: Buffer.from(text.slice(at, end), 'latin1') } : undefined;
  }

  private wait(): void {
    const started = this.overdue + this.pending;
    if (!started && !this.inside) return;
    let wait = SEQUENCE_WAIT;
    if (this.inside === 'paste') wait = PASTE_WAIT;
    else if (!this.inside && this.pending === '\x1b') wait = ESCAPE_WAIT;
    else if (!this.inside && /^\x1b.$/.test(this.pending)) wait = INTRODUCER_WAIT;
    // A busy process meets its timers before its input, so look at the input once more first.
    const timer = setTimeout(() => setImmediate(() => this.timer === timer && this.giveUp()), wait);
    this.timer = timer;
  }

  private giveUp(): void {
    const { pending, inside } = this;
    const bytes = Buffer.from(pending, 'latin1');
    this.overdue = !inside && pending.startsWith('\x1b') ? pending : '';
    this.pending = '';
    this.inside = undefined;
    this.wait();
    if (pending) this.deliver([!inside && pending === '\x1b' ? classify(pending, bytes) : { kind: 'report', bytes }]);
  }
}

function classify(piece: string, bytes: Buffer): Input {
  if (piece.length === 1 || piece[0] !== '\x1b') return { kind: 'key', key: legacyKey(bytes.toString()), bytes };
  if (piece.length === 2) return { kind: 'key', key: legacyKey(piece.slice(1), ALT), bytes };
  const key = sequenceKey(piece);
  if (key) return { kind: 'key', key, bytes };
  return { kind: /^\x1b\[(?:M|<?[\d;]+[Mm]$)/.test(piece) ? 'mouse' : 'report', bytes };
}
