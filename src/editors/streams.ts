// The caller's stdin and stdout, and the two pipes that the agent gets in their place. Nothing in the run holds the
// caller's, and the broker lets nothing open the supervisor's descriptors: so what comes in is the caller's word alone.
import { setTimeout as sleep } from 'node:timers/promises';
import { close, identityOf, listProc, statusAt } from '../linux/files.ts';
import { makePipe, Peeker, Readiness, resizePipe, take, unreadBytes } from '../linux/pipes.ts';
import type { Redirect } from '../runtime/ui.ts';
import { MAX_FIRST_LINE, mayBeEditor, type Protocol, protocolOf } from './detect.ts';
import { Outlet } from './outlet.ts';

const PAGE = 4096;
const USUAL_PIPE = 65536;
/** Output is passed on in pieces of up to this size, each of which costs a round through the event loop. */
const OUTPUT_PIPE = 1 << 20;
const LOOK_AGAIN_MS = 20;

const isBlank = (bytes: Buffer): boolean => /^[ \t\r\n]+$/.test(bytes.toString('latin1'));

/** These may be keys that the agent waits for. They say nothing yet, should an editor's message follow. */
const isOpener = (bytes: Buffer): boolean => /^[\s[{]+$/.test(bytes.toString('latin1'));

function identityAt(fd: number): string | undefined {
  const status = statusAt(fd);
  return status && identityOf(status);
}

export class Streams {
  private readonly input = makePipe();
  private readonly output = makePipe();
  private readonly peeker = new Peeker(0, PAGE);
  private readonly callerReady = new Readiness(0, 'readable');
  private readonly agentReady = new Readiness(this.output.read, 'readable');
  private readonly emptied = new Readiness(this.input.write, 'writable');
  /** The start of the input, where it had to be read to be judged. */
  private head: Buffer = Buffer.alloc(0);
  /** How many of the caller's bytes lie in the agent's pipe as a copy. */
  private copied = 0;
  private hasEnded = false;
  /** Whether a request in the output could reach an editor with no filter between. */
  mayBeEditor = true;
  readonly toAgent: Outlet = new Outlet(this.input.write, { mayBlock: false });
  readonly toCaller: Outlet = new Outlet(1, { mayBlock: true });

  /** Input that is known to need no filter goes straight to the agent, unless the output shares its socket. */
  readonly relaysInput: boolean;

  constructor(isOther: boolean) {
    this.relaysInput = !isOther || identityAt(0) === identityAt(1);
  }

  /** Every descriptor that leads to the caller's two streams, such as stderr after `2>&1`. */
  redirects(): Redirect[] {
    const [input, output] = [identityAt(0), identityAt(1)];
    return (listProc('self/fd') ?? []).flatMap((fd): Redirect[] => {
      const identity = identityAt(fd);
      if (fd !== 0 && identity === output) return [{ fd, to: this.output.write, writes: true }];
      return identity === input && this.relaysInput ? [{ fd, to: this.input.read, writes: false }] : [];
    });
  }

  async protocol(): Promise<Protocol | 'other'> {
    if (!this.relaysInput) return 'other';
    const found = await this.firstProtocol();
    const start = Buffer.concat([this.head, this.peeker.peek() ?? Buffer.alloc(0)]);
    if (found === 'other') this.mayBeEditor = mayBeEditor(start);
    return found;
  }

  private async firstProtocol(): Promise<Protocol | 'other'> {
    resizePipe(this.input, PAGE);
    for (;;) {
      const next = this.peeker.peek();
      if (next?.length === 0) return 'other';
      if (next && this.head.length === 0 && isBlank(next)) {
        if (this.hasEnded) return 'other';
        await this.passBlanks(next);
        continue;
      }
      const found = next && protocolOf(Buffer.concat([this.head, next]));
      if (found) return found;
      if (next) {
        this.head = Buffer.concat([this.head, take(0, MAX_FIRST_LINE).subarray(this.copied)]);
        this.copied = 0;
      }
      const inHead = next && protocolOf(this.head);
      if (inHead) return inHead;
      if (next && isOpener(this.head)) this.toAgent.writeAhead(this.head);
      await this.callerReady.wait();
    }
  }

  /** They tell nothing, and the agent may be waiting for an Enter. More may come before it reads them. */
  private async passBlanks(blanks: Buffer): Promise<void> {
    if (this.copied === 0) await this.copy(blanks);
    await Promise.race([this.emptied.wait(), sleep(LOOK_AGAIN_MS)]);
    if (unreadBytes(this.input.read) === 0) this.settleInput();
  }

  private copy(bytes: Buffer): Promise<void> {
    this.copied = bytes.length;
    return this.toAgent.write(bytes);
  }

  async *fromCaller(): AsyncGenerator<Buffer> {
    resizePipe(this.input, USUAL_PIPE);
    this.copied = 0;
    yield this.head;
    for (;;) {
      await this.callerReady.wait();
      const bytes = take(0);
      if (bytes.length === 0 && this.peeker.peek()?.length === 0) return;
      yield bytes;
    }
  }

  /** Until the run has ended, or the caller has stopped reading. */
  async *fromAgent(): AsyncGenerator<Buffer> {
    while (!this.toCaller.isBroken) {
      if (!this.hasEnded) await this.agentReady.wait();
      const isLast = this.hasEnded;
      const bytes = take(this.output.read);
      // Only for a flood: the kernel limits what all of a user's pipes may hold.
      if (bytes.length === USUAL_PIPE) resizePipe(this.output, OUTPUT_PIPE);
      yield bytes;
      if (isLast) return;
    }
    // The agent meets a broken pipe, as it would have on the caller's.
    close(this.output.read);
  }

  /** Takes from the caller only what the agent has read, as the rest may be meant for the next command. */
  async passInput(): Promise<void> {
    await this.toAgent.write(this.head);
    while (this.relaysInput) {
      await this.emptied.wait();
      this.settleInput();
      while (!this.peeker.peek()) await this.callerReady.wait();
      const bytes = this.peeker.peek();
      if (!bytes?.length || this.hasEnded) return;
      await this.copy(bytes);
    }
  }

  private settleInput(): void {
    take(0, Math.max(0, this.copied - unreadBytes(this.input.read)));
    this.copied = 0;
  }

  async endInput(): Promise<void> {
    await this.toAgent.flushed;
    this.toAgent.isBroken = true;
    close(this.input.write);
  }

  /** Every process of the run has ended. */
  end(): void {
    this.hasEnded = true;
    this.settleInput();
    this.agentReady.interrupt();
  }
}
