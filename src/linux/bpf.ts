// Just enough classic BPF for a seccomp filter. Every piece of code ends in a return, so pieces nest freely.

export type Code = [operation: number, ifTrue: number, ifFalse: number, operand: number][];

const LOAD = 0x20;
const AND = 0x54;
const JUMP = 0x05;
const JUMP_IF_EQUAL = 0x15;
const JUMP_IF_AT_LEAST = 0x35;
const JUMP_IF_ANY_BIT = 0x45;
const RETURN = 0x06;

/** Offsets in struct seccomp_data. */
export const NUMBER = 0;
export const ARCHITECTURE = 4;
export const low = (argument: number): number => 16 + argument * 8;
export const high = (argument: number): number => 20 + argument * 8;

export const ALLOW: Code = [[RETURN, 0, 0, 0x7fff0000]];
export const NOTIFY: Code = [[RETURN, 0, 0, 0x7fc00000]];
export const fail = (errno: number): Code => [[RETURN, 0, 0, 0x50000 | errno]];

function branch(test: number, operand: number, then: Code, otherwise: Code): Code {
  // A conditional jump reaches only 255 instructions.
  if (then.length < 256) return [[test, 0, then.length, operand], ...then, ...otherwise];
  return [[test, 1, 0, operand], [JUMP, 0, 0, then.length], ...then, ...otherwise];
}

export function ifAnyBit(field: number, bits: number, then: Code, otherwise: Code): Code {
  return [[LOAD, 0, 0, field], ...branch(JUMP_IF_ANY_BIT, bits, then, otherwise)];
}

/** Tests whether the field, under the mask, is one of the values. */
export function ifOneOf(field: number, values: number[], then: Code, otherwise: Code, mask?: number): Code {
  const load: Code = [[LOAD, 0, 0, field]];
  if (mask !== undefined) load.push([AND, 0, 0, mask]);
  const tests: Code = values.slice(0, -1).map((value, index) => [JUMP_IF_EQUAL, values.length - 1 - index, 0, value]);
  return [...load, ...tests, ...branch(JUMP_IF_EQUAL, values.at(-1) as number, then, otherwise)];
}

export function ifNull(argument: number, then: Code, otherwise: Code): Code {
  return ifOneOf(low(argument), [0], ifOneOf(high(argument), [0], then, otherwise), otherwise);
}

/** A binary search over the field. Each range lasts until the next begins; the first must begin at 0. */
export function byRange(field: number, ranges: { from: number; code: Code }[]): Code {
  const search = (start: number, end: number): Code => {
    const middle = (start + end) >> 1;
    const { from, code } = ranges[middle] as (typeof ranges)[number];
    return end - start === 1 ? code : branch(JUMP_IF_AT_LEAST, from, search(middle, end), search(start, middle));
  };
  return [[LOAD, 0, 0, field], ...search(0, ranges.length)];
}

export function assemble(code: Code): Buffer {
  const words = new Uint32Array(code.length * 2);
  for (const [index, [operation, ifTrue, ifFalse, operand]] of code.entries()) {
    words[index * 2] = operation | (ifTrue << 16) | (ifFalse << 24);
    words[index * 2 + 1] = operand;
  }
  return Buffer.from(words.buffer);
}
