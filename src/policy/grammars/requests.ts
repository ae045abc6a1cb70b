// Judges what a command puts into its HTTP requests, across its arguments and config files.
import { NotReading, quoted } from './fault.ts';
import type { Value } from './match.ts';
import type { RequestRules } from './schema.ts';

/** As a server reads a parameter, and a resolver a host's name. */
function fold(text: string): string {
  const decode = (escapes: string) => Buffer.from(escapes.replaceAll('%', ''), 'hex').toString();
  return text
    .replace(/(%[\da-f]{2})+/gi, decode)
    .normalize('NFKC')
    .replace(/\p{DI}/gu, '')
    .replaceAll('\u3002', '.');
}

const MAX_URLS = 10_000;
/** Numbers matter only as the two digits of a percent-escape, and in the name of AWS's signature. */
const MAX_NUMBERS = 100;
const GLOB_PART = /\\([[\]{}])|\{((?:\\.|[^\\{}])*)\}|\[([a-z])-(.)(?::[^\]]*)?\]|\[(\d+)-[^\]]*\]|[^\\[{]+|./gis;

function choicesOf([whole, escaped, set, first, last, number]: string[]): string[] {
  const range = (from: number, length: number) => Array.from({ length }, (_, index) => from + index);
  if (set !== undefined)
    return (`${set},`.match(/(\\.|[^\\,])*,/gs) ?? []).map((one) => one.slice(0, -1).replace(/\\(.)/gs, '$1'));
  if (number) return range(Number(number), MAX_NUMBERS).map((one) => `${one}`.padStart(number.length, '0'));
  if (!first || !last) return [escaped ?? (whole as string)];
  const [from, to] = [first.charCodeAt(0), last.charCodeAt(0)];
  return range(from, Math.min(Math.max(to - from + 1, 1), 128)).map((code) => String.fromCharCode(code));
}

/** Each address that curl could make of `{a,b}`, `[a-z]` and `[1-9]`. */
function expandGlob(text: string): string[] {
  let urls = [''];
  for (const part of text.matchAll(GLOB_PART)) {
    const choices = choicesOf(part);
    const isNumber = part[5] !== undefined;
    urls = urls.flatMap((url) =>
      (isNumber && !/(%.?|aws)$/i.test(url.slice(-3)) ? choices.slice(0, 1) : choices).map((one) => url + one),
    );
    if (urls.length * Math.ceil(text.length / 100) > MAX_URLS)
      throw new NotReading(`${quoted(text)} stands for too many addresses to check`);
  }
  return urls;
}

export function checkRequests({ header, refused }: RequestRules, values: Value[]): void {
  for (const { as, text } of values) {
    if (as === 'header' && (!header.is?.test(text) || header.not?.test(text)))
      throw new NotReading(`the header ${quoted(text)} could make another request of it`);
  }
  const sent = values.filter(({ as }) => as === undefined || as === 'header' || as === 'url-glob');
  const texts = sent.flatMap(({ as, text }) => (as === 'url-glob' ? [text, ...expandGlob(text)] : text)).map(fold);
  const found = refused.find(({ all }) => all.every((pattern) => texts.some((text) => pattern.test(text))));
  if (found) throw new NotReading(found.why);
}
