// Keeps a network namespace alive, and hands listening sockets from it to the test's process.
import { createServer } from 'node:net';

process.on('message', ({ port }) => {
  const server = createServer().listen(port, '127.0.0.1', () => process.send('socket', server, () => server.close()));
});
process.send('ready');
