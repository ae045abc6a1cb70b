// One attempt at answering a system call: its arguments, the descriptors it needs, and the ways it can end.
import { continuesBurst, onOneCpu } from '../linux/affinity.ts';
import { type Credentials, withCredentials } from '../linux/credentials.ts';
import { close, PATH_MAX } from '../linux/files.ts';
import { readMemory, readString } from '../linux/memory.ts';
import type { Notification } from '../linux/seccomp.ts';
import { type Block, ERRNO, NR, syscall } from '../linux/system.ts';
import type { Thread } from './caller.ts';

/** A handler returns the call's result, a negative errno, or this once it has answered by itself. */
export const ANSWERED: number = Number.POSITIVE_INFINITY;

/** Thrown to fail the call. Not an Error: it is routine, and needs no stack. */
export class Stop {
  readonly errno: number;

  constructor(errno: number) {
    this.errno = errno;
  }
}

/** Thrown to put the call aside and answer others. It is tried again from its start. */
export class Park {
  /** The main thread's answer that it waits for. With none it is polled, and a signal interrupts it. */
  readonly ticket: number | undefined;

  constructor(ticket?: number) {
    this.ticket = ticket;
  }
}

/** Passes a result on, and fails the call with an errno. */
export function check<Result>(result: Result | number): Result {
  if (typeof result === 'number' && result < 0) throw new Stop(-result);
  return result as Result;
}

export class Call {
  readonly args: Notification;
  readonly caller: Thread;
  /** When it first arrived. */
  readonly since: number;
  /** The broker's ids, when the caller's may differ from them. */
  private readonly own: Credentials | undefined;
  /** The first path that the call names, as it names it. */
  named?: { dirfd: number; text: string };
  /** A descriptor of ours that lasts while the call is parked. */
  held?: number;
  private callerCredentials?: Credentials;
  private descriptors: number[] = [];

  constructor(args: Notification, caller: Thread, since: number, own: Credentials | undefined) {
    this.args = args;
    this.caller = caller;
    this.since = since;
    this.own = own;
  }

  text(argument: number): string {
    return check<string>(readString(this.args.tid, this.args.address(argument), PATH_MAX));
  }

  copy(address: number, into: Block, length: number): void {
    check(readMemory(this.args.tid, address, into, length));
  }

  /** Has a descriptor closed when this attempt ends. An errno fails the call. */
  keep(fd: number): number {
    this.descriptors.push(check(fd));
    return fd;
  }

  release(isParked = false): void {
    if (!isParked && this.held !== undefined) {
      close(this.held);
      this.held = undefined;
    }
    for (const fd of this.descriptors) close(fd);
    this.descriptors = [];
  }

  /** Before acting: what was read belongs to the caller only if it is still waiting. */
  confirm(): void {
    if (!this.args.isWaiting()) throw new Stop(ERRNO.ESRCH);
  }

  get mayHaveOtherIds(): boolean {
    return this.own !== undefined;
  }

  /** Under root, a process that dropped its privileges must not get them back from the broker. */
  asCaller<Result>(work: () => Result): Result {
    if (!this.own) return work();
    this.callerCredentials ??= this.caller.credentials();
    return withCredentials(this.callerCredentials, this.own, work);
  }

  /** For creating a file. The kernel applies the mask, as a folder's default ACL can overrule it. */
  withUmask(work: () => number): number {
    const mask = this.caller.umask();
    if (Number.isNaN(mask)) throw new Stop(ERRNO.ESRCH);
    const previous = syscall(NR.umask, mask);
    try {
      return work();
    } finally {
      if (previous !== mask) syscall(NR.umask, previous);
    }
  }

  /** Only for a call that the registers show to be harmless, or that the floor confines. */
  letContinue(): number {
    this.args.letContinue();
    return ANSWERED;
  }

  /** Ends the call with a copy of our descriptor. */
  handOver(fd: number, closeOnExec: boolean): number {
    if (continuesBurst(this.args.tid, this.since))
      return onOneCpu(this.args.tid, () => this.args.addDescriptor(fd, closeOnExec, false));
    const result = this.args.addDescriptor(fd, closeOnExec, true);
    return result < 0 ? result : ANSWERED;
  }
}
