import { plainLine, shorten } from '../../text/plain.ts';

/** Why a command is not known to only read. The message is a clause for a refusal. */
export class NotReading extends Error {}

/** The agent's text, fit to stand in such a clause. */
export function quoted(text: string): string {
  return `\`${shorten(plainLine(text), 60)}\``;
}
