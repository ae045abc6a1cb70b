// What a probe is given: raw system calls, and a few things that tests need again and again.
const fs = require('node:fs');
const os = require('node:os');
const koffi = require('koffi');

const raw = koffi.load(null).func('syscall', 'long', Array(7).fill('long'));
const ERRNO_NAMES = Object.fromEntries(Object.entries(os.constants.errno).map(([name, value]) => [value, name]));

const address = (buffer) => koffi.address(buffer);
const memory = (size) => Buffer.from(new SharedArrayBuffer(size));

function bytes(...parts) {
  const joined = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const block = memory(joined.length + 1);
  joined.copy(block);
  return block;
}

/** 64-bit words; a buffer stands for its address. */
function words(...values) {
  const block = memory(values.length * 8);
  block.pointsTo = values;
  for (const [index, value] of values.entries()) {
    block.writeBigUInt64LE(BigInt.asUintN(64, Buffer.isBuffer(value) ? address(value) : BigInt(value)), index * 8);
  }
  return block;
}

module.exports = (numbers) => {
  /** Returns the result, or the errno's name. Strings and buffers are passed by address. */
  const sys = (call, ...args) => {
    const held = args.map((value) => (typeof value === 'string' ? bytes(value) : value));
    const registers = Array.from({ length: 6 }, (_, at) =>
      Buffer.isBuffer(held[at]) ? address(held[at]) : (held[at] ?? 0),
    );
    const result = raw(numbers[call] ?? call, ...registers);
    return result === -1 && held ? ERRNO_NAMES[koffi.errno()] : result;
  };
  const O = { ...fs.constants, O_PATH: 0o10000000, O_TMPFILE: 0o20000000 | fs.constants.O_DIRECTORY };
  const unixAddress = (path) => bytes([1, 0], path);
  return {
    sys,
    fs,
    O,
    AT: -100,
    require,
    memory,
    bytes,
    words,
    unixAddress,
    open: (path, flags = O.O_RDONLY, mode = 0o644) => sys('openat', -100, path, flags, mode),
    loopback: (port) => bytes([2, 0, port >> 8, port & 255, 127, 0, 0, 1], Buffer.alloc(7)),
    connectUnix: (path) => sys('connect', sys('socket', 1, 1, 0), unixAddress(path), 2 + Buffer.byteLength(path)),
    pause: (milliseconds) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds),
    /** Starts a thread that keeps swapping the buffer's content between two values. */
    async keepSwapping(buffer, first, second) {
      const { Worker } = require('node:worker_threads');
      const swap = `const { workerData: [b, x, y], parentPort } = require('node:worker_threads');
        parentPort.postMessage(0);
        for (let i = 0; ; i++) { b.set(i & 1 ? x : y); for (let k = i % 997; k > 0; k--) Atomics.load(b, 0); }`;
      const worker = new Worker(swap, { eval: true, workerData: [buffer, first, second] });
      await new Promise((resolve) => worker.once('message', resolve));
    },
  };
};
