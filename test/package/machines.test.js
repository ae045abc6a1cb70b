// Where the guard can't work, the refusal names the place and its cure.
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { probe } from '../support/probe.js';
import { createSandbox, planguardBin } from '../support/sandbox.js';

const [ENOSYS, EINVAL] = [38, 22];

/** Runs planguard with one system call failing, under a kernel of another name. */
function runWithout({ sys, words, require }, { number, errno, argvs }) {
  const [ifNumber, fail] = [(BigInt(number) << 32n) | 0x01000015n, (BigInt(0x50000 + errno) << 32n) | 6n];
  sys('prctl', 38, 1);
  sys('prctl', 22, 2, words(4, words(0x20, ifNumber, fail, 0x7fff0000_00000006n)));
  return argvs.map((argv) => require('node:child_process').spawnSync(argv[0], argv.slice(1), { encoding: 'utf8' }));
}

const LANDLOCK = 444;
const SECCOMP = process.arch === 'x64' ? 317 : 277;
const named = (release, version = '') =>
  `Object.assign(require('node:os'), { release: () => '${release}', version: () => '${version}' });`;

test.each([
  ['Ubuntu 22.04', named('5.15.0-130-generic'), /5\.19 or later.*linux-generic-hwe-22\.04/],
  ['RHEL 9', named('5.14.0-427.el9.x86_64'), /5\.19 or later.*RHEL 10/],
  ['an old WSL', named('5.10.16.3-microsoft-standard-WSL2'), /wsl --update/],
  ['gVisor', named('4.4.0', '#1 SMP Sun Jan 10 15:06:54 PST 2016'), /this is gVisor.*runc/],
  ["Apple's container", named('6.12.28'), /no Landlock.*Apple's `container`.*Lima/],
])('doctor names %s', async (_, line, cure) => {
  const box = createSandbox();
  const argv = [process.execPath, '--require', box.write('../preload.cjs', line), planguardBin, 'doctor'];
  const [doctor] = await probe(box, runWithout, { input: { number: LANDLOCK, errno: ENOSYS, argvs: [argv] } });
  expect(doctor).toMatchObject({ status: 125, stdout: expect.stringMatching(cure) });
});

// Such a kernel has Landlock, and refuses only the filter's flags. setarch makes the real one call itself 2.6.
test.runIf(existsSync('/usr/bin/setarch'))(
  'a run on a kernel that is too old for the filter names the cure',
  async () => {
    const box = createSandbox();
    const argvs = [['doctor'], ['--mode', 'agent', '--', 'touch', 'x']].map((args) => [
      ...['setarch', '--uname-2.6', planguardBin],
      ...args,
    ]);
    for (const run of await probe(box, runWithout, { input: { number: SECCOMP, errno: EINVAL, argvs } }))
      expect([run.status, run.stdout + run.stderr]).toEqual([125, expect.stringMatching(/5\.19 or later.*hwe-22\.04/)]);
    expect(box.snapshot()).toEqual({});
  },
);

test.runIf(existsSync('/proc/sys/kernel/arch'))('an emulated Node is refused', async () => {
  const box = createSandbox();
  const line = "Object.defineProperty(process, 'arch', { value: process.arch === 'x64' ? 'arm64' : 'x64' });";
  const run = await box.run([
    process.execPath,
    '--require',
    box.write('../preload.cjs', line),
    planguardBin,
    '--',
    'true',
  ]);
  expect(run).toMatchObject({ status: 125, stderr: expect.stringMatching(/is emulated.*--platform/) });
});
