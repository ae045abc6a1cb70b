// MCP's stdio framing. The SDK checks each message, but the line that came is the line that goes on: written anew,
// an id or amount beyond 2^53 would change.
import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { deserializeMessage } from '@modelcontextprotocol/server';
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

export function streamPeer(input: Readable, output: Writable): StreamPeer {
  // A closed reader shows as the end of its own output.
  output.on('error', () => {});
  const peer: StreamPeer = {
    async send(message) {
      output.write(originalLines.get(message) ?? `${JSON.stringify(message)}\n`);
    },
    async read(destination, onOtherLine) {
      for await (const line of linesOf(input, MAX_MEGABYTES)) {
        const message = parse(line);
        if (message) peer.onmessage?.(message);
        else onOtherLine(line);
        if (destination?.writableNeedDrain) await once(destination, 'drain').catch(() => {});
      }
    },
  };
  return peer;
}
