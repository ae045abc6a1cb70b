// Small contents share one file of the store. Making a file for each would take several times as long as deleting it.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { close, O, reopen } from '../linux/files.ts';
import { Block, NR, syscall } from '../linux/system.ts';
import { Failure } from '../runtime/failure.ts';
import { append } from './append.ts';
import { hashOf, type State } from './state.ts';

export const MOST_PACKED = 64 * 1024;
const NAME = 'pack';

const reading = new Block(MOST_PACKED + 8);

/** The content of a file that we hold with O_PATH, until the next call. Undefined if it can't be had at once. */
export function readWhole(handle: number): Buffer | undefined {
  const fd = reopen(handle, O.O_RDONLY | O.O_NONBLOCK);
  if (fd < 0) return undefined;
  let [length, more] = [0, 0];
  do {
    length += more;
    more = syscall(NR.read, fd, reading.address + length, reading.bytes.length - length);
  } while (more > 0);
  close(fd);
  return more === 0 && length <= MOST_PACKED ? reading.bytes.subarray(0, length) : undefined;
}

/** Only a run's broker adds to its pack. */
export class Pack {
  private readonly file: string;
  private fd: number | undefined;
  private length: number | undefined;

  constructor(folder: string) {
    this.file = join(folder, NAME);
  }

  add(state: State, content: Buffer): State {
    this.fd ??= openSync(this.file, 'a', 0o600);
    const offset = this.length ?? fstatSync(this.fd).size;
    // Unknown, if the write fails part of the way.
    this.length = undefined;
    append(this.fd, content);
    this.length = offset + content.length;
    return Object.assign(state, { size: content.length, hash: hashOf(content), blob: NAME, offset });
  }
}

/** Undefined for a content that has a file of its own. */
export function readPacked(folder: string, { offset, size = 0, hash }: State): Buffer | undefined {
  if (offset === undefined) return undefined;
  const file = join(folder, NAME);
  const content = Buffer.alloc(size);
  const fd = openSync(file, 'r');
  try {
    readSync(fd, content, 0, size, offset);
  } finally {
    closeSync(fd);
  }
  if (hashOf(content) !== hash) throw new Failure(`${file} is damaged, so a saved file can't be read from it.`);
  return content;
}
