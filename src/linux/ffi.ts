// koffi's own loader takes longer than its binary to load, and a start needs it three times. So the binary is opened
// directly where npm puts it. The version is pinned for that.
import { existsSync, readFileSync } from 'node:fs';
import type Koffi from 'koffi';

function load(): typeof Koffi {
  const { arch } = process;
  const binary = `${import.meta.dirname}/../node_modules/@koromix/koffi-linux-${arch}/linux_${arch}/koffi.node`;
  const addon = { exports: {} as typeof Koffi };
  // This binary is for glibc, and musl may load it all the same. koffi's loader knows which one Node uses.
  const hasMusl = existsSync(`/lib/ld-musl-${arch === 'x64' ? 'x86_64' : 'aarch64'}.so.1`);
  if (!hasMusl || readFileSync('/proc/self/maps', 'latin1').includes('/libc.so.6')) {
    try {
      process.dlopen(addon, binary);
      return addon.exports;
    } catch {}
  }
  return process.getBuiltinModule('node:module').createRequire(import.meta.filename)('koffi');
}

export const koffi: typeof Koffi = load();

/** Calls back while a descriptor is readable. */
export function watchReadable(fd: number, onReadable: () => void): { start(): void; stop(): void; close(): void } {
  function callback(): void {
    onReadable();
    // A newer Node runs no promise's callback after one of koffi's, until something else wakes it.
    setImmediate(() => {});
  }
  const poll = koffi.node.poll(fd, { readable: true }, callback);
  return { start: () => poll.start({ readable: true }, callback), stop: () => poll.stop(), close: () => poll.close() };
}
