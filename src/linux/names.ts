// Linux names are bytes. As strings, a byte that is not UTF-8 stands as a lone surrogate, U+DC80 to U+DCFF, so
// that every name comes back exactly.
import { isUtf8 } from 'node:buffer';

export function decodeName(bytes: Buffer, start = 0, end: number = bytes.length): string {
  const text = bytes.toString('utf8', start, end);
  if (!text.includes('\ufffd')) return text;
  let name = '';
  for (let at = start; at < end; ) {
    const lead = bytes[at] as number;
    const length = lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    const valid = at + length <= end && isUtf8(bytes.subarray(at, at + length));
    name += valid ? bytes.toString('utf8', at, at + length) : String.fromCharCode(0xdc00 + lead);
    at += valid ? length : 1;
  }
  return name;
}

export function encodeName(name: string): Buffer {
  return Buffer.concat(
    name
      .split(/(\p{Surrogate})/u)
      .map((part, index) => (index % 2 ? Buffer.of(part.charCodeAt(0) & 0xff) : Buffer.from(part))),
  );
}

/** A name in the form that `node:fs` takes without loss. */
export function fsPath(name: string): string | Buffer {
  return name.isWellFormed() ? name : encodeName(name);
}

/** Splits the content of `/proc/PID/cmdline` or `environ`. */
export function decodeList(bytes: Buffer): string[] {
  const words = decodeName(bytes).split('\0');
  if (words.at(-1) === '') words.pop();
  return words;
}
