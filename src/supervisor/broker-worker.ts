// Starts the broker's thread. It takes longer than all else, so this comes first and loads next to nothing.
import { MessageChannel, type MessagePort, Worker } from 'node:worker_threads';
import type { BrokerData } from '../broker/protocol.ts';

export interface BrokerWorker {
  port: MessagePort;
  counters: Int32Array;
  /** Resolves to the cause, if the thread ever ends. */
  ended: Promise<unknown>;
}

export function startBrokerWorker(): BrokerWorker {
  const { port1: port, port2 } = new MessageChannel();
  const counters = new Int32Array(new SharedArrayBuffer(12));
  // With streams of its own, so that Node leaves ours alone: the agent shares them.
  const worker = new Worker(`${import.meta.dirname}/broker.cjs`, {
    workerData: { port: port2, counters } satisfies BrokerData,
    transferList: [port2],
    stdout: true,
    stderr: true,
    trackUnmanagedFds: false,
    resourceLimits: { maxYoungGenerationSizeMb: 8 },
  });
  const ended = new Promise((resolve) =>
    worker.on('error', resolve).on('exit', (status) => resolve(`status ${status}`)),
  );
  return { port, counters, ended };
}
