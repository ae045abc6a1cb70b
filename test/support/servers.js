// Servers outside the run, in the test's own process, that count what reaches them.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** On a Unix socket if given a path, else on a free port of loopback. */
export async function streamServer(path) {
  const seen = { connections: 0, data: '' };
  const sockets = new Set();
  const server = createServer((socket) => {
    seen.connections++;
    sockets.add(socket);
    socket.on('error', () => {}).on('close', () => sockets.delete(socket));
    socket.on('data', (data) => (seen.data += data));
  });
  await once(server.listen(path ? { path, backlog: 4096 } : { port: 0, host: '127.0.0.1' }), 'listening');
  if (path?.startsWith('/')) chmodSync(path, 0o777);
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return Object.assign(seen, { port: server.address().port });
}

export async function datagramServer() {
  const seen = { data: '' };
  const socket = createSocket('udp4').on('message', (data) => (seen.data += data));
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  onTestFinished(() => socket.close());
  return Object.assign(seen, { port: socket.address().port });
}
