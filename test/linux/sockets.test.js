import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { listenOnLoopback } from '../../src/linux/sockets.ts';
import { Block, NR, syscall } from '../../src/linux/system.ts';

const [IPPROTO_TCP, TCP_CONGESTION] = [6, 13];

test("the relay's port is on loopback alone, and sends unpaced whatever the machine's default", async () => {
  const { fd, port } = listenOnLoopback();
  const server = createServer().listen({ fd });
  onTestFinished(() => server.close());
  await once(server, 'listening');
  expect(server.address()).toMatchObject({ address: '127.0.0.1', port });

  const client = connect(port, '127.0.0.1');
  const [accepted] = await once(server, 'connection');
  const name = new Block(24).setInt(16, 16);
  syscall(NR.getsockopt, accepted._handle.fd, IPPROTO_TCP, TCP_CONGESTION, name.address, name.address + 16);
  accepted.end('hello');
  expect(`${await once(client, 'data')}`).toBe('hello');
  expect(name.name(4)).toBe('reno');
});
