// When planguard itself fails: nothing is allowed, the user is told, no process lingers, and the log still opens.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { probe, probeArgv, probeLine, rounds, settings } from '../support/probe.js';
import { createSandbox, hasProgram, isRoot, planguardBin, until } from '../support/sandbox.js';

function isGone(pid) {
  try {
    return /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'latin1'));
  } catch {
    return true;
  }
}

/** A run with a daemon that left its session and ignores SIGTERM, and that keeps trying to empty a file. */
async function runWithDaemon(setting, options) {
  const box = createSandbox({ ...setting, files: { file: 'content' } });
  const daemon = ({ sys, pause }) => {
    process.on('SIGTERM', () => {});
    sys('setsid');
    for (const fd of [1, 2]) sys('close', fd);
    for (; ; pause(1)) sys('truncate', 'file', 0);
  };
  const shell = await box.shell(options?.(box));
  const { stdout } = await shell.send(`(${probeLine(box, daemon)} < /dev/null & echo $!); echo $$ $PPID; echo $TMPDIR`);
  const [, daemonPid, shellPid, supervisor, temp] = /(\d+)\n(\d+) (\d+)\n(.*)\n/.exec(stdout);
  await until(async () => (await box.log('--blocked')).length > 0);
  const expectCleanEnd = async (message) => {
    const result = await shell.done;
    expect(result.stderr).toMatch(message);
    expect([isGone(daemonPid), isGone(shellPid), existsSync(temp)]).toEqual([true, true, false]);
    expect(box.read('file')).toBe('content');
    expect(box.snapshot()).toEqual({ file: expect.any(String) });
    expect((await box.log('--blocked'))[0]).toMatchObject({ operation: 'truncate' });
    return result;
  };
  return { box, shell, supervisor: Number(supervisor), expectCleanEnd };
}

describe.each(settings)('$name', (setting) => {
  test('the supervisor is killed', async () => {
    const { box, supervisor, expectCleanEnd } = await runWithDaemon(setting);
    process.kill(supervisor, 'SIGKILL');
    await expectCleanEnd(/planguard: the supervisor was killed/);
    expect((await box.planguard(['status'])).stdout).toContain('was killed');
    await until(async () => (await box.planguard(['log', '--json'])).stdout.includes('"event":"killed"'));
  });

  test("the broker's thread dies", async () => {
    const preload = `const threads = require('node:worker_threads');
      if (threads.isMainThread && process.argv.includes('--')) {
        process.on('worker', (worker) => process.on('SIGPROF', () => worker.terminate()));
      }`;
    const { supervisor, expectCleanEnd } = await runWithDaemon(setting, (box) => ({
      env: { NODE_OPTIONS: `--require ${box.write('../preload.cjs', preload)}` },
    }));
    process.kill(supervisor, 'SIGPROF');
    expect((await expectCleanEnd(/planguard: the broker stopped/)).status).toBe(125);
  });

  test('the log can grow no more', async () => {
    const { box, shell, supervisor, expectCleanEnd } = await runWithDaemon(setting);
    const size = statSync(`${box.runFolder()}/audit.jsonl`).size;
    await probe(box, ({ sys, words }, [pid, limit]) => sys('prlimit64', pid, 1, words(limit, limit), 0), {
      input: [supervisor, size + 10],
    });
    shell.stdin.write('while /bin/true; do :; done\n');
    expect((await expectCleanEnd(/planguard: .*log/)).status).toBe(125);
  });

  test('at a normal exit, what is left is ended and named', async () => {
    const { shell, expectCleanEnd } = await runWithDaemon(setting);
    shell.stdin.end('exit 7\n');
    expect((await expectCleanEnd(/planguard: ended what was still running: node \(\d+\)/)).status).toBe(7);
  });

  test('a process that keeps forking and exiting is ended too', async () => {
    const box = createSandbox(setting);
    // It gives up by itself after a minute.
    const hop =
      'hop() { echo >> "$0"; ((SECONDS < 60)) && hop & }; hop > /dev/null 2>&1; until [ -s "$0" ]; do :; done';
    await box.planguard(['--mode', 'agent', '--', 'bash', '-c', hop, 'hops']);
    const hops = box.read('hops');
    await box.sh('sleep 0.3');
    expect(box.read('hops')).toBe(hops);
  });

  test('with a seccomp listener already in place, it refuses to start and names the cause', async () => {
    const box = createSandbox(setting);
    const underListener = ({ sys, words, require }, argv) => {
      sys('prctl', 38, 1);
      sys('seccomp', 1, 8, words(1, words(0x7fff0000_00000006n)));
      return argv.map((args) => require('node:child_process').spawnSync(args[0], args.slice(1), { encoding: 'utf8' }));
    };
    const [run, doctor] = await probe(box, underListener, {
      input: [
        [planguardBin, '--mode', 'agent', '--', 'touch', 'x'],
        [planguardBin, 'doctor'],
      ],
    });
    expect(run).toMatchObject({ status: 125, stderr: expect.stringMatching(/listener is already in place.*WSL2/) });
    expect(doctor).toMatchObject({
      status: 125,
      stdout: expect.stringMatching(/FAIL +guard +another seccomp listener/),
    });
    expect(box.snapshot()).toEqual({});
    expect((await box.planguard(['doctor'])).status).toBe(0);
  });
});

