// The line to the program that started this run through the library: JSON lines on a socket that the run never holds.
import { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { createEncoder } from '../audit/record.ts';
import { messageOf } from '../runtime/failure.ts';
import type { FromLibrary, ToLibrary } from '../runtime/library-messages.ts';
import type { LiveRun } from './live-run.ts';
import type { Waiting } from './waiting.ts';

/** While this much is unread, refusals are only logged. */
const MAX_UNREAD_BYTES = 8 * 2 ** 20;

/** Returns what sends the last events. */
export function linkLibrary(fd: number, run: LiveRun, waiting: Waiting): () => Promise<void> {
  const socket = new Socket({ fd }).on('error', () => {});
  const closed = new AbortController();
  const send = (message: ToLibrary): void => void socket.write(`${JSON.stringify(message)}\n`);
  const encode = createEncoder(run.id);

  async function serve(message: FromLibrary): Promise<void> {
    if ('answers' in message) return message.answers ? void waiting.answerers.add('library') : waiting.leave('library');
    const { id, name, payload } = message;
    try {
      send({ id, result: await run.controlHandlers.get(name)?.(payload, closed.signal) });
    } catch (error) {
      send({ id, error: messageOf(error) });
    }
  }

  send({ event: 'start', values: [run.id] });
  run.events.on('mode', (mode, previous) => send({ event: 'mode', values: [mode, previous] }));
  run.events.on('refusal', ({ entry }) => {
    if (socket.writableLength < MAX_UNREAD_BYTES)
      send({ event: 'blocked', values: [JSON.parse(encode(entry, run.policyInput.mode))] });
  });
  waiting.listeners.add((prompt) => send({ event: 'prompt', values: [prompt] }));
  createInterface({ input: socket })
    .on('line', (line) => serve(JSON.parse(line)))
    .on('error', () => {});
  socket.on('close', () => {
    closed.abort();
    waiting.leave('library');
  });
  return () => new Promise((resolve) => (socket.destroyed ? resolve() : socket.write('', () => resolve())));
}
