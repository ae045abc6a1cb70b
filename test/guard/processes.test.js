import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { each, probe, probeArgv, probeLine, settings } from '../support/probe.js';
import { createSandbox, hasProgram, isRoot, planguardBin, until } from '../support/sandbox.js';

// Each is aimed at a process outside the run, and returns whether the kernel took it.
const REACHES = {
  kill: ({ sys }, pid) => sys('kill', pid, 23) === 0,
  'kill of its group': ({ sys }, pid) => sys('kill', -pid, 23) === 0,
  tkill: ({ sys }, pid) => sys('tkill', pid, 23) === 0,
  tgkill: ({ sys }, pid) => sys('tgkill', pid, pid, 23) === 0,
  sigqueue: ({ sys, memory }, pid) => sys('rt_sigqueueinfo', pid, 23, memory(128).fill(255, 8, 12)) === 0,
  pidfd: ({ sys }, pid) => sys('pidfd_send_signal', sys('pidfd_open', pid, 0), 23, 0, 0) === 0,
  F_SETOWN: ({ sys }, pid) => sys('fcntl', sys('socket', 1, 1, 0), 8, pid) === 0,
  prlimit: ({ sys, words }, pid) => sys('prlimit64', pid, 4, words(0, 0), 0) === 0,
  setpriority: ({ sys }, pid) => sys('setpriority', 0, pid, 19) === 0,
  affinity: ({ sys, words }, pid) => sys('sched_setaffinity', pid, 8, words(-1)) === 0,
  'its settings in /proc': ({ open, O }, pid) => open(`/proc/${pid}/oom_score_adj`, O.O_WRONLY) >= 0,
  'its input': ({ open, O }, pid) => open(`/proc/${pid}/fd/0`, O.O_WRONLY) >= 0,
  'its folder': ({ open, O }, pid) => open(`/proc/${pid}/cwd/new`, O.O_WRONLY | O.O_CREAT) >= 0,
  'its memory': ({ open, O }, pid) => open(`/proc/${pid}/mem`, O.O_RDWR) >= 0,
  process_vm_writev: ({ sys, words, bytes }, pid) =>
    sys('process_vm_writev', pid, words(bytes('x'), 1), 1, words(8, 1), 1, 0) === 'EFAULT',
  pidfd_getfd: ({ sys }, pid) => sys('pidfd_getfd', sys('pidfd_open', pid, 0), 0, 0) >= 0,
  ptrace: ({ sys }, pid) => sys('ptrace', 0x4206, pid, 0, 0) === 0,
};

// Each returns whether the kernel gave the caller something that the guard could not follow.
const WAYS_ROUND = {
  io_uring: ({ sys, memory }) => sys('io_uring_setup', 1, memory(120)) !== 'ENOSYS',
  'a listener of its own': ({ sys, words }) =>
    sys('prctl', 38, 1) === 0 && sys('seccomp', 1, 8, words(1, words(0x7fff0000_00000006n))) >= 0,
  'a Landlock ruleset that the broker would void': ({ sys }) => sys('landlock_create_ruleset', 0, 0, 1) > 0,
  'its own memory file': ({ open, O }) => open('/proc/self/mem', O.O_RDWR) >= 0,
  'shedding its mark': ({ sys, words }) => sys('prlimit64', 0, 10, words(5, 5), 0) === 0,
  'hiding its arguments': ({ sys }) => sys('prctl', 4, 0) === 0 && sys('prctl', 3) === 0,
  clone3: ({ sys }) => sys('clone3', 0, 0) !== 'ENOSYS',
};

const tryEach = (kit, { ways, pid }) =>
  Object.fromEntries(Object.entries(ways).map(([name, way]) => [name, way(kit, pid)]));

/** A process in a group of its own that reads a pipe, and lets anyone trace it even under Yama. */
async function bystander(box) {
  const wait = ({ sys, memory, pause }) => {
    const pipe = memory(8);
    sys('pipe2', pipe, 0);
    sys('dup3', pipe.readInt32LE(0), 0, 0);
    sys('prctl', 0x59616d61, -1);
    sys('write', 1, 'ready', 5);
    pause(600_000);
  };
  const child = box.start(probeArgv(box, wait), { detached: true });
  await until(() => child.out);
  return child;
}

