// What a direct connection would carry, the relay carries too.
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { planguardBin, until } from '../../support/sandbox.js';
import { createWorld } from './support.js';

const agent = { mode: 'agent' };
const start = (box, line) => box.start([planguardBin, '--mode', 'agent', '--', 'bash', '-c', line]);

test('an upload that ends the run arrives whole', async () => {
  const { box, heard } = await createWorld();
  const { status, stderr } = await box.guarded('head -c 20000000 /dev/zero >/dev/tcp/github.com/7000', agent);
  let log = '';
  await until(async () => {
    log += await heard();
    return log.includes('slow');
  });
  expect([status, log]).toEqual([0, expect.stringContaining('slow 20000000\n')]);
  expect(stderr).not.toContain('not all');
});

test('the wait for a server that takes nothing is announced, and can be given up', async () => {
  const { box } = await createWorld();
  const run = start(box, 'timeout 1 cat /dev/zero >/dev/tcp/github.com/7001; true');
  await until(() => run.err.includes('still passing on what the run sent to github.com'));
  run.kill('SIGINT');
  expect((await run.done).stderr).toContain('not all that the run sent to github.com has arrived');
});

test('an early answer to an upload reaches the client', async () => {
  const { box } = await createWorld();
  box.write(
    'upload.py',
    `import contextlib, http.client
for _ in range(10):
    one = http.client.HTTPConnection('github.com')
    with contextlib.suppress(ConnectionError): one.request('PUT', '/full', bytes(50_000_000))
    print(one.getresponse().status, end=' ')`,
  );
  expect((await box.guarded('python3 upload.py', agent)).stdout).toBe('413 '.repeat(10));
});

test('a connection that its client closed is dropped, though the server hangs', async () => {
  const { box } = await createWorld();
  // The kernel keeps the side that closed for a minute, unless told otherwise.
  box.write(
    'close.py',
    `import socket
for _ in range(50):
    one = socket.create_connection(('github.com', 7001))
    one.setsockopt(socket.IPPROTO_TCP, socket.TCP_LINGER2, 1)
    one.send(b'\\0hello'); one.close()`,
  );
  const run = start(box, 'python3 close.py; touch closed; until [ -e seen ]; do sleep 0.1; done');
  const descriptors = () => readdirSync(`/proc/${run.pid}/fd`).length;
  await until(() => box.exists('closed'));
  const before = descriptors();
  await until(() => descriptors() < before - 50);
  box.write('seen', '');
  expect((await run.done).status).toBe(0);
});

test('a slow, steady upload outlasts the wait for a stalled one', { timeout: 120_000 }, async () => {
  const { box, heard } = await createWorld();
  const { stderr } = await box.guarded('head -c 7000000 /dev/zero >/dev/tcp/github.com/7002', agent);
  expect(stderr).not.toContain('not all');
  let log = '';
  await until(async () => {
    log += await heard();
    return log.includes('crawler');
  });
  expect(log).toContain('crawler 7000000\n');
});

// In Python, since Node's own sockets take such a reset for an end.
const CUTTING = `import fcntl, socket, struct, sys, termios, time
def cut(one, size):
    one.sendall(bytes(size))
    while any(fcntl.ioctl(one, termios.TIOCOUTQ, bytes(4))): pass
    one.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack('ii', 1, 0))
    one.close()
def take(one, size):
    time.sleep(0.1)
    try:
        while part := one.recv(1 << 16): size -= len(part)
        print('clean end', flush=True)
    except ConnectionResetError: print('reset', size, flush=True)
side, job = sys.argv[1:]
if side == 'server':
    listener = socket.create_server(('', 7003))
    print('ready', file=sys.stderr, flush=True)
for size in [1000, 1_000_000, 6_000_000] * 4:
    one = listener.accept()[0] if side == 'server' else socket.create_connection(('github.com', 7003))
    one.recv(1) if side == 'server' else one.send(b'\\0')
    one.send(b'\\0') if side == 'server' else one.recv(1)
    globals()[job](one, size)
time.sleep(0.5)`;

test.for([
  ['download', 'cut', 'take'],
  ['upload', 'take', 'cut'],
])('a reset ends the %s as a reset, after the bytes before it', async ([, serverJob, clientJob]) => {
  const { box } = await createWorld();
  box.write('cutting.py', CUTTING);
  for (const run of [(line) => box.sh(line), (line) => box.guarded(line, agent)]) {
    const server = box.start(['python3', 'cutting.py', 'server', serverJob]);
    await until(() => server.err.includes('ready'));
    const client = await run(`python3 cutting.py client ${clientJob}`);
    expect(client.stdout + (await server.done).stdout).toBe('reset 0\n'.repeat(12));
  }
});