test('without Landlock it refuses to start and names the cure', async () => {
  const box = createSandbox();
  const withoutLandlock = ({ sys, words, require }, argv) => {
    sys('prctl', 38, 1);
    // landlock_create_ruleset gives EOPNOTSUPP
    sys('prctl', 22, 2, words(4, words(0x20, 0x1bc_01000015n, 0x5005f_00000006n, 0x7fff0000_00000006n)));
    return require('node:child_process').spawnSync(argv[0], argv.slice(1), { encoding: 'utf8' });
  };
  const run = await probe(box, withoutLandlock, { input: [planguardBin, '--mode', 'agent', '--', 'touch', 'x'] });
  expect(run).toMatchObject({ status: 125, stderr: expect.stringMatching(/Landlock is switched off.*lsm=/) });
  expect(box.snapshot()).toEqual({});
});

test.runIf(isRoot && hasProgram('unshare', 'mount'))(
  'a disk that is really full ends the run, and the log opens',
  async (context) => {
    const box = createSandbox({ root: true });
    box.mkdir('../state');
    const mounted = (line) =>
      box.run(['unshare', '--mount', 'bash', '-c', `mount -t tmpfs -o size=64k none "$XDG_STATE_HOME" && ${line}`], {
        env: { XDG_STATE_HOME: box.path('../state') },
      });
    if ((await mounted('true')).status !== 0) context.skip('no mount namespace here');
    const { stdout, stderr } = await mounted(
      `${planguardBin} -- bash -c 'while /bin/true; do :; done'; echo $?; ${planguardBin} log --json | head -1`,
    );
    expect(stderr).toMatch(/planguard: .*log/);
    expect(stdout).toMatch(/^125\n\{"v":1/);
  },
);

test('a million refused writes are counted, in bounded memory and log', { timeout: 900_000 }, async () => {
  const box = createSandbox();
  const count = rounds(1_000_000);
  const flood = ({ open, O, fs }, times) => {
    for (let index = 0; index < times; index++) open(`file-${index}`, O.O_CREAT | O.O_WRONLY);
    return Number(/VmHWM:\s+(\d+)/.exec(fs.readFileSync(`/proc/${process.ppid}/status`, 'latin1'))[1]) * 1024;
  };
  const { stdout } = await box.planguard(['--', ...probeArgv(box, flood, count)]);
  expect(Number(stdout)).toBeGreaterThan(20e6);
  expect(Number(stdout)).toBeLessThan(200e6);
  expect(statSync(`${box.runFolder()}/audit.jsonl`).size).toBeLessThan(20e6);
  expect((await box.log('--blocked')).reduce((sum, record) => sum + (record.count ?? 1), 0)).toBe(count);
});
