// Reads a file that a run could have planted: it never waits on a FIFO, takes a terminal, or reads without end.
import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';

const FLAGS = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY;
/** The files in /proc give no size. */
const UNSIZED_BYTES = 65_536;

function withRegularFile(path: string | Buffer, flags: number, read: (fd: number, size: number) => Buffer): Buffer {
  const fd = openSync(path, FLAGS | flags);
  try {
    const status = fstatSync(fd);
    if (!status.isFile()) throw Object.assign(new Error('not a regular file'), { code: 'EFTYPE' });
    return read(fd, status.size);
  } finally {
    closeSync(fd);
  }
}

function readUpTo(fd: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  let filled = 0;
  for (let count = 1; count > 0 && filled < length; filled += count)
    count = readSync(fd, bytes, filled, length - filled, filled);
  return bytes.subarray(0, filled);
}

/** Throws what an open does, the code EFTYPE for what is no regular file, and EFBIG for one over `most` bytes. */
export function readWholeFile(path: string | Buffer, most: number, flags = 0): Buffer {
  return withRegularFile(path, flags, (fd, size) => {
    if (size > most) throw Object.assign(new Error(`larger than ${most} bytes`), { code: 'EFBIG' });
    return readUpTo(fd, size || Math.min(most, UNSIZED_BYTES));
  });
}

/** The same for its first bytes, whatever its size. */
export function readFileStart(path: string | Buffer, length: number, flags = 0): Buffer {
  return withRegularFile(path, flags, (fd) => readUpTo(fd, length));
}
