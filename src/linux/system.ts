// Raw system calls. They return a negative errno instead of throwing, as the kernel does.
import { constants } from 'node:os';
import type { LibraryHandle } from 'koffi';
import { koffi } from './ffi.ts';
import { decodeName, encodeName } from './names.ts';
import { type Architecture, type SyscallName, syscallNumbers } from './syscalls.ts';

export const NR: Record<SyscallName, number> = syscallNumbers(process.arch as Architecture);
export const ERRNO: typeof constants.errno = constants.errno;
export const SIGNAL: typeof constants.signals = constants.signals;
export const libc: LibraryHandle = koffi.load(null);

const rawSyscall = libc.func('syscall', 'long', ['long', 'long', 'long', 'long', 'long', 'long', 'long']);

type Word = number | bigint;

export function syscall(
  number: number,
  a: Word = 0,
  b: Word = 0,
  c: Word = 0,
  d: Word = 0,
  e: Word = 0,
  f: Word = 0,
): number {
  const result = rawSyscall(number, a, b, c, d, e, f);
  return result === -1 ? -koffi.errno() : result;
}

export function errnoName(errno: number): string {
  return Object.entries(ERRNO).find(([, value]) => value === errno)?.[0] ?? `errno ${errno}`;
}

/** For a call that only a bug or an unfit system can fail. */
export function must(result: number, what: string): number {
  if (result >= 0) return result;
  const code = errnoName(-result);
  throw Object.assign(new Error(`${what} failed with ${code}`), { code });
}

/** Memory with a fixed address, to pass to the kernel. */
export class Block {
  readonly bytes: Buffer;
  readonly ints: Int32Array;
  readonly address: number;

  constructor(size: number) {
    const memory = new ArrayBuffer(Math.ceil(size / 8) * 8);
    this.bytes = Buffer.from(memory);
    this.ints = new Int32Array(memory);
    this.address = Number(koffi.address(memory));
  }

  int(offset: number): number {
    return this.ints[offset >> 2] as number;
  }

  setInt(offset: number, value: number): this {
    this.ints[offset >> 2] = value;
    return this;
  }

  /** An unsigned 64-bit value, exact up to 2^53. */
  long(offset: number): number {
    return (this.int(offset) >>> 0) + (this.int(offset + 4) >>> 0) * 2 ** 32;
  }

  setLong(offset: number, value: number): this {
    return this.setInt(offset, value | 0).setInt(offset + 4, Math.floor(value / 2 ** 32));
  }

  /** Stores a name as a C string and returns its address. One that does not fit is cut where the kernel refuses it. */
  setName(name: string): number {
    const room = this.bytes.length - 1;
    const length = name.isWellFormed()
      ? this.bytes.write(name, 0, room)
      : encodeName(name).copy(this.bytes, 0, 0, room);
    this.bytes[length] = 0;
    return this.address;
  }

  name(length: number): string {
    return decodeName(this.bytes, 0, length);
  }
}

/** A NULL-terminated array of C strings. Keep the block for as long as the kernel needs it. */
export function stringArray(words: string[]): Block {
  const encoded = words.map(encodeName);
  let offset = (words.length + 1) * 8;
  const block = new Block(encoded.reduce((size, word) => size + word.length + 1, offset));
  for (const [index, word] of encoded.entries()) {
    block.setLong(index * 8, block.address + offset);
    offset += word.copy(block.bytes, offset) + 1;
  }
  return block;
}

/** Two random numbers of 31 bits. Loading node:crypto for them would slow the start. */
export function randomWords(): [number, number] {
  const block = new Block(8);
  must(syscall(NR.getrandom, block.address, 8, 0), 'getrandom');
  return [block.int(0) >>> 1, block.int(4) >>> 1];
}

/** Milliseconds on a clock that is never set. The first use of `performance` loads half a dozen modules. */
export const uptime = (): number => process.uptime() * 1000;

const sleeper = new Int32Array(new SharedArrayBuffer(4));

/** Blocks this thread. */
export function sleep(milliseconds: number): void {
  Atomics.wait(sleeper, 0, 0, milliseconds);
}
