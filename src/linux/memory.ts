// Copies from and to another process. Each function returns a negative errno when the memory can't be reached.
import { decodeName } from './names.ts';
import { Block, ERRNO, NR, syscall } from './system.ts';

const PAGE = 4096;
const vectors = new Block(32);

function transfer(call: number, tid: number, remote: number, local: number, length: number): number {
  vectors.setLong(0, local).setLong(8, length).setLong(16, remote).setLong(24, length);
  const copied = syscall(call, tid, vectors.address, 1, vectors.address + 16, 1, 0);
  return copied >= 0 && copied < length ? -ERRNO.EFAULT : copied;
}

export function readMemory(tid: number, address: number, into: Block, length: number, offset = 0): number {
  return transfer(NR.process_vm_readv, tid, address, into.address + offset, length);
}

export function writeMemory(tid: number, address: number, from: Block, length: number): number {
  return transfer(NR.process_vm_writev, tid, address, from.address, length);
}

const MAX_ARGUMENT = 32 * PAGE;
/** The kernel's own limit for all of argv or the environment. */
const MAX_LIST = 6 * 2 ** 20;
const text = new Block(MAX_ARGUMENT + PAGE);
const pointers = new Block(PAGE + 8);

/** A C string of less than `limit` bytes. */
export function readString(tid: number, address: number, limit: number): string | number {
  for (let length = 0; length < limit; ) {
    // Most strings are short, and the next page may be unmapped.
    const step = Math.min(PAGE - ((address + length) % PAGE), length === 0 ? 512 : PAGE);
    const copied = readMemory(tid, address + length, text, step, length);
    if (copied < 0) return copied;
    text.bytes[length + step] = 0;
    const end = text.bytes.indexOf(0, length);
    length += step;
    if (end < length) return end < limit ? decodeName(text.bytes, 0, end) : -ERRNO.ENAMETOOLONG;
  }
  return -ERRNO.ENAMETOOLONG;
}

/** An argv or an environment. */
export function readStrings(tid: number, address: number): string[] | number {
  const words: string[] = [];
  if (address === 0) return words;
  for (let size = 0, at = address; ; ) {
    const step = Math.min(Math.ceil((PAGE - (at % PAGE)) / 8) * 8, 512);
    const copied = readMemory(tid, at, pointers, step);
    if (copied < 0) return copied;
    for (let offset = 0; offset < step; offset += 8) {
      const pointer = pointers.setInt(offset + 4, pointers.int(offset + 4) & 0xffffff).long(offset);
      if (pointer === 0) return words;
      const word = readString(tid, pointer, MAX_ARGUMENT);
      if (typeof word === 'number') return word === -ERRNO.ENAMETOOLONG ? -ERRNO.E2BIG : word;
      size += word.length + 9;
      if (size > MAX_LIST) return -ERRNO.E2BIG;
      words.push(word);
    }
    at += step;
  }
}
