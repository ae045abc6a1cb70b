// A connection that was cut is passed on as cut, after all that came before: a part never looks like the whole.
import type { Socket } from 'node:net';
import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { SO, socketOption, unacknowledgedBytes } from '../linux/sockets.ts';

/** How long a peer may take nothing before the relay gives up on it. */
export const STALL_MS = 30_000;
const POLL_MS = 10;

const descriptorOf = (socket: Socket): number => (socket as { _handle?: { fd: number } })._handle?.fd ?? -1;

/** Call it at `end`: Node reports a reset that comes behind unread bytes as a clean end. */
export function failIfReset(socket: Socket): void {
  if (socketOption(descriptorOf(socket), SO.ERROR) === constants.errno.ECONNRESET) socket.destroy(new Error('reset'));
}

/** Tells for how long the peer has taken nothing. Node alone sees progress only when megabytes have gone. */
export function stallClock(socket: Socket): () => number {
  let [mark, since] = ['', 0];
  return () => {
    const progress = `${socket.bytesWritten} ${unacknowledgedBytes(descriptorOf(socket))}`;
    if (progress !== mark) [mark, since] = [progress, performance.now()];
    return performance.now() - since;
  };
}

export async function resetOnceSent(socket: Socket): Promise<void> {
  // The peer may read nothing until its own writing is done.
  socket.unpipe().resume();
  const stalledMs = stallClock(socket);
  const isSending = (): boolean => socket.writableLength > 0 || unacknowledgedBytes(descriptorOf(socket)) > 0;
  while (!socket.destroyed && isSending() && stalledMs() < STALL_MS) await sleep(POLL_MS, undefined, { ref: false });
  if (socket.destroyed || socket.writableEnded || socket.connecting) socket.destroy();
  else socket.resetAndDestroy();
}
