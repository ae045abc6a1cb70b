// Installing the filter, and the listener's side of its notifications.
import { assemble, type Code } from './bpf.ts';
import { O } from './files.ts';
import { Block, ERRNO, NR, syscall } from './system.ts';

const SET_MODE_FILTER = 1;
/** The filter confines, and is no defence against speculation: spare the run those mitigations' cost. */
const SPEC_ALLOW = 4;
const NEW_LISTENER = 8;
/** Once the broker has a call, only a fatal signal ends it, so nothing is done twice. Linux 5.19. */
const WAIT_KILLABLE_RECV = 32;

/** Returns the listener, or a negative errno. */
export function installFilter(code: Code): number {
  const program = assemble(code);
  const block = new Block(16 + program.length);
  program.copy(block.setInt(0, code.length).setLong(8, block.address + 16).bytes, 16);
  return syscall(NR.seccomp, SET_MODE_FILTER, SPEC_ALLOW | NEW_LISTENER | WAIT_KILLABLE_RECV, block.address);
}

const RECEIVE = 0xc0502100;
const SEND = 0xc0182101;
const ID_VALID = 0x40082102;
const ADD_FD = 0x40182103;
const SET_FLAGS = 0x40082104;
const SYNC_WAKE_UP = 1;
const CONTINUE = 1;
const AT_NUMBER = 1;
const ADD_AND_SEND = 2;

/** struct seccomp_notif */
const received = new Block(80);
const reply = new Block(24);

/** One call that waits for its answer. */
export class Notification {
  private readonly idLow = received.ints[0] as number;
  private readonly idHigh = received.ints[1] as number;
  readonly tid = received.ints[2] as number;
  readonly number = received.ints[4] as number;
  /** Two for each argument. No more, as V8 would keep a larger array outside its heap. */
  private readonly words = received.ints.slice(8);

  constructor(private readonly listener: number) {}

  /** An argument as the kernel reads a C int. */
  int(argument: number): number {
    return this.words[argument * 2] as number;
  }

  /** An address or a size, without arm64's tag byte. */
  address(argument: number): number {
    return (this.int(argument) >>> 0) + ((this.words[argument * 2 + 1] as number) & 0xffffff) * 2 ** 32;
  }

  long(argument: number): bigint {
    return (BigInt(this.words[argument * 2 + 1] as number) << 32n) | BigInt(this.int(argument) >>> 0);
  }

  private control(request: number): number {
    reply.ints[0] = this.idLow;
    reply.ints[1] = this.idHigh;
    let result: number;
    do result = syscall(NR.ioctl, this.listener, request, reply.address);
    while (result === -ERRNO.EINTR);
    return result;
  }

  /** False once the caller has died: its thread id may then be another's. */
  isWaiting(): boolean {
    return this.control(ID_VALID) === 0;
  }

  /** Ends the call with a result or a negative errno. */
  answer(result: number): void {
    reply.setLong(8, Math.max(result, 0)).setInt(16, Math.min(result, 0)).setInt(20, 0);
    this.control(SEND);
  }

  /** Lets the kernel run the call, on arguments that may have changed since they were read. */
  letContinue(): void {
    reply.ints.fill(0)[5] = CONTINUE;
    this.control(SEND);
  }

  /** Copies a descriptor of ours into the caller, and with `answer` ends the call with it. Returns its number there. */
  addDescriptor(fd: number, closeOnExec: boolean, answer: boolean, number?: number): number {
    reply
      .setInt(8, (answer ? ADD_AND_SEND : 0) | (number === undefined ? 0 : AT_NUMBER))
      .setInt(12, fd)
      .setInt(16, number ?? 0)
      .setInt(20, closeOnExec ? O.O_CLOEXEC : 0);
    return this.control(ADD_FD);
  }
}

/** Has caller and broker hand one CPU back and forth, or not. Linux 6.6; without it only slower. */
export function wakeOnSameCpu(listener: number, isOn: boolean): void {
  syscall(NR.ioctl, listener, SET_FLAGS, isOn ? SYNC_WAKE_UP : 0);
}

/** Call it only when the listener is readable. Undefined if the caller was interrupted meanwhile. */
export function receive(listener: number): Notification | undefined {
  received.ints.fill(0);
  return syscall(NR.ioctl, listener, RECEIVE, received.address) < 0 ? undefined : new Notification(listener);
}
