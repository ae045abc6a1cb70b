// A question away from the run's terminal: as plain text, with a word for each choice.
import { plainLine, plainText } from '../text/plain.ts';
import type { Choice, Question } from './ui.ts';

/** How long a question waits for a user who is away. */
export const MAX_WAIT_MS = 12 * 3_600_000;

/** A question as `status` and the library show it. */
export interface WaitingPrompt {
  id: number;
  title: string;
  details: string[];
  answers: { answer: string; label: string }[];
}

const WORDS: Record<string, string> = { y: 'yes', r: 'run', a: 'always', n: 'no' };

/** What `planguard answer` takes for it. */
export function wordOf({ id, key = '', word }: Choice<string>): string {
  return word ?? WORDS[key] ?? id;
}

export function linesOfQuestion({ title, body = [] }: Question<string>): string[] {
  const lines = body.map((line) => (typeof line === 'string' ? line : line.map(({ text }) => text).join('')));
  return [plainLine(title), ...lines.flatMap((line) => plainText(line).split('\n'))];
}
