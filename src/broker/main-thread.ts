// The broker's line to the main thread: batched records, and questions that calls wait for.
import type { BrokerAsks, PayloadOf, ResultOf } from '../runtime/protocol.ts';
import type { AuditEntry } from '../runtime/records.ts';
import type { Refusal } from '../runtime/run.ts';
import { type BrokerData, type Continuation, type FromBroker, UNREAD_REPORTS } from './protocol.ts';

const BATCH_MS = 25;
const MAX_BATCH = 2000;
/** Past this many unread batches the broker waits, and so does the run: memory stays bounded. */
const MAX_UNREAD = 8;
/** The screen needs only a sample of a flood. */
const MAX_REFUSALS_PER_BATCH = 100;
const MAX_BATCH_TEXT = 2 ** 20;

function isRepeat(entry: AuditEntry, last: AuditEntry): boolean {
  return (
    entry.decision === 'deny' &&
    entry.kind !== 'command' &&
    (['path', 'pid', 'kind', 'decision', 'operation', 'rule', 'mode', 'quiet'] as const).every(
      (key) => entry[key] === last[key],
    )
  );
}

export class MainThread {
  private readonly data: BrokerData;
  private entries: AuditEntry[] = [];
  private refusals: Refusal[] = [];
  private textLength = 0;
  private readonly asked = new Map<number, (result: unknown, error?: string) => void>();
  private lastTicket = 0;
  private lastFlush = 0;

  constructor(data: BrokerData) {
    this.data = data;
  }

  send(message: FromBroker): void {
    this.data.port.postMessage(message);
  }

  log(entry: AuditEntry, mode: string, refusal?: Refusal): void {
    entry.mode = mode;
    entry.at = Date.now();
    const last = this.entries.at(-1);
    if (last && isRepeat(entry, last)) {
      last.count = (last.count ?? 1) + 1;
      return;
    }
    this.entries.push(entry);
    if (entry.argv !== last?.argv) for (const word of entry.argv ?? []) this.textLength += word.length + 8;
    if (refusal && this.refusals.length < MAX_REFUSALS_PER_BATCH) this.refusals.push(refusal);
    if (this.entries.length >= MAX_BATCH || this.textLength > MAX_BATCH_TEXT) this.flush();
  }

  flush(): void {
    if (this.entries.length === 0) return;
    const { counters } = this.data;
    for (let unread = Atomics.add(counters, UNREAD_REPORTS, 1) + 1; unread > MAX_UNREAD; ) {
      Atomics.wait(counters, UNREAD_REPORTS, unread);
      unread = Atomics.load(counters, UNREAD_REPORTS);
    }
    this.send({ type: 'report', entries: this.entries, refusals: this.refusals });
    [this.entries, this.refusals, this.textLength, this.lastFlush] = [[], [], 0, Date.now()];
  }

  /** Returns the milliseconds until it must be called again. */
  flushIfDue(now: number): number {
    if (this.entries.length > 0 && Math.abs(now - this.lastFlush) >= BATCH_MS) this.flush();
    return this.entries.length > 0 ? BATCH_MS : Number.POSITIVE_INFINITY;
  }

  /** Returns the ticket to park a call with. */
  ask<Name extends keyof BrokerAsks>(
    name: Name,
    payload: PayloadOf<BrokerAsks[Name]>,
    then: Continuation<BrokerAsks[Name]>,
  ): number {
    this.flush();
    this.asked.set(++this.lastTicket, (result, error) => then(result as ResultOf<BrokerAsks[Name]>, error));
    this.send({ type: 'ask', ticket: this.lastTicket, name, payload });
    return this.lastTicket;
  }

  answered(ticket: number, result: unknown, error: string | undefined): void {
    const then = this.asked.get(ticket);
    this.asked.delete(ticket);
    then?.(result, error);
  }
}