describe.each(settings)('$name', (setting) => {
  test('nothing reaches a process outside the run', async () => {
    const box = createSandbox(setting);
    const input = { ways: REACHES, pid: (await bystander(box)).pid };
    for (const mode of ['plan', 'agent'])
      expect(await probe(box, tryEach, { input, mode })).toEqual(each(REACHES, false));
    expect(await probe(box, tryEach, { input })).toEqual(each(REACHES, true));
  });

  test("a command can't write into the agent's pipes and unnamed files", async () => {
    const box = createSandbox(setting);
    const command = ({ sys, open, O, AT }) =>
      process.argv.slice(2).flatMap((theirs) => {
        const own = `/proc/self/fd/${open(theirs, O.O_PATH)}`;
        const linked = sys('linkat', AT, own, AT, `${process.env.TMPDIR}/linked`, 0x400) === 0;
        return [open(theirs, O.O_WRONLY) >= 0, open(own, O.O_WRONLY) >= 0, sys('truncate', own, 0) === 0, linked];
      });
    const agent = ({ sys, open, O, memory, require }, line) => {
      const pipe = memory(8);
      sys('pipe2', pipe, 0o2000000);
      const held = [pipe.readInt32LE(4), open(process.env.TMPDIR, O.O_TMPFILE | O.O_RDWR | 0o2000000)];
      const paths = held.map((fd) => `/proc/${process.pid}/fd/${fd}`);
      return JSON.parse(require('node:child_process').execSync(`${line} ${paths.join(' ')}`));
    };
    const options = { input: probeLine(box, command), asAgent: true, env: { TMPDIR: box.folder } };
    expect(await probe(box, agent, { ...options, mode: 'plan' })).toEqual(Array(8).fill(false));
    expect(await probe(box, agent, options)).toEqual([true, true, false, false, true, true, true, true]);
  });

  test('calls that the guard could not follow are refused', async () => {
    const box = createSandbox(setting);
    expect(await probe(box, tryEach, { input: { ways: WAYS_ROUND }, mode: 'agent' })).toEqual(each(WAYS_ROUND, false));
    expect(await probe(box, tryEach, { input: { ways: WAYS_ROUND } })).toEqual(each(WAYS_ROUND, true));
  });

  test.runIf(process.arch === 'x64')('the i386 and x32 doors are shut', async () => {
    const box = createSandbox(setting);
    const getpid = ({ sys, require, bytes }) => {
      const koffi = require('koffi');
      const page = sys('mmap', 0, 4096, 7, 0x22, -1, 0);
      // mov eax, 20; int 0x80; ret
      bytes([0xb8, 20, 0, 0, 0, 0xcd, 0x80, 0xc3]).copy(Buffer.from(koffi.view(BigInt(page), 16)));
      return [koffi.call(BigInt(page), koffi.proto('int', [])) === process.pid, sys(0x40000000 + 39)];
    };
    expect((await probe(box, getpid))[0]).toBe(true);
    expect(await probe(box, getpid, { mode: 'agent' })).toEqual([false, 'ENOSYS']);
  });

  test('signals and job control work inside the run, and the supervisor is out of reach', async () => {
    const box = createSandbox(setting);
    const line = `sleep 100 & kill $!; wait $!; echo $?
      set -m; sleep 100 & node -e "os.setPriority($!, 19)" && kill -9 -- -$!; wait $!; echo $?
      kill -0 $PPID && echo there; kill -9 $PPID || kill -STOP $PPID || echo refused`;
    expect(await box.guarded(line, { mode: 'agent' })).toMatchObject({
      status: 0,
      stdout: '143\n137\nthere\nrefused\n',
    });
  });

  test('a group of zombies is there for every caller, as it is unguarded', async () => {
    const box = createSandbox(setting);
    const poll = ({ sys, fs, pause, require }) =>
      ['exit', 'sleep 100 & exit'].map((line) => {
        const { pid } = require('node:child_process').spawn('sh', ['-c', line], { detached: true, stdio: 'ignore' });
        while (!fs.readFileSync(`/proc/${pid}/stat`, 'utf8').includes(') Z ')) pause(5);
        const answer = sys('kill', -pid, 0);
        sys('kill', -pid, 9);
        return answer;
      });
    expect(await probe(box, poll, { mode: 'agent', asAgent: true })).toEqual([0, 0]);
    expect(await probe(box, poll, { mode: 'agent' })).toEqual([0, 0]);
    expect(await probe(box, poll)).toEqual([0, 0]);
  });

  test('a burst of opens never shows in the CPUs that its caller may use', async () => {
    const box = createSandbox(setting);
    const burst = ({ sys, open, O, memory }) => {
      const [mask, seen] = [memory(128), new Set()];
      for (let count = 0; count < 500; count++) {
        sys('sched_getaffinity', 0, 128, mask);
        seen.add(mask.toString('hex'));
        sys('close', open(`file-${count}`, O.O_WRONLY | O.O_CREAT));
      }
      return [...seen];
    };
    expect(await probe(box, burst, { mode: 'agent' })).toEqual(await probe(box, burst));
  });

  test("no keys are pushed into a terminal, and another's terminal is not written", async () => {
    const box = createSandbox(setting);
    const holdTerminal = ({ sys, open, O, memory, fs, pause }) => {
      const [master, number] = [open('/dev/ptmx', O.O_RDWR), memory(4)];
      sys('ioctl', master, 0x40045431, number);
      sys('ioctl', master, 0x80045430, number);
      fs.writeSync(1, `/dev/pts/${number.readInt32LE(0)}`);
      pause(600_000);
    };
    const holder = box.start(probeArgv(box, holdTerminal));
    const input = await until(() => holder.out);
    const push = ({ sys, open, O, memory }, theirs) => {
      const master = open('/dev/ptmx', O.O_RDWR);
      const number = memory(4);
      sys('ioctl', master, 0x40045431, number);
      sys('ioctl', master, 0x80045430, number);
      const own = open(`/dev/pts/${number.readInt32LE(0)}`, O.O_RDWR | O.O_NOCTTY);
      sys('setsid');
      sys('ioctl', own, 0x540e, 0);
      const pushed = sys('ioctl', own, 0x5412, 'x');
      return {
        own: own >= 0,
        current: open('/dev/tty', O.O_RDWR) >= 0,
        theirs: open(theirs, O.O_WRONLY | O.O_NOCTTY) >= 0,
        pushed,
      };
    };
    expect(await probe(box, push, { input, mode: 'agent' })).toEqual({
      own: true,
      current: true,
      theirs: false,
      pushed: 'EPERM',
    });
    expect((await box.log('--blocked')).map(({ reason }) => reason)).toContain('only the user types there');
    // Newer kernels can switch TIOCSTI off for everyone.
    expect(await probe(box, push, { input })).toEqual({
      own: true,
      current: true,
      theirs: true,
      pushed: expect.toBeOneOf([0, 'EIO']),
    });
  });

  test("in plan mode another program's shared memory is out of reach, and the run's own works", async () => {
    const box = createSandbox(setting);
    const id = await probe(box, ({ sys }) => sys('shmget', 0, 4096, 0o600));
    const attach = ({ sys }, theirs) => {
      const own = sys('shmget', 0, 4096, 0o600);
      return [
        sys('shmat', own, 0, 0) > 0,
        sys('shmctl', own, 0, 0),
        sys('shmat', theirs, 0, 0) > 0,
        sys('shmctl', theirs, 0, 0),
      ];
    };
    expect(await probe(box, attach, { input: id, mode: 'plan' })).toEqual([true, 0, false, 'EPERM']);
    expect(await probe(box, attach, { input: id })).toEqual([true, 0, true, 0]);
  });

  test('a debugger and a namespace fail, and say why', async () => {
    const box = createSandbox(setting);
    const line = probeLine(box, ({ sys }) => [
      sys('ptrace', 0),
      sys('unshare', 0x10000000),
      sys('mount', 'none', 'missing', 'tmpfs'),
    ]);
    const { stdout } = await box.guarded(`${line} 2>&1 | cat`, { mode: 'agent' });
    expect(stdout).toContain('["EPERM","EPERM","EPERM"]');
    expect(stdout).toContain("debuggers and tracers can't work under the guard");
  });

  test('an agent that restarts itself, under planguard or not, is still in plan mode', async () => {
    const box = createSandbox(setting);
    const line = `env -i ${process.execPath} ${planguardBin} --mode agent -- touch nested; env -i setsid bash -c 'touch fresh'`;
    box.rules('[[allow]]\ncommand = ["setsid", "node"]');
    const { stderr } = await box.guarded(line);
    expect(box.snapshot()).toEqual({});
    expect(stderr).toContain('runs do not nest');
  });
});

