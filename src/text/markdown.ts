import { plainLine, plainText } from './plain.ts';

function fenceFor(text: string, least: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return '`'.repeat(Math.max(least, longest + 1));
}

/** Untrusted text as a block of Markdown that shows it as it is. */
export function codeBlock(text: string): string {
  const fence = fenceFor(text, 3);
  return `${fence}text\n${plainText(text)}\n${fence}`;
}

/** The same within a line. */
export function codeSpan(text: string): string {
  const fence = fenceFor(text, 1);
  return `${fence} ${plainLine(text)} ${fence}`;
}
