// Requests to the run over a connection that stays open. Making one costs more than the rest of a call, because the
// broker has to answer for it.

import { connect, type Socket } from 'node:net';
import type { ChannelReply } from '../runtime/channel.ts';
import { Failure } from '../runtime/failure.ts';
import { INSIDE_VARIABLE } from '../runtime/names.ts';
import type { InsideRequests, ResultOf, Sent } from '../runtime/protocol.ts';

/** The run serves few connections at a time, so further requests wait for one of these. */
const MAX_CONNECTIONS = 8;

const waiting: (() => void)[] = [];
let idle: Socket | undefined;
let busy = 0;

function open(): Socket {
  const socket = connect(process.env[INSIDE_VARIABLE] ?? '').setEncoding('utf8');
  return socket.on('error', () => {});
}

function exchange(socket: Socket, line: string, signal: AbortSignal | undefined): Promise<ChannelReply> {
  const hangUp = (): void => void socket.destroy();
  return new Promise<ChannelReply>((resolve, reject) => {
    let text = '';
    socket.on('close', () => reject(new Failure('the run did not answer. It may have ended.')));
    socket.on('data', (chunk: string) => {
      text += chunk;
      if (text.endsWith('\n')) resolve(JSON.parse(text));
    });
    signal?.addEventListener('abort', hangUp);
    socket.ref().write(line);
  }).finally(() => {
    signal?.removeEventListener('abort', hangUp);
    socket.removeAllListeners('close').removeAllListeners('data').unref();
    if (idle) socket.destroy();
    else idle = socket;
  });
}

/** Like `callFromInside`. */
export async function callOnKeptLine<Name extends keyof InsideRequests>(
  name: Name,
  ...[payload, signal]: Sent<InsideRequests[Name], [AbortSignal]>
): Promise<ResultOf<InsideRequests[Name]>> {
  while (busy >= MAX_CONNECTIONS) await new Promise<void>((resolve) => waiting.push(resolve));
  busy++;
  try {
    signal?.throwIfAborted();
    const socket = idle?.writable ? idle : open();
    idle = undefined;
    const reply = await exchange(socket, `${JSON.stringify({ name, payload, keep: true })}\n`, signal);
    if ('error' in reply) throw new Failure(reply.error);
    return reply.result as ResultOf<InsideRequests[Name]>;
  } finally {
    busy--;
    waiting.shift()?.();
  }
}
