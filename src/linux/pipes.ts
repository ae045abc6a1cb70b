// Pipes and stream sockets that others share, so their flags are never changed.
import { readSync } from 'node:fs';
import { watchReadable } from './ffi.ts';
import { close, O, statusAt, typeOf } from './files.ts';
import { MSG_DONTWAIT } from './sockets.ts';
import { Block, ERRNO, must, NR, syscall } from './system.ts';

const FIONREAD = 0x541b;
const F_SETPIPE_SZ = 1031;
const MSG_PEEK = 2;
const POLLRDHUP = 0x2000;
const SPLICE_F_NONBLOCK = 2;
const EPOLL_CTL_ADD = 1;
const EPOLL = { readable: 1, writable: 4 };

const numbers = new Block(16);

export interface Pipe {
  read: number;
  write: number;
}

export function makePipe(): Pipe {
  must(syscall(NR.pipe2, numbers.address, O.O_CLOEXEC | O.O_NONBLOCK), 'making a pipe');
  return { read: numbers.int(0), write: numbers.int(4) };
}

/** With room for one page, a pipe is writable only when it is empty. Growing fails once a user has too many. */
export function resizePipe({ write }: Pipe, bytes: number): void {
  syscall(NR.fcntl, write, F_SETPIPE_SZ, bytes);
}

export function isStream(fd: number): boolean {
  return [O.S_IFIFO, O.S_IFSOCK].includes(typeOf(statusAt(fd)));
}

export function unreadBytes(fd: number): number {
  return syscall(NR.ioctl, fd, FIONREAD, numbers.address) < 0 ? 0 : numbers.int(0);
}

/** Whether every writer has left, though some of their bytes may be unread. */
export function isHungUp(fd: number): boolean {
  const poll = new Block(32).setInt(0, fd).setInt(4, POLLRDHUP);
  return syscall(NR.ppoll, poll.address, 1, poll.address + 16) > 0;
}

/** Reads what is there now, and so never blocks. */
export function take(fd: number, most = Number.POSITIVE_INFINITY): Buffer {
  const bytes = Buffer.allocUnsafe(Math.min(unreadBytes(fd), most));
  return bytes.length > 0 ? bytes.subarray(0, readSync(fd, bytes)) : bytes;
}

/** Looks at a stream's next bytes and leaves them there. */
export class Peeker {
  private readonly fd: number;
  /** A pipe can be looked into only by copying it to another. */
  private readonly copy: Pipe | undefined;
  private readonly block: Block;

  constructor(fd: number, most: number) {
    this.fd = fd;
    this.block = new Block(most);
    this.copy = typeOf(statusAt(fd)) === O.S_IFIFO ? makePipe() : undefined;
  }

  /** Empty at the end of the stream, and undefined when nothing has come yet. The next call reuses the memory. */
  peek(): Buffer | undefined {
    const { address, bytes } = this.block;
    const length = this.copy
      ? syscall(NR.tee, this.fd, this.copy.write, bytes.length, SPLICE_F_NONBLOCK)
      : syscall(NR.recvfrom, this.fd, address, bytes.length, MSG_PEEK | MSG_DONTWAIT);
    if (length === -ERRNO.EAGAIN) return undefined;
    if (this.copy && length > 0) syscall(NR.read, this.copy.read, address, length);
    return bytes.subarray(0, Math.max(0, length));
  }

  close(): void {
    if (this.copy) for (const fd of Object.values(this.copy)) close(fd);
  }
}

/** Waits on a descriptor through an epoll of its own: Node would make the descriptor itself non-blocking. */
export class Readiness {
  private readonly handle: ReturnType<typeof watchReadable>;
  private wake = (): void => {};
  private readonly onReady = (): void => {
    this.handle.stop();
    this.wake();
  };

  constructor(fd: number, event: keyof typeof EPOLL) {
    const epoll = must(syscall(NR.epoll_create1, O.O_CLOEXEC), 'epoll_create1');
    must(syscall(NR.epoll_ctl, epoll, EPOLL_CTL_ADD, fd, numbers.setInt(0, EPOLL[event]).address), 'epoll_ctl');
    this.handle = watchReadable(epoll, this.onReady);
  }

  /** Also resolves when the other end has closed. */
  wait(): Promise<void> {
    return new Promise((resolve) => {
      this.wake = resolve;
      this.handle.start();
    });
  }

  /** Ends the present wait. */
  interrupt(): void {
    this.onReady();
  }
}
