import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { HANDLERS } from '../../src/broker/calls/index.ts';
import { assemble } from '../../src/linux/bpf.ts';
import { buildFilter } from '../../src/linux/filter.ts';
import { ARCHITECTURES, NONE, SYSCALLS, syscallNumbers } from '../../src/linux/syscalls.ts';

const [ALLOW, NOTIFY, ENOSYS] = [0x7fff0000, 0x7fc00000, 0x50000 | 38];

/** Runs the assembled filter, so that the other architecture's can be tested too. */
function evaluate(program, audit, number, args = []) {
  const data = [number, audit, 0, 0, ...[0, 1, 2, 3, 4, 5].flatMap((index) => [args[index] ?? 0, 0])];
  for (let at = 0, value = 0; ; at += 8) {
    const [operation, operand] = [program.readUInt16LE(at), program.readUInt32LE(at + 4)];
    const holds = { 21: value === operand, 53: value >= operand, 69: (value & operand) !== 0 }[operation];
    if (operation === 0x06) return operand;
    if (operation === 0x20) value = data[operand / 4] >>> 0;
    else if (operation === 0x54) value = (value & operand) >>> 0;
    else at += 8 * (operation === 0x05 ? operand : program[at + (holds ? 2 : 3)]);
  }
}

// Numbers below the table's end that the kernel has never assigned.
const UNASSIGNED = {
  x64: [[337, 423]],
  arm64: [
    [244, 259],
    [295, 423],
  ],
};
const HEADERS = { x64: '/usr/include/x86_64-linux-gnu/asm/unistd_64.h', arm64: '/usr/include/asm-generic/unistd.h' };

describe.each(Object.keys(ARCHITECTURES))('%s', (architecture) => {
  const numbers = syscallNumbers(architecture);
  const used = Object.values(numbers).filter((number) => number !== NONE);
  const filterFor = (options) => {
    const program = assemble(buildFilter({ architecture, scopedSignals: true, pass: [1, 2], ...options }));
    return (call, ...args) => evaluate(program, ARCHITECTURES[architecture].audit, numbers[call] ?? call, args);
  };

  test('every system call has one row', () => {
    const isAssigned = (number) => !UNASSIGNED[architecture].some(([from, to]) => number >= from && number <= to);
    expect(used.toSorted((a, b) => a - b)).toEqual([...Array(Math.max(...used) + 1).keys()].filter(isAssigned));
  });

  test.runIf(existsSync(HEADERS[architecture]))("the numbers are those of the kernel's headers", () => {
    const defined = [...readFileSync(HEADERS[architecture], 'utf8').matchAll(/^#define __NR_(\w+) (\d+)$/gm)];
    const known = defined.filter(([, name]) => name in numbers);
    expect(known.length).toBeGreaterThan(250);
    for (const [, name, number] of known) expect(numbers[name], name).toBe(Number(number));
  });

  test('the filter treats each call as its class says, and all others as absent', () => {
    const filter = filterFor();
    for (const [name, [, , kind]] of Object.entries(SYSCALLS)) {
      if (numbers[name] === NONE) continue;
      if (kind === 'by-argument') expect(filter(name), name).not.toBe(ENOSYS);
      else expect(filter(name), name).toBe({ free: ALLOW, brokered: NOTIFY, refused: NOTIFY, absent: ENOSYS }[kind]);
    }
    for (const number of [...Array(600).keys(), 0x40000001, 0xffffffff])
      if (!used.includes(number)) expect(filter(number)).toBe(ENOSYS);
    expect(evaluate(assemble(buildFilter({ architecture, pass: [1, 2] })), 0x40000003, numbers.read)).toBe(ENOSYS);
  });

  test('only an open that can change something leaves the kernel', () => {
    const [filter, gated] = [filterFor(), filterFor({ interceptReads: true })];
    for (const flags of [1, 2, 3, 0o100, 0o1000]) expect(filter('openat', 0, 0, flags | 0o2000000)).toBe(NOTIFY);
    expect([filter('openat', 0, 0, 0o2004000), gated('openat', 0, 0, 0o2004000)]).toEqual([ALLOW, NOTIFY]);
  });

  test('only threads share a current folder', () => {
    expect([0x11, 0x3d0f00, 0x211].map((flags) => filterFor()('clone', flags))).toEqual([ALLOW, ALLOW, NOTIFY]);
  });

  test("without Landlock's scopes, signals to threads and O_ASYNC don't stay in the kernel", () => {
    const answers = (filter) => [
      filter('tgkill', 1, 1, 9),
      filter('fcntl', 0, 4, 0o20000),
      filter('fcntl', 0, 15),
      filter('ioctl', 0, 0x5452),
    ];
    expect(answers(filterFor())).toEqual(Array(4).fill(ALLOW));
    expect(answers(filterFor({ scopedSignals: false }))).not.toContain(ALLOW);
  });
});

test('each brokered call has a handler, and no refused or free one has', () => {
  for (const [name, [, , kind]] of Object.entries(SYSCALLS)) {
    if (kind !== 'by-argument') expect(name in HANDLERS, name).toBe(kind === 'brokered');
  }
});
