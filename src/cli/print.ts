import { once } from 'node:events';

/** Prints output of any length, at the pace of its reader. */
export async function print(text: string): Promise<void> {
  if (text !== '' && !process.stdout.write(text)) await once(process.stdout, 'drain');
}
