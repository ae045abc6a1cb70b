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

export function checkRequests({ header, refused }: RequestRules, values: Value[]): void {
  for (const { as, text } of values) {
    if (as === 'header' && (!header.is?.test(text) || header.not?.test(text)))
      throw new NotReading(`the header ${quoted(text)} could make another request of it`);
  }
  const texts = values.flatMap(({ as, text }) => (as === undefined || as === 'header' ? fold(text) : []));
  const found = refused.find(({ all }) => all.every((pattern) => texts.some((text) => pattern.test(text))));
  if (found) throw new NotReading(found.why);
}
