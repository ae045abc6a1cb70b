// Requests to a live run: one line of JSON each way, on a Unix socket.

import { closeSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { codeOf, Failure, ONLY_THE_USER } from './failure.ts';
import { CONTROL_SOCKET, INSIDE_VARIABLE } from './names.ts';
import type { ControlRequests, InsideCaller, ResultOf, Sent } from './protocol.ts';
import { type RunInfo, runFolder } from './runs.ts';

export { INSIDE_VARIABLE };

export interface ChannelRequest {
  name: string;
  payload: unknown;
  /** The name of a file that the caller made in the run's folder, which nothing inside a run can do. */
  proof?: string;
  /** Leaves the connection open for another request, to be sent after the reply. */
  keep?: boolean;
}

export type ChannelReply = { result: unknown } | { error: string; exitStatus?: number };

function exchange<Result>(path: string, request: ChannelRequest, signal?: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    const socket = connect({ path, signal });
    socket.write(`${JSON.stringify(request)}\n`);
    socket.on('data', (chunk) => chunks.push(chunk));
    socket.on('error', (error) => reject(new Failure(`the run did not answer (${codeOf(error)}). It may have ended.`)));
    socket.on('end', () => {
      const text = Buffer.concat(chunks).toString();
      if (!text.endsWith('\n')) return reject(new Failure('the run ended before it answered.'));
      const reply: ChannelReply = JSON.parse(text);
      if ('error' in reply) reject(new Failure(reply.error, reply.exitStatus));
      else resolve(reply.result as Result);
    });
  });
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
    return await exchange(`/proc/self/fd/${descriptor}/${CONTROL_SOCKET}`, { name, payload, proof }, signal);
  } finally {
    closeSync(descriptor);
    rmSync(join(folder, proof), { force: true });
  }
}

/** Calls an `onInside` handler of the run that this process is in. */
export const callFromInside: InsideCaller = (name, ...[payload, signal]) => {
  const path = process.env[INSIDE_VARIABLE];
  if (!path)
    return Promise.reject(new Failure('this works only inside a run. Start the agent with `planguard -- COMMAND`.'));
  return exchange(path, { name, payload }, signal);
};
