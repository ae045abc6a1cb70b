const UNSAFE = /[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]|\p{Surrogate}/gu;
const NAMED: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

function visible(character: string): string {
  const code = character.charCodeAt(0);
  const isByte = code < 0x100 || (code >= 0xdc80 && code <= 0xdcff);
  return NAMED[character] ?? (isByte ? `\\x${(code & 0xff).toString(16).padStart(2, '0')}` : `\\u${code.toString(16)}`);
}

/** Makes untrusted text one line that a terminal only prints: controls, direction marks and raw bytes are spelled out. */
export function plainLine(text: string): string {
  return text.replace(UNSAFE, visible);
}

/** The same, keeping line breaks and tabs. */
export function plainText(text: string): string {
  return text
    .replaceAll('\r\n', '\n')
    .replace(UNSAFE, (found) => (found === '\n' || found === '\t' ? found : visible(found)));
}

export function shorten(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).toWellFormed()}…`;
}

/** An argv as a person would type it. For display: the result is not for a shell. */
export function commandText(argv: string[]): string {
  return plainLine(
    argv.map((word) => (/^[^\s'"\\$`|&;<>()]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(' '),
  );
}
