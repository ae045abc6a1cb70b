// Calls that wait, for the main thread or for another process, while the broker answers the rest.
import { fieldOf, signalSet } from '../linux/processes.ts';
import { ERRNO } from '../linux/system.ts';
import type { Call } from './call.ts';

/** The kernel restarts the call or fails it with EINTR, as the signal's handler asks. */
const ERESTARTSYS = 512;
const MAX_POLL_MS = 20;
/** How often to look whether a call that waits for an answer still has a caller. */
const LIVENESS_MS = 250;

interface Parked {
  call: Call;
  ticket: number | undefined;
  due: number;
  sawSignal?: boolean;
}

/** A call that the broker holds can't be interrupted by the kernel, so the broker does it. */
function interruption(parked: Parked): number | undefined {
  const status = parked.call.caller.status();
  const open = ~signalSet(status, 'SigBlk');
  const isShared = (signalSet(status, 'ShdPnd') & open) !== 0n;
  if (signalSet(status, 'SigPnd') & open || (isShared && fieldOf(status, 'Threads') === '1')) return ERESTARTSYS;
  // Another thread may be about to take it.
  const wasSeen = parked.sawSignal;
  parked.sawSignal = isShared;
  return isShared && wasSeen ? ERRNO.EINTR : undefined;
}

export class Parking {
  private readonly byThread = new Map<number, Parked>();
  private readonly retry: (call: Call) => void;
  private retrying: Parked | undefined;

  constructor(retry: (call: Call) => void) {
    this.retry = retry;
  }

  park(call: Call, ticket: number | undefined): void {
    const now = Date.now();
    const wait = ticket === undefined ? Math.min(MAX_POLL_MS, 1 + (now - call.since) / 8) : LIVENESS_MS;
    this.byThread.get(call.args.tid)?.call.release();
    this.byThread.set(call.args.tid, { call, ticket, due: now + wait, sawSignal: this.retrying?.sawSignal });
  }

  holds(tid: number): boolean {
    return this.byThread.get(tid)?.call.args.isWaiting() === true;
  }

  awaits(ticket: number): boolean {
    return [...this.byThread.values()].some((parked) => parked.ticket === ticket);
  }

  /** Tries again the calls that pass the test. */
  wake(test: (ticket: number | undefined) => boolean): void {
    for (const parked of [...this.byThread.values()]) if (test(parked.ticket)) this.resume(parked);
  }

  private resume(parked: Parked): void {
    this.byThread.delete(parked.call.args.tid);
    this.retrying = parked;
    if (parked.call.args.isWaiting()) this.retry(parked.call);
    else parked.call.release();
    this.retrying = undefined;
  }

  /** Returns the milliseconds until it must be called again. */
  wakeDue(now: number): number {
    if (this.byThread.size === 0) return Number.POSITIVE_INFINITY;
    for (const parked of [...this.byThread.values()]) {
      if (parked.due > now && parked.due <= now + LIVENESS_MS) continue;
      const { args } = parked.call;
      const errno = parked.ticket === undefined ? interruption(parked) : undefined;
      if (errno !== undefined) {
        this.byThread.delete(args.tid);
        parked.call.release();
        args.answer(-errno);
      } else if (parked.ticket !== undefined && args.isWaiting()) parked.due = now + LIVENESS_MS;
      else this.resume(parked);
    }
    return [...this.byThread.values()].reduce(
      (soonest, { due }) => Math.min(soonest, due - now),
      Number.POSITIVE_INFINITY,
    );
  }
}