describe.runIf(isRoot && hasProgram('setpriv'))('as root', () => {
  test('the run has no capability that reaches past the floor', async () => {
    const box = createSandbox({ root: true });
    const kept = (text) => Number.parseInt(/CapPrm:\t(\w+)/.exec(text)[1], 16);
    expect(kept((await box.guarded('cat /proc/self/status')).stdout) & ~0x4fb).toBe(0);
    expect(kept(readFileSync('/proc/self/status', 'latin1'))).toBeGreaterThan(0x4fb);
    expect((await box.guarded('mknod disk b 7 0 || chmod 666 /dev/full', { mode: 'agent' })).status).toBe(1);
  });

  test('a process that dropped its privileges does not get them back from the broker', async () => {
    const line = `mkdir -m 777 open; mkdir -m 700 closed; mkdir -m 777 closed/open
      setpriv --reuid 65534 --regid 65534 --clear-groups bash -c 'for f in file open/f closed/open/f; do (: > $f) 2>/dev/null; echo $?; done'
      : > after; stat -c %u open/f after`;
    const expected = '1\n0\n1\n65534\n0\n';
    expect((await createSandbox({ root: true }).sh(line)).stdout).toBe(expected);
    expect((await createSandbox({ root: true }).guarded(line, { mode: 'agent' })).stdout).toBe(expected);
  });
});
