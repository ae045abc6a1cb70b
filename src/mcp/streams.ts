// MCP's stdio framing. The SDK checks each message, but the line that came is the line that goes on: written anew,
// an id or amount beyond 2^53 would change.
import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { deserializeMessage } from '@modelcontextprotocol/server';
import { batchAnswers, membersOf } from './batches.ts';
import { linesOf } from './lines.ts';
import type { Message } from './messages.ts';
import type { Peer } from './relay.ts';

const MAX_MEGABYTES = 256;

const originalLines = new WeakMap<Message, Buffer>();

export interface StreamPeer extends Peer {
  /** Delivers messages until the input ends. `destination` is where they go: reading waits while it is full. */
  read(destination: Writable | undefined, onOtherLine: (line: Buffer) => void): Promise<void>;
}

function parse(line: Buffer): Message | undefined {
  try {
    const text = line.toString().trimEnd();
    // Some servers also end a line at a lone CR, and would find a message there that was never judged.
    const message = deserializeMessage(text);
    if (!text.includes('\r')) originalLines.set(message, line);
    return message;
  } catch {
    return undefined;
  }
}

/** A server's batch is taken apart in any revision, so that the proxy sees what is in it. */
export function streamPeer(side: 'client' | 'server', input: Readable, output: Writable): StreamPeer {
  // A closed reader shows as the end of its own output.
  output.on('error', () => {});
  const batches = batchAnswers((line) => output.write(line));

  async function batchIn(line: Buffer): Promise<Message[] | undefined> {
    const members = side === 'server' || batches.areAllowed() ? await membersOf(line.toString()) : undefined;
    const messages = members?.map((text) => parse(Buffer.from(`${text}\n`)));
    return messages && (side === 'client' || messages.every(Boolean)) ? batches.open(messages) : undefined;
  }

  const peer: StreamPeer = {
    async send(message) {
      const line = originalLines.get(message) ?? `${JSON.stringify(message)}\n`;
      if (!batches.holds(message, line)) output.write(line);
    },
    async read(destination, onOtherLine) {
      for await (const line of linesOf(input, MAX_MEGABYTES)) {
        const single = parse(line);
        const messages = single ? [single] : await batchIn(line);
        if (!messages) onOtherLine(line);
        for (const message of messages ?? []) {
          batches.received(message);
          peer.onmessage?.(message);
        }
        if (destination?.writableNeedDrain) await once(destination, 'drain').catch(() => {});
      }
    },
  };
  return peer;
}
