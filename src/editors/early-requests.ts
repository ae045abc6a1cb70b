// A caller that is silent, or began with something else, may still be an editor. So a request that would have an
// editor act gets a name that no editor knows, however it is escaped or cut into chunks.
import { ACTING } from './detect.ts';

const MARK = ' (refused by planguard)';
/** More than the longest spelling of a name. */
const KEPT = 200;

const [QUOTE, NEWLINE] = [0x22, 0x0a];

const anySpelling = (letter: string): string => `(?:\\\\?${letter}|\\\\u00${letter.charCodeAt(0).toString(16)})`;
const NAME = new RegExp(`"(?:${ACTING.map((name) => [...name].map(anySpelling).join('')).join('|')})"`, 'gi');
/** Some readers also end a line at a carriage return. */
const OPENS_MESSAGE = /(?:^|\r)[^\w\r]*[{[]/;

/** A short text that counts as the line so far does. */
function shortened(line: string): string {
  if (line.length <= KEPT + 1) return line;
  const start = line.slice(0, -KEPT);
  const isText = /\w/.test(start.includes('\r') ? start.slice(start.lastIndexOf('\r') + 1) : start);
  const mayOpen = start.includes('{') || start.includes('[');
  return (mayOpen && OPENS_MESSAGE.test(start) ? '{' : isText ? 'x' : '') + line.slice(-KEPT);
}

/** Gives a function that each chunk of the output passes through in turn. */
export function defuseRequests(onFound: () => void): (chunk: Buffer) => Buffer {
  let before = '';
  return (chunk) => {
    // A name ends in a quote, so what lies before the last line of a chunk with none is of no account.
    const lineStart = chunk.includes(QUOTE) ? 0 : chunk.lastIndexOf(NEWLINE) + 1;
    if (lineStart > 0) {
      before = shortened(chunk.toString('latin1', lineStart));
      return chunk;
    }
    const text = before + chunk.toString('latin1');
    const known = before.length;
    const defused = text.replace(NAME, (name: string, at: number) => {
      const isNew = at + name.length > known;
      if (!isNew || !OPENS_MESSAGE.test(text.slice(text.lastIndexOf('\n', at) + 1, at))) return name;
      onFound();
      return `${name.slice(0, -1)}${MARK}"`;
    });
    before = shortened(text.slice(text.lastIndexOf('\n') + 1));
    return defused.length === text.length ? chunk : Buffer.from(defused.slice(known), 'latin1');
  };
}
