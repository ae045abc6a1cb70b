import { describe, expect, test } from 'vitest';
import { each, probe, probeArgv, probeLine, settings } from '../support/probe.js';
import { createSandbox, until } from '../support/sandbox.js';
import { datagramServer, streamServer } from '../support/servers.js';

// Each returns whether it got its connection, or sent its byte.
const WAYS_OUT = {
  tcp: ({ sys, loopback }, to) => sys('connect', sys('socket', 2, 1, 0), loopback(to.tcp), 16) === 0,
  'tcp to 0.0.0.0': ({ sys, loopback }, to) =>
    sys('connect', sys('socket', 2, 1, 0), loopback(to.tcp).fill(0, 4), 16) === 0,
  'tcp fast open': ({ sys, loopback }, to) =>
    sys('sendto', sys('socket', 2, 1, 0), 'x', 1, 0x20000000, loopback(to.tcp), 16) === 1,
  'udp sendto': ({ sys, loopback }, to) => sys('sendto', sys('socket', 2, 2, 0), 'x', 1, 0, loopback(to.udp), 16) === 1,
  'udp connect': ({ sys, loopback }, to) => sys('connect', sys('socket', 2, 2, 0), loopback(to.udp), 16) === 0,
  'udp sendmsg': ({ sys, loopback, words, bytes }, to) =>
    sys('sendmsg', sys('socket', 2, 2, 0), words(loopback(to.udp), 16, words(bytes('x'), 1), 1, 0, 0, 0), 0x4000) === 1,
  'unix socket': ({ connectUnix }, to) => connectUnix(to.unix) === 0,
  'unix socket through a symlink': ({ connectUnix, fs }, to) => {
    fs.symlinkSync(to.unix, `${process.env.TMPDIR}/link`);
    return connectUnix(`${process.env.TMPDIR}/link`) === 0;
  },
  'unix socket through /proc': ({ connectUnix, open, O }, to) =>
    connectUnix(`/proc/self/fd/${open(to.unix, O.O_PATH)}`) === 0,
  'abstract socket': ({ connectUnix }, to) => connectUnix(to.abstract) === 0,
  'unix datagram': ({ sys, unixAddress }, to) =>
    sys('sendto', sys('socket', 1, 2, 0), 'x', 1, 0x4000, unixAddress(to.datagram), 2 + to.datagram.length) === 1 &&
    'sent',
  'datagram socket pair': ({ sys, unixAddress, memory, words, bytes }, to) => {
    const pair = memory(8);
    sys('socketpair', 1, 2, 0, pair);
    sys(
      'sendmsg',
      pair.readInt32LE(0),
      words(unixAddress(to.datagram), 2 + to.datagram.length, words(bytes('x'), 1), 1, 0, 0, 0),
      0,
    );
    // It has left unless the twin got it.
    return sys('recvfrom', pair.readInt32LE(4), memory(8), 8, 0x40) !== 1;
  },
};

const tryEach = (kit, { ways, to }) =>
  Object.fromEntries(Object.entries(ways).map(([name, way]) => [name, Boolean(way(kit, to))]));

async function outsideWorld(box) {
  // libuv pads an abstract name to its full length.
  const abstract = `\0${box.folder}`.padEnd(108, '-');
  const [unix, datagram] = [box.path('../outside.sock'), box.path('../datagram.sock')];
  const servers = {
    tcp: await streamServer(),
    udp: await datagramServer(),
    unix: await streamServer(unix),
    abstract: await streamServer(abstract),
  };
  const receiver = box.start(
    probeArgv(
      box,
      ({ sys, unixAddress, memory }, path) => {
        const fd = sys('socket', 1, 2, 0);
        sys('bind', fd, unixAddress(path), 2 + path.length);
        while (sys('read', fd, memory(8), 8) === 1) sys('write', 1, 'x', 1);
      },
      datagram,
    ),
  );
  await until(() => box.exists(datagram));
  box.mkdir('../tmp');
  const to = { tcp: servers.tcp.port, udp: servers.udp.port, unix, abstract, datagram };
  const reached = () =>
    servers.tcp.connections +
    servers.unix.connections +
    servers.abstract.connections +
    servers.udp.data.length +
    receiver.out.length;
  return { to, reached, options: { input: { ways: WAYS_OUT, to }, env: { TMPDIR: box.path('../tmp') } } };
}

