// A write to the store holds up a call of the run, and node:fs takes longer over its arguments than the kernel does.
import { writeFileSync } from 'node:fs';
import { Block, ERRNO, must, NR, syscall } from '../linux/system.ts';

/** It lives as long as the thread: the kernel gets only an address, which keeps no block from being collected. */
const block = new Block(128 * 1024);

/** Writes all of it, or throws. */
export function append(fd: number, data: string | Buffer): void {
  const most = typeof data === 'string' ? data.length * 3 : data.length;
  if (most > block.bytes.length) {
    writeFileSync(fd, data);
    return;
  }
  const length = typeof data === 'string' ? block.bytes.write(data) : data.copy(block.bytes);
  const written = syscall(NR.write, fd, block.address, length);
  must(written >= 0 && written < length ? -ERRNO.ENOSPC : written, 'saving');
}
