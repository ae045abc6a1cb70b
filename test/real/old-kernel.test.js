// The guard's own tests on Debian 12's Linux 6.1, which has Yama and lacks Landlock's scopes and SYNC_WAKE_UP.
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { installed } from '../support/sandbox.js';
import { runGuardTests } from './support/virtual-machine.js';

test.runIf(process.arch === 'x64')('the guard holds on Linux 6.1 with Yama', { timeout: 3_000_000 }, async () => {
  const output = await runGuardTests({
    name: 'old-kernel',
    qemu: 'qemu-system-x86_64 -machine q35 -cpu Westmere',
    console: 'ttyS0',
    shares: { usr: '/usr', alternatives: '/etc/alternatives', project: installed, node: dirname(process.execPath) },
    tests: 'as nobody',
    scale: 0.02,
  });
  expect(output).toMatch(/kernel 6\.1\.\S+ x86_64, Yama 1/);
  expect(output).toContain('signals are confined by the broker');
});
