import { Failure } from '../runtime/failure.ts';
import { askLine } from './pick-run.ts';

export function printLines(lines: string[]): void {
  if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
}

/** Returns only if the user agrees. */
export async function confirm(question: string): Promise<void> {
  const answer = await askLine(`${question} [y/N] `);
  if (answer === undefined) throw new Failure('nothing was changed, as there is no terminal to ask on. Add --yes.');
  if (!/^y(es)?$/i.test(answer)) throw new Failure('nothing was changed.', 1);
}
