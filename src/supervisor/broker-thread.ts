// The supervisor's side of the broker's thread.
import type { MessagePort } from 'node:worker_threads';
import {
  type BrokerConfig,
  type FromBroker,
  SENT_TO_BROKER,
  type ToBroker,
  UNREAD_REPORTS,
  WAKE_DESCRIPTOR,
} from '../broker/protocol.ts';
import { Block, NR, syscall } from '../linux/system.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import type { BrokerServices, ResultOf, Sent, WireHandler } from '../runtime/protocol.ts';
import type { BrokerWorker } from './broker-worker.ts';

const ONE = new Block(8).setLong(0, 1);

export class BrokerThread {
  /** Rejects if the thread ever ends. */
  readonly death: Promise<never>;
  readonly handlers = new Map<string, WireHandler>();
  onReport?: (report: FromBroker & { type: 'report' }) => void;
  private readonly port: MessagePort;
  private readonly counters: Int32Array;
  private readonly replies = new Map<number, (reply: FromBroker & { type: 'reply' }) => void>();
  private readonly asks = new Map<number, AbortController>();
  private lastId = 0;
  private fault: Failure | undefined;

  constructor({ port, counters, ended }: BrokerWorker) {
    this.port = port.on('message', (message: FromBroker) => this.receive(message));
    this.counters = counters;
    this.death = ended.then((cause) => {
      this.fault = new Failure(
        `the broker stopped (${messageOf(cause)}), so the run was ended. Nothing was allowed after that.`,
      );
      for (const [id, settle] of this.replies) settle({ type: 'reply', id, error: this.fault.message });
      throw this.fault;
    });
    this.death.catch(() => {});
  }

  private send(message: ToBroker): void {
    this.port.postMessage(message);
    Atomics.add(this.counters, SENT_TO_BROKER, 1);
    Atomics.notify(this.counters, SENT_TO_BROKER);
    const wake = Atomics.load(this.counters, WAKE_DESCRIPTOR);
    if (wake > 0) syscall(NR.write, wake, ONE.address, 8);
  }

  start(config: BrokerConfig): void {
    this.send({ type: 'start', config });
  }

  /** The broker has sent all its earlier records by the time this resolves. */
  call<Name extends keyof BrokerServices>(
    name: Name,
    ...[payload]: Sent<BrokerServices[Name]>
  ): Promise<ResultOf<BrokerServices[Name]>> {
    if (this.fault) return Promise.reject(this.fault);
    const id = ++this.lastId;
    this.send({ type: 'call', id, name, payload });
    return new Promise((resolve, reject) =>
      this.replies.set(id, ({ result, error }) => {
        this.replies.delete(id);
        if (error === undefined) resolve(result as ResultOf<BrokerServices[Name]>);
        else reject(new Failure(error));
      }),
    );
  }

  private async answer({ name, payload, ticket }: FromBroker & { type: 'ask' }): Promise<void> {
    const withdrawn = new AbortController();
    if (ticket !== undefined) this.asks.set(ticket, withdrawn);
    let reply: { result?: unknown; error?: string };
    try {
      const handler = this.handlers.get(name);
      reply = handler ? { result: await handler(payload, withdrawn.signal) } : { error: `nothing serves ${name}` };
    } catch (error) {
      reply = { error: messageOf(error) };
    }
    if (ticket === undefined) return;
    this.asks.delete(ticket);
    this.send({ type: 'answer', ticket, ...reply });
  }

  private receive(message: FromBroker): void {
    if (message.type === 'reply') this.replies.get(message.id)?.(message);
    else if (message.type === 'withdraw') this.asks.get(message.ticket)?.abort();
    else if (message.type === 'ask') void this.answer(message);
    else {
      Atomics.sub(this.counters, UNREAD_REPORTS, 1);
      Atomics.notify(this.counters, UNREAD_REPORTS);
      this.onReport?.(message);
    }
  }
}
