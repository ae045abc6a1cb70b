// Feeds the collector: as a thread of the supervisor during a run, then as a process that sends the rest and ends.
import { setTimeout as sleep } from 'node:timers/promises';
import { parentPort, workerData } from 'node:worker_threads';
import { whileLive } from '../audit/follow.ts';
import { createSender } from '../audit/otel.ts';
import { messageOf } from '../runtime/failure.ts';
import { type RunInfo, readRunInfo } from '../runtime/runs.ts';

const SEND_MS = 1000;
const RETRY_MS = 5000;
const LAST_SEND_MS = 60_000;

async function duringRun(run: RunInfo, sent: Float64Array): Promise<void> {
  const send = await createSender(run, sent);
  for (;;) {
    try {
      await send();
      await sleep(SEND_MS);
    } catch (error) {
      parentPort?.postMessage(messageOf(error));
      await sleep(RETRY_MS);
    }
  }
}

async function afterRun(run: RunInfo, offset: number): Promise<void> {
  setTimeout(() => process.exit(1), LAST_SEND_MS);
  const send = await createSender(run, Float64Array.of(offset));
  for await (const _ of whileLive(run.id)) await send();
  process.exit(0);
}

const run = readRunInfo(workerData?.id ?? process.argv[2]);
if (run) void (parentPort ? duringRun(run, workerData.sent) : afterRun(run, Number(process.argv[3])));
