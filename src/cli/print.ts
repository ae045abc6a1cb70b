// Output of any length, at the pace of its reader. Importing this takes over stdout's errors.
import { once } from 'node:events';
import { codeOf } from '../runtime/failure.ts';
import { say } from '../runtime/say.ts';

process.stdout.on('error', (error) => {
  // A reader such as `head` has seen enough.
  if (codeOf(error) === 'EPIPE') process.exit(0);
  say(`planguard: can't write the output (${codeOf(error)}).`);
  process.exit(125);
});

export async function print(text: string): Promise<void> {
  if (text !== '' && !process.stdout.write(text)) await once(process.stdout, 'drain');
}
