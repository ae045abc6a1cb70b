// Commands, short enough to read. A `…` marks whatever is left out; the record keeps it.
import { parse } from 'shell-quote';
import wrappers from '../../rules/audit/wrappers.json';
import { commandText, plainLine, shorten } from '../text/plain.ts';

const LINE_LENGTH = 400;
const LONG_OPTION = /^(--[\w-]+=).{100}/s;

export function programOf(argv: string[] | undefined): string {
  const name = argv?.[0] ?? '';
  return plainLine(shorten(name.slice(name.lastIndexOf('/') + 1), 40));
}

function unquote(text: string): string | undefined {
  try {
    const words = parse(text, (name) => `$${name}`);
    return words.length === 1 && typeof words[0] === 'string' ? words[0] : undefined;
  } catch {
    return undefined;
  }
}

/** Agents put kilobytes of shell set-up around the line that the model asked for. This is that line. */
export function wrappedScript(argv: string[]): string | undefined {
  const script = argv.at(-1) ?? '';
  const wrapper = argv.length > 2 && wrappers.find(({ opens }) => script.startsWith(opens));
  if (!wrapper) return undefined;
  const start = script.indexOf(wrapper.after);
  const end = wrapper.before.map((text) => script.lastIndexOf(text)).find((at) => at > start);
  if (start < 0 || end === undefined) return undefined;
  const inner = script.slice(start + wrapper.after.length, end);
  return wrapper.quoted ? unquote(inner) : inner;
}

export function commandLine(argv: string[]): string {
  const script = wrappedScript(argv);
  let text = script === undefined ? commandText(argv) : `${programOf(argv)} … ${plainLine(script)}`;
  if (script === undefined && text.length > LINE_LENGTH) {
    text = commandText(argv.map((word) => (LONG_OPTION.test(word) ? `${word.split('=', 1)[0]}=…` : word)));
  }
  if (text.length <= LINE_LENGTH) return text;
  // A copy, because a slice would keep the whole text in memory.
  return Buffer.from(`${text.slice(0, LINE_LENGTH / 2)} … ${text.slice(3 - LINE_LENGTH / 2)}`).toString();
}
