import { readdirSync, readFileSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { controlOf } from '../support/control.js';
import { probeArgv, probeLine, rounds, settings } from '../support/probe.js';
import { createSandbox, planguardBin, until } from '../support/sandbox.js';
import { streamServer } from '../support/servers.js';

// Each gets hold of `out` in its own way, and returns a function that writes to it once more.
const HOLDS = {
  'a descriptor': ({ sys, open, O }) => {
    const fd = open('out', O.O_WRONLY | O.O_APPEND);
    return () => sys('write', fd, 'x', 1);
  },
  'a shared mapping': ({ sys, open, O, require }) => {
    const fd = open('out', O.O_RDWR);
    const page = new Uint32Array(require('koffi').view(BigInt(sys('mmap', 0, 4, 3, 1, fd, 0)), 4));
    sys('close', fd);
    return () => page[0]++;
  },
  'a read-only mapping that can be made writable': ({ sys, open, O, require }) => {
    const fd = open('out', O.O_RDWR);
    const at = sys('mmap', 0, 4, 1, 1, fd, 0);
    const page = new Uint32Array(require('koffi').view(BigInt(at), 4));
    sys('close', fd);
    return () => [sys('mprotect', at, 4096, 3), page[0]++, sys('mprotect', at, 4096, 1)];
  },
  'a mapping of a file whose first name is gone': ({ sys, open, O, fs, require }) => {
    fs.writeFileSync('first', '0000');
    const fd = open('first', O.O_RDWR);
    const page = new Uint32Array(require('koffi').view(BigInt(sys('mmap', 0, 4, 3, 1, fd, 0)), 4));
    sys('close', fd);
    fs.linkSync('first', 'linked');
    fs.unlinkSync('first');
    fs.renameSync('linked', 'out');
    return () => page[0]++;
  },
  'a descriptor in flight': ({ sys, open, O, memory, words, bytes }) => {
    const pair = memory(8);
    sys('socketpair', 1, 1, 0, pair);
    const control = words(20, 0x1_00000001n, open('out', O.O_WRONLY | O.O_APPEND));
    const message = words(0, 0, words(bytes('x'), 1), 1, control, 24, 0);
    const send = () => [sys('sendmsg', pair.readInt32LE(0), message, 0), sys('close', control.readInt32LE(16))];
    // A second copy, so that one is in flight at every moment.
    sys('sendmsg', pair.readInt32LE(0), message, 0);
    send();
    return () => [
      sys('recvmsg', pair.readInt32LE(4), message, 0),
      sys('write', control.readInt32LE(16), 'x', 1),
      send(),
    ];
  },
  'a file that was opened in TMPDIR and moved': ({ sys, open, O, fs }) => {
    fs.mkdirSync(`${process.env.TMPDIR}/folder`);
    const fd = open(`${process.env.TMPDIR}/folder/out`, O.O_WRONLY | O.O_CREAT);
    fs.renameSync(`${process.env.TMPDIR}/folder`, 'folder');
    fs.renameSync('folder/out', 'out');
    return () => sys('write', fd, 'x', 1);
  },
  'a file whose folder moved and left a link behind': ({ sys, open, O, fs }) => {
    const first = `${process.env.TMPDIR}/first`;
    fs.mkdirSync(first);
    const fd = open(`${first}/file`, O.O_WRONLY | O.O_CREAT);
    fs.renameSync(first, 'folder');
    fs.symlinkSync(`${process.cwd()}/folder`, first);
    fs.symlinkSync('folder/file', 'link');
    fs.renameSync('link', 'out');
    return () => sys('write', fd, 'x', 1);
  },
  'an unnamed file that was then linked': ({ sys, open, O, AT, fs }) => {
    const fd = open('.', O.O_TMPFILE | O.O_WRONLY);
    sys('linkat', AT, `/proc/self/fd/${fd}`, AT, 'linked', 0x400);
    fs.renameSync('linked', 'out');
    return () => sys('write', fd, 'x', 1);
  },
  'a descriptor, and a timer that sends SIGCONT': ({ sys, open, O, words, memory }) => {
    const [fd, timer] = [open('out', O.O_WRONLY | O.O_APPEND), memory(8)];
    sys('timer_create', 1, words(0, 18, 0, 0, 0, 0, 0, 0), timer);
    sys('timer_settime', timer.readInt32LE(0), 0, words(0, 5e6, 0, 5e6), 0);
    return () => sys('write', fd, 'x', 1);
  },
};

function keepWriting(kit, { hold, to }) {
  for (const write = hold(kit, to); ; kit.pause(2)) write();
}

/** Whether the value changes within the time that a running writer needs for a hundred writes. */
async function moves(look) {
  const before = look();
  await sleep(200);
  return look() !== before;
}

const changes = (look, from = look()) => until(() => look() !== from);

describe.each(settings)('$name', (setting) => {
  test.each(Object.keys(HOLDS))('a flip pauses a command that holds %s, and the flip back resumes it', async (name) => {
    const box = createSandbox({ ...setting, files: { out: '0000' } });
    const look = () => readFileSync(box.path('out'), 'latin1');
    const shell = await box.shell({ mode: 'agent' });
    const { stdout: pid } = await shell.send(`${probeLine(box, keepWriting, { hold: HOLDS[name] })} & printf $!`);
    await changes(look, '0000');
    await changes(look);
    const control = controlOf(box);
    // The second flip to plan rests on what the flip back has noted.
    for (let flip = 0; flip < 2; flip++) {
      expect(await control.mode('plan')).toMatchObject({ applied: true, paused: [{ pid: Number(pid), name: 'node' }] });
      expect(await moves(look)).toBe(false);
      expect((await shell.send('echo still running')).stdout).toBe('still running\n');
      expect(await control.mode('agent')).toEqual({ applied: true, paused: [] });
      await changes(look);
    }
  });

  test.each(['tcp', 'unix'])('a flip pauses a command that holds a %s connection', async (kind) => {
    const box = createSandbox(setting);
    const path = box.path('../outside.sock');
    const server = await streamServer(kind === 'unix' ? path : undefined);
    await streamServer(box.path('../always.sock'));
    box.rules(`[[allow]]\nsocket = "${path}"\nmodes = ["agent"]\n[[allow]]\nsocket = "${box.path('../always.sock')}"`);
    const hold = ({ sys, loopback, unixAddress }, to) => {
      const fd = sys('socket', to.length ? 1 : 2, 1, 0);
      sys('connect', fd, to.length ? unixAddress(to) : loopback(to), to.length ? to.length + 2 : 16);
      // This fails, and must not make the broker forget the first.
      sys('connect', fd, unixAddress('../always.sock'), 16);
      return () => sys('write', fd, 'x', 1);
    };
    const shell = await box.shell({ mode: 'agent' });
    await shell.send(`${probeLine(box, keepWriting, { hold, to: server.port ?? path })} &`);
    await changes(() => server.data);
    expect((await box.planguard(['mode', 'plan'])).stdout).toMatch(/paused: node \(\d+\), which holds a connection to/);
    expect(await moves(() => server.data)).toBe(false);
    await box.planguard(['mode', 'agent']);
    await changes(() => server.data);
  });

  test('a child from agent mode that holds nothing keeps running, and its next write is refused', async () => {
    const box = createSandbox({ ...setting, files: { input: 'read\n' } });
    const shell = await box.shell({ mode: 'agent' });
    await shell.send(
      'mkfifo "$TMPDIR/go"; echo early > early; (read line < "$TMPDIR/go"; cat input; echo late > late) &',
    );
    expect(await controlOf(box).mode('plan')).toEqual({ applied: true, paused: [] });
    expect((await shell.send('echo > "$TMPDIR/go"; wait')).stdout).toBe('read\n');
    expect([box.exists('early'), box.exists('late')]).toEqual([true, false]);
  });

  test("a client of the run's own server keeps running", async () => {
    const box = createSandbox(setting);
    const shell = await box.shell({ mode: 'agent' });
    const both =
      'const s = net.createServer(() => console.log("connected")).listen(0, "127.0.0.1", () => net.connect(s.address()))';
    await shell.send(`node -e '${both}' &`);
    await until(() => shell.out.includes('connected'));
    expect(await controlOf(box).mode('plan')).toEqual({ applied: true, paused: [] });
  });

  test('a paused command can be stopped instead, and does not run again at exit', async () => {
    const box = createSandbox(setting);
    const shell = await box.shell({ mode: 'agent' });
    const writer = (name) =>
      `(exec 3>> ${name}; trap 'echo late >&3' TERM; echo ready >&3; read -t 100 line <> <(:)) &`;
    await shell.send(writer('first'));
    await until(() => box.exists('first') && box.read('first'));
    expect((await box.planguard(['mode', 'plan', '--stop'])).stdout).toContain('stopped');
    expect((await shell.send('wait $!')).status).toBe(137);
    await box.planguard(['mode', 'agent']);
    await shell.send(writer('second'));
    await until(() => box.exists('second') && box.read('second'));
    await box.planguard(['mode', 'plan']);
    expect(JSON.parse((await box.planguard(['status', '--json'])).stdout).paused[0]).toMatchObject({ holds: 'second' });
    await shell.finish();
    expect([box.read('first'), box.read('second')]).toEqual(['ready\n', 'ready\n']);
  });

  test('while the agent itself holds a file, the mode is not reported as changed', async () => {
    const box = createSandbox({ ...setting, files: { out: '' } });
    const look = () => box.read('out');
    box.start([planguardBin, '--mode', 'agent', '--', ...probeArgv(box, keepWriting, { hold: HOLDS['a descriptor'] })]);
    await changes(look);
    expect(await box.planguard(['mode', 'plan'])).toMatchObject({
      status: 125,
      stderr: expect.stringMatching(/unchanged: node \(\d+\) holds out/),
    });
    expect(JSON.parse((await box.planguard(['status', '--json'])).stdout).mode).toBe('agent');
    await changes(look);
    expect((await box.planguard(['mode', 'plan', '--pause-agent'])).status).toBe(0);
    expect(await moves(look)).toBe(false);
  });

  test('a stream that the user gave planguard stays usable', async () => {
    const box = createSandbox(setting);
    const child = box.start(['bash', '-c', `${planguardBin} --mode agent -- bash > out.log`]);
    child.stdin.write('echo before > file; echo one\n');
    await until(() => box.exists('out.log') && box.read('out.log'));
    expect(await controlOf(box).mode('plan')).toEqual({ applied: true, paused: [] });
    child.stdin.end('echo two; echo three >> /dev/stdout; echo four >> out.log');
    await child.done;
    expect(box.read('out.log')).toBe('one\ntwo\nthree\n');
  });

  test('1,000 flips under 32 writers: nothing lands in plan mode, and nothing hangs', {
    timeout: 900_000,
  }, async () => {
    const box = createSandbox(setting);
    const shell = await box.shell({ mode: 'agent' });
    const styles = [
      'exec 3>> $0; while :; do echo x >&3; nap; done',
      'while :; do echo x >> $0; nap; done',
      'while :; do (nap; echo x; nap) >> $0 || nap; done',
      'while :; do echo x >> $0.tmp && /bin/cat $0.tmp > $0; nap; nap; done',
    ];
    const start = (index) =>
      `bash -c 'exec 9<> <(:) 2>/dev/null; nap() { read -t 0.02 -u 9; }; ${styles[index % 4]}' w${index} &`;
    await shell.send(Array.from({ length: 32 }, (_, index) => start(index)).join('\n'));
    const files = () => readdirSync(box.workspace);
    const look = () =>
      files()
        .map((name) => `${name} ${statSync(box.path(name)).size} ${statSync(box.path(name)).mtimeMs}`)
        .join();
    await until(() => files().length === 40);
    const control = controlOf(box);
    const states = new Set();
    for (let flips = 0; flips < rounds(1000); flips += 2) {
      expect((await control.mode('plan')).applied).toBe(true);
      const reported = look();
      await sleep(flips % 20 === 0 ? 50 : 3);
      expect(look()).toBe(reported);
      states.add(reported);
      expect(await control.mode('agent')).toEqual({ applied: true, paused: [] });
      await sleep(flips % 7);
    }
    expect(states.size).toBeGreaterThan(rounds(1000) / 8);
    // Every writer is still alive.
    const sizes = Array.from({ length: 32 }, (_, index) => [`w${index}`, statSync(box.path(`w${index}`)).mtimeMs]);
    await until(() => sizes.every(([name, time]) => statSync(box.path(name)).mtimeMs > time));
  });
});
