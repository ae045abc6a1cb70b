// Cuts a file where its content says, so that an insertion changes only the chunks around it.
import { readSync } from 'node:fs';
import { ERRNO, NR, syscall } from '../linux/system.ts';

const [MIN_CHUNK, MAX_CHUNK] = [24 << 10, 96 << 10];
/** A cut is likely within 8 KiB past the minimum. */
const CUT_SHIFT = 32 - 13;
const WINDOW = 1 << 20;
const [SEEK_DATA, SEEK_HOLE] = [3, 4];

/** A chunk of data, or the length of a hole. */
export type Part = Buffer | number;

const GEAR = new Int32Array(256).map((_, byte) => {
  const mixed = Math.imul(byte + 1, 0x9e3779b1);
  return Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b);
});

function firstCut(data: Buffer): number {
  const end = Math.min(data.length, MAX_CHUNK);
  for (let at = MIN_CHUNK, sum = 0; at < end; at++) {
    sum = ((sum << 1) + (GEAR[data[at] as number] as number)) | 0;
    if (sum >>> CUT_SHIFT === 1) return at;
  }
  return end;
}

/** The first `size` bytes of a file, or all if it has fewer. A chunk is valid until the next is asked for. */
export function* partsOf(fd: number, size: number): Generator<Part> {
  const window = Buffer.allocUnsafe(Math.min(size, WINDOW));
  const seek = (from: number, what: number, otherwise: number) => {
    const found = syscall(NR.lseek, fd, from, what);
    return found >= 0 ? Math.min(found, size) : found === -ERRNO.ENXIO ? size : otherwise;
  };
  for (let at = 0; at < size; ) {
    const start = seek(at, SEEK_DATA, at);
    if (start > at) yield start - at;
    at = start;
    for (const end = seek(at, SEEK_HOLE, size); at < end; ) {
      let data = window.subarray(0, readSync(fd, window, 0, Math.min(window.length, end - at), at));
      if (data.length === 0) return;
      do {
        const length = firstCut(data);
        yield data.subarray(0, length);
        at += length;
        data = data.subarray(length);
      } while (data.length >= MAX_CHUNK || (data.length > 0 && at + data.length === end));
    }
  }
}
