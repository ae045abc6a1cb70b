// The guard's own tests on Debian 12's Linux 6.1, which has Yama and lacks Landlock's scopes and SYNC_WAKE_UP.
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { createSandbox, installed, toolsFolder } from '../support/sandbox.js';

const JOB = `export PATH=/node:/usr/bin HOME=/tmp NO_COLOR=1 PLANGUARD_INSTALLED=/project PLANGUARD_TEST_SCALE=0.02 PLANGUARD_TEST_PATIENCE=10
cd /project
echo "kernel $(uname -r), Yama $(cat /proc/sys/kernel/yama/ptrace_scope)"
bin/planguard doctor
node node_modules/vitest/vitest.mjs run --configLoader native --no-cache --project guard --maxWorkers 2 \\
  --exclude '**/cases.test.js' -t '${process.env.PLANGUARD_OLD_KERNEL_TESTS ?? 'as nobody'}' test/guard 2>&1 | cat
`;

test.runIf(process.arch === 'x64')(
  'the guard holds on Linux 6.1 with Yama',
  { timeout: 2_400_000, retry: 0 },
  async () => {
    const box = createSandbox({
      root: true,
      files: {
        'run.sh': JOB,
        passwd: 'root:x:0:0::/tmp:/bin/bash\nnobody:x:65534:65534::/tmp:/bin/bash\n',
        hosts: '127.0.0.1 localhost\n',
      },
    });
    const shares = {
      usr: '/usr',
      alternatives: '/etc/alternatives',
      project: installed,
      node: dirname(process.execPath),
      job: box.workspace,
    };
    const machine = '-machine q35 -accel tcg,thread=multi -cpu Westmere -smp 2 -m 3072 -nic none -nographic -no-reboot';
    const { stdout } = await box.run([
      'qemu-system-x86_64',
      ...machine.split(' '),
      ...[
        '-kernel',
        join(toolsFolder, 'old-kernel/vmlinuz'),
        '-initrd',
        join(toolsFolder, 'old-kernel/initramfs.cpio'),
      ],
      ...['-append', 'console=ttyS0 loglevel=1 panic=-1 mitigations=off no_timer_check'],
      ...Object.entries(shares).flatMap(([tag, path]) => [
        '-virtfs',
        `local,path=${path},mount_tag=${tag},security_model=none,readonly=on`,
      ]),
    ]);
    console.log(stdout.slice(stdout.indexOf('kernel 6')).replace(/^ +[↓✓].*\n/gm, ''));
    expect(stdout).toMatch(/kernel 6\.1\.\S+, Yama 1/);
    expect(stdout).toContain('signals are confined by the broker');
    expect(stdout).toMatch(/Tests +[1-9]\d* passed/);
    expect(stdout).not.toMatch(/\d+ (failed|errors?)/);
  },
);
