// Terminal devices as streams of bytes that never block the supervisor.
import { constants, openSync, readSync } from 'node:fs';
import { Socket, type SocketConstructorOpts } from 'node:net';
import { libc } from '../linux/system.ts';
import { adoptAsSocket, unlockSlave, writeWindowSize } from '../linux/termios.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import { MAX_CHUNK } from './sequences.ts';

/** Node's would build an error each time that the terminal is full. */
const write = libc.func('long write(int, const void *, size_t)');

export interface Pty {
  master: number;
  /** Held open, so that the output of a program that has just ended can still be read. */
  slave: number;
  device: string;
}

const OPEN_FLAGS = constants.O_RDWR | constants.O_NONBLOCK | constants.O_NOCTTY;

export function openPty(): Pty {
  try {
    const master = openSync('/dev/ptmx', OPEN_FLAGS);
    const device = unlockSlave(master);
    writeWindowSize(master, { rows: 24, columns: 80, width: 0, height: 0 });
    return { master, slave: openSync(device, OPEN_FLAGS), device };
  } catch (error) {
    throw new Failure(`can't open a terminal for the agent (${messageOf(error)}). Check that /dev/pts is mounted.`);
  }
}

/**
 * A private, non-blocking descriptor of the user's terminal: making the inherited one non-blocking would change it
 * for the user's shell too. After `su` the device belongs to another user, and only /dev/tty opens.
 */
export function reopenTerminal(fd: number): number {
  for (const path of [`/proc/self/fd/${fd}`, '/dev/tty']) {
    try {
      return openSync(path, OPEN_FLAGS);
    } catch {}
  }
  return fd;
}

/** `receive` gets a view of a buffer that the next read reuses. `pause()` leaves unread bytes in the kernel. */
export function readFrom(fd: number, receive: (bytes: Buffer) => void): Socket {
  const buffer = Buffer.allocUnsafe(MAX_CHUNK);
  const onread = { buffer, callback: (length: number) => receive(buffer.subarray(0, length)) };
  return stream(fd, { writable: false, onread } as SocketConstructorOpts);
}

export function writeTo(fd: number): Socket {
  return stream(fd, { readable: false });
}

/** As `socket.write` but much quicker, and for bytes that will be overwritten. After a hang-up it drops them. */
export function writeCopy(socket: Socket, fd: number, bytes: Buffer): boolean {
  if (socket.destroyed) return true;
  const written = socket.writableLength > 0 ? 0 : Math.max(0, Number(write(fd, bytes, bytes.length)));
  return written === bytes.length || socket.write(Buffer.from(bytes.subarray(written)));
}

function stream(fd: number, options: SocketConstructorOpts): Socket {
  // An error means that the terminal hung up, which the run learns through SIGHUP.
  return adoptAsSocket(fd, (socket) => new Socket({ ...options, fd: socket })).on('error', () => {});
}

/** Takes all that a non-blocking descriptor holds now. The limit ends it even if something goes on writing. */
export function drain(fd: number, receive: (bytes: Buffer) => void): void {
  const buffer = Buffer.allocUnsafe(MAX_CHUNK);
  for (let reads = 0; reads < 256; reads++) {
    let length = 0;
    try {
      length = readSync(fd, buffer);
    } catch {}
    if (length === 0) return;
    receive(buffer.subarray(0, length));
  }
}

/** Resolves once all that was written has reached the device, or never can. */
export function flushed(socket: Socket): Promise<void> {
  return new Promise((resolve) => socket.write('', () => resolve()));
}