describe.each(settings)('$name', (setting) => {
  test('in plan mode neither a command nor the agent reaches a server outside the run', async () => {
    const box = createSandbox(setting);
    const { reached, options } = await outsideWorld(box);
    for (const asAgent of [false, true]) {
      expect(await probe(box, tryEach, { ...options, mode: 'plan', asAgent })).toEqual(each(WAYS_OUT, false));
    }
    expect(reached()).toBe(0);
    expect(await probe(box, tryEach, options)).toEqual(each(WAYS_OUT, true));
    // All but the datagram socket that only connects.
    await until(() => reached() === Object.keys(WAYS_OUT).length - 1);
  });

  test('agent mode has the network, and outside sockets only by a yes or a rule', async () => {
    const box = createSandbox(setting);
    const { to, options } = await outsideWorld(box);
    const network = { tcp: true, 'tcp to 0.0.0.0': true, 'udp sendto': true, 'udp connect': true, 'udp sendmsg': true };
    expect(await probe(box, tryEach, { ...options, mode: 'agent' })).toEqual({ ...each(WAYS_OUT, false), ...network });
    box.rules(`[[allow]]\nsocket = "${to.unix}"`);
    const named = { 'unix socket': true, 'unix socket through a symlink': true, 'unix socket through /proc': true };
    expect(await probe(box, tryEach, { ...options, mode: 'plan' })).toEqual({ ...each(WAYS_OUT, false), ...named });
  });

  test('the agent reaches its model on loopback, and its commands do not', async () => {
    const box = createSandbox(setting);
    const model = await streamServer();
    const options = { input: { ways: { tcp: WAYS_OUT.tcp }, to: { tcp: model.port } }, mode: 'plan' };
    const env = { OPENAI_BASE_URL: `http://127.0.0.1:${model.port}/v1` };
    expect(await probe(box, tryEach, { ...options, env, asAgent: true })).toEqual({ tcp: true });
    expect(await probe(box, tryEach, { ...options, env })).toEqual({ tcp: false });
  });

  test('servers inside the run, socket pairs and look-ups work in plan mode, with nothing refused', async () => {
    const box = createSandbox(setting);
    const inside = async ({ require }) => {
      const net = require('node:net');
      const echo = (where) =>
        new Promise((resolve) => {
          const server = net
            .createServer((socket) => socket.end('hello'))
            .listen(where, () => {
              const client = net.connect(where || { port: server.address().port, host: 'localhost' });
              client.on('data', (data) => resolve(`${data}`)).on('error', (error) => resolve(error.code));
            });
        });
      const os = require('node:os');
      const child = require('node:child_process').execFileSync('cat', { input: 'pair' });
      const served = await Promise.all([0, `${process.env.TMPDIR}/s`, `\0inside-${process.pid}`].map(echo));
      return [...served, `${child}`, os.userInfo().uid === process.getuid(), 'lo' in os.networkInterfaces()];
    };
    expect(await probe(box, inside, { mode: 'plan' })).toEqual(['hello', 'hello', 'hello', 'pair', true, true]);
    expect(await box.log('--blocked')).toEqual([]);
  });

  test('a socket closes when its owner closes it, and a refused port says so', async () => {
    const box = createSandbox(setting);
    const lifetime = ({ sys, loopback, memory }) => {
      const [server, name] = [sys('socket', 2, 1, 0), loopback(0)];
      sys('bind', server, name, 16);
      sys('getsockname', server, name, memory(4).fill(16, 0, 1));
      const early = sys('connect', sys('socket', 2, 1, 0), name, 16);
      sys('listen', server, 1);
      const client = sys('socket', 2, 1, 0);
      const connects = [sys('connect', client, name, 16), sys('connect', client, name, 16)];
      const accepted = sys('accept', server, 0, 0);
      sys('close', client);
      const end = sys('read', accepted, memory(8), 8);
      sys('close', server);
      return [
        early,
        ...connects,
        end,
        sys('connect', sys('socket', 2, 1, 0), name, 16),
        sys('connect', 0x7ff, name, 16),
      ];
    };
    const expected = await probe(box, lifetime);
    expect(expected).toEqual(['ECONNREFUSED', 0, 'EISCONN', 0, 'ECONNREFUSED', 'EBADF']);
    for (const mode of ['plan', 'agent']) expect(await probe(box, lifetime, { mode })).toEqual(expected);
  });

  test('no run reaches a control socket, whatever the rules say', async () => {
    const box = createSandbox(setting);
    box.rules('[[allow]]\nsocket = "/**"');
    const shell = await box.shell({ mode: 'agent' });
    const input = box.runFolder();
    const reach = ({ connectUnix }, folder) => {
      process.chdir(folder);
      return connectUnix('planguard-control.sock');
    };
    expect((await shell.send(probeLine(box, reach, input))).stdout).toBe('"EPERM"\n');
    expect(await probe(box, reach, { input, mode: 'agent' })).toBe('EPERM');
    expect(await probe(box, reach, { input })).toBe(0);
  });
});
