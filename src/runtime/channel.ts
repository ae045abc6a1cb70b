// Requests to a live run: one line of JSON each way, on a Unix socket.

import { closeSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { join } from 'node:path';
import { codeOf, Failure, ONLY_THE_USER } from './failure.ts';
import { CONTROL_SOCKET, INSIDE_VARIABLE } from './names.ts';
import type { ControlRequests, InsideCaller, ResultOf, Sent } from './protocol.ts';
import { type RunInfo, runFolder } from './runs.ts';

export { INSIDE_VARIABLE };

/** The run serves few connections at a time, so further calls wait for one of these. */
const MAX_KEPT_CALLS = 8;

export interface ChannelRequest {
  name: string;
  payload: unknown;
  /** The name of a file that the caller made in the run's folder, which nothing inside a run can do. */
  proof?: string;
  /** Leaves the connection open for another request, to be sent after the reply. */
  keep?: boolean;
}

export type ChannelReply = { result: unknown } | { error: string; exitStatus?: number };

function open(path: string): Socket {
  return connect(path)
    .setEncoding('utf8')
    .on('error', () => {});
}

/** Sends a request, and reads its reply. Hanging up withdraws it. */
async function exchange<Result>(socket: Socket, request: ChannelRequest, signal?: AbortSignal): Promise<Result> {
  const hangUp = (): void => void socket.destroy();
  signal?.addEventListener('abort', hangUp);
  if (signal?.aborted) hangUp();
  try {
    const line = await new Promise<string>((resolve, reject) => {
      let text = '';
      socket.on('data', (chunk: string) => {
        text += chunk;
        if (chunk.endsWith('\n')) resolve(text);
      });
      socket.on('close', () => {
        const cause = socket.errored ? ` (${codeOf(socket.errored)})` : '';
        reject(new Failure(`the run did not answer${cause}. It may have ended.`));
      });
      socket.ref().write(`${JSON.stringify(request)}\n`);
    });
    const reply: ChannelReply = JSON.parse(line);
    if ('error' in reply) throw new Failure(reply.error, reply.exitStatus);
    return reply.result as Result;
  } finally {
    signal?.removeEventListener('abort', hangUp);
    socket.removeAllListeners('close').removeAllListeners('data').unref();
  }
}

/** Calls an `onControl` handler with the user's authority. */
export async function callRun<Name extends keyof ControlRequests>(
  run: RunInfo,
  name: Name,
  ...[payload, signal]: Sent<ControlRequests[Name], [AbortSignal]>
): Promise<ResultOf<ControlRequests[Name]>> {
  const folder = runFolder(run.id);
  const proof = `proof-${crypto.randomUUID()}`;
  try {
    writeFileSync(join(folder, proof), '', { flag: 'wx', mode: 0o600 });
  } catch (error) {
    throw new Failure(
      process.env[INSIDE_VARIABLE]
        ? ONLY_THE_USER
        : `can't write in ${folder} (${codeOf(error)}), which proves that you own the run. Free some space, or check its owner.`,
    );
  }
  // Through a descriptor, because a socket's path may have only 107 bytes.
  const descriptor = openSync(folder, 'r');
  try {
    return await exchange(open(`/proc/self/fd/${descriptor}/${CONTROL_SOCKET}`), { name, payload, proof }, signal);
  } finally {
    closeSync(descriptor);
    rmSync(join(folder, proof), { force: true });
  }
}

function openInside(): Socket {
  const path = process.env[INSIDE_VARIABLE];
  if (!path) throw new Failure('this works only inside a run. Start the agent with `planguard -- COMMAND`.');
  return open(path);
}

/** Calls an `onInside` handler of the run that this process is in. */
export const callFromInside: InsideCaller = async (name, ...[payload, signal]) =>
  exchange(openInside(), { name, payload }, signal);

/** The same over a connection that stays open. Making one costs more than the rest of a call: the broker answers for it. */
export function keepConnection(): InsideCaller {
  const waiting: (() => void)[] = [];
  let idle: Socket | undefined;
  let busy = 0;
  return async (name, ...[payload, signal]) => {
    while (busy >= MAX_KEPT_CALLS) await new Promise<void>((resolve) => waiting.push(resolve));
    const socket = idle?.writable ? idle : openInside();
    idle = undefined;
    busy++;
    try {
      return await exchange(socket, { name, payload, keep: true }, signal);
    } finally {
      if (idle) socket.destroy();
      else idle = socket;
      busy--;
      waiting.shift()?.();
    }
  };
}
