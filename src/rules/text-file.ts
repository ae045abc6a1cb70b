import { codeOf, Failure } from '../runtime/failure.ts';
import { readWholeFile } from '../runtime/regular-file.ts';
import { plainLine } from '../text/plain.ts';

const MAX_BYTES = 8 << 20;

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file. Check the path, or the link that leads there.',
  EACCES: "you may not read it. Check the file's owner and mode.",
  EFTYPE: 'this is not a regular file. Name a file.',
  EFBIG: `it is larger than ${MAX_BYTES >> 20} MB. Split it.`,
  ELOOP: 'its links form a loop. Replace the link.',
};

export function fileFailure(place: string, problem: string): Failure {
  return new Failure(plainLine(`${place}: ${problem}`));
}

/** A settings file's text, without a byte order mark. It never waits on a FIFO. */
export function readTextFile(file: string): string {
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(readWholeFile(file, MAX_BYTES));
    if (text.includes('\0')) throw fileFailure(file, 'it holds NUL bytes, as UTF-16 does. Save it as UTF-8.');
    return text;
  } catch (error) {
    if (error instanceof Failure) throw error;
    if (error instanceof TypeError) throw fileFailure(file, 'it is not UTF-8 text. Save it as UTF-8.');
    throw fileFailure(file, CAUSES[codeOf(error) ?? ''] ?? `can't read it (${codeOf(error)}).`);
  }
}
