// Runs the guard's tests in a machine that qemu emulates, from the kernel and initramfs of an install step.
import { join } from 'node:path';
import { expect } from 'vitest';
import { createSandbox, toolsFolder } from '../../support/sandbox.js';

const CPUS = process.env.PLANGUARD_MACHINE_CPUS ?? 2;

/**
 * `shares` has the folders that support/initramfs.sh mounts. `first` is a shell line that runs before the tests, whose
 * names must match `tests`. Returns the machine's output, once no test has failed.
 */
export async function runGuardTests({ name, qemu, console: serial, shares, first = '', tests, scale }) {
  const job = `export PATH=/node:/usr/bin HOME=/tmp NO_COLOR=1 PLANGUARD_INSTALLED=/project
export PLANGUARD_TEST_SCALE=${scale} PLANGUARD_TEST_PATIENCE=10
cd /project
echo "kernel $(uname -rm), Yama $(cat /proc/sys/kernel/yama/ptrace_scope)"
bin/planguard doctor
${first}
node node_modules/vitest/vitest.mjs run --configLoader native --no-cache --project quick --project long --maxWorkers ${CPUS} \\
  --reporter verbose --exclude '**/cases.test.js' -t "$(cat /job/tests)" test/guard 2>&1 | cat
`;
  const box = createSandbox({
    root: true,
    files: {
      'run.sh': job,
      tests: process.env.PLANGUARD_MACHINE_TESTS ?? tests,
      passwd: 'root:x:0:0::/tmp:/bin/bash\nnobody:x:65534:65534::/tmp:/bin/bash\n',
      hosts: '127.0.0.1 localhost\n',
    },
  });
  const { stdout, stderr } = await box.run([
    ...`${qemu} -accel tcg,thread=multi -smp ${CPUS} -m 3072 -nic none -nographic -no-reboot`.split(' '),
    ...['-kernel', join(toolsFolder, name, 'vmlinuz'), '-initrd', join(toolsFolder, name, 'initramfs.cpio')],
    ...['-append', `console=${serial} loglevel=1 panic=-1 mitigations=off no_timer_check`],
    ...Object.entries({ ...shares, job: box.workspace }).flatMap(([tag, path]) => [
      '-virtfs',
      `local,path=${path},mount_tag=${tag},security_model=none,readonly=on`,
    ]),
  ]);
  console.log(stderr + stdout.slice(Math.max(0, stdout.indexOf('kernel 6'))).replace(/^ +↓.*\r?\n/gm, ''));
  expect(stdout).toMatch(/ok +terminal/);
  expect(stdout).toMatch(/Tests +[1-9]\d* passed/);
  expect(stdout).not.toMatch(/\d+ (failed|errors?)/);
  return stdout;
}
