// Serves the requests of src/runtime/channel.ts.
import type { Socket } from 'node:net';
import { watchReadable } from '../linux/ffi.ts';
import { listenAt } from '../linux/sockets.ts';
import type { ChannelReply, ChannelRequest } from '../runtime/channel.ts';
import { Failure, messageOf } from '../runtime/failure.ts';
import type { WireHandler } from '../runtime/protocol.ts';

const MAX_REQUEST_BYTES = 4 * 2 ** 20;
const MAX_CONNECTIONS = 64;
const NEWLINE = 10;

type Gate = (request: ChannelRequest) => void;

async function replyTo(
  line: string,
  handlers: Map<string, WireHandler>,
  gate: Gate,
  closed: AbortSignal,
): Promise<ChannelReply> {
  try {
    const request: ChannelRequest = JSON.parse(line);
    gate(request);
    const handler = handlers.get(request.name);
    if (!handler) throw new Failure('this run does not take that request. It may be of another version of planguard.');
    return { result: (await handler(request.payload ?? {}, closed)) ?? null };
  } catch (error) {
    return { error: messageOf(error), exitStatus: error instanceof Failure ? error.exitStatus : undefined };
  }
}

function serveOne(socket: Socket, handlers: Map<string, WireHandler>, gate: Gate): void {
  const closed = new AbortController();
  const chunks: Buffer[] = [];
  let start = 0;
  let keep = false;
  const admit: Gate = (request) => {
    keep = request.keep === true;
    gate(request);
  };

  function send(reply: ChannelReply): void {
    const line = `${JSON.stringify(reply)}\n`;
    // The next request is read only once this reply is out, so unread replies never pile up.
    if (keep) socket.write(line, () => socket.on('data', collect));
    else socket.end(line);
  }

  function collect(chunk: Buffer): void {
    if (chunks.length === 0) [start, keep] = [socket.bytesRead - chunk.length, false];
    chunks.push(chunk);
    const isTooLong = socket.bytesRead - start > MAX_REQUEST_BYTES;
    if (!isTooLong && !chunk.includes(NEWLINE)) return;
    socket.off('data', collect);
    if (isTooLong) send({ error: 'the request is larger than 4 MB. Send less.' });
    else void replyTo(Buffer.concat(chunks.splice(0)).toString(), handlers, admit, closed.signal).then(send);
  }

  socket.on('error', () => {}).on('close', () => closed.abort());
  socket.on('data', collect);
}

/** The socket exists when this returns. `gate` throws to refuse a request. */
export function serveRequests(path: string, handlers: Map<string, WireHandler>, gate: Gate = () => {}): void {
  const fd = listenAt(path);
  if (fd < 0) throw new Failure(`can't create the socket ${path}. Check that its folder is writable and has space.`);
  // Node's server loads node:cluster and all that it needs, which no start should wait for.
  const first = watchReadable(fd, () => {
    first.close();
    const server = process.getBuiltinModule('node:net').createServer((socket) => serveOne(socket, handlers, gate));
    server.maxConnections = MAX_CONNECTIONS;
    server.on('error', () => {}).listen({ fd, exclusive: true });
  });
}
