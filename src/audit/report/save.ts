import { closeSync, constants, fstatSync, ftruncateSync, openSync, writeFileSync } from 'node:fs';
import { codeOf, Failure } from '../../runtime/failure.ts';
import { plainLine } from '../../text/plain.ts';

const { O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_WRONLY } = constants;
const NOT_PLAIN = 'it is a link or a pipe, which a run could have put there';
const CAUSES: Record<string, string> = {
  ELOOP: NOT_PLAIN,
  ENXIO: NOT_PLAIN,
  EISDIR: 'it is a folder',
  ENOENT: 'its folder does not exist',
  EACCES: 'you may not write there',
  EROFS: 'that place is read-only',
  ENOSPC: 'the disk is full',
};

/** Writes a private file, and never through a link. */
export function saveReport(file: string, page: string): void {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0o600);
    const status = fstatSync(descriptor);
    if (status.isFIFO() || status.nlink > 1) throw Object.assign(new Error(), { code: 'ELOOP' });
    if (status.isFile()) ftruncateSync(descriptor);
    writeFileSync(descriptor, page);
  } catch (error) {
    const cause = CAUSES[codeOf(error) ?? ''] ?? codeOf(error);
    throw new Failure(`can't write the report to ${plainLine(file)}: ${cause}. Give --out another file.`);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
