// A write to the store holds up a call of the run, and node:fs takes longer over its arguments than the kernel does.
import { Block, ERRNO, must, NR, syscall } from '../linux/system.ts';

const usual = new Block(128 * 1024);

/** Writes all of it, or throws. */
export function append(fd: number, data: string | Buffer): void {
  const most = typeof data === 'string' ? data.length * 3 : data.length;
  const { bytes, address } = most <= usual.bytes.length ? usual : new Block(most);
  const length = typeof data === 'string' ? bytes.write(data) : data.copy(bytes);
  const written = syscall(NR.write, fd, address, length);
  must(written >= 0 && written < length ? -ERRNO.ENOSPC : written, 'saving');
}
