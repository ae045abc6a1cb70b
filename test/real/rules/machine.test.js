// The machine's rules, in a mount namespace whose /etc is a private copy.
import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { createSandbox, planguardBin } from '../../support/sandbox.js';

const UNSHARE = ['unshare', ...(process.getuid() === 0 ? [] : ['--map-root-user']), '--mount'];
const canUnshare = spawnSync(UNSHARE[0], [...UNSHARE.slice(1), 'true']).status === 0;

test.runIf(canUnshare)("nothing in a user's file loosens the machine's rules or settings", async () => {
  const box = createSandbox({ root: true });
  await box.sh('cp -a /etc ../etc; rm -rf ../etc/planguard');
  box.rules(
    `[[allow]]\ncommand = "ls"\nwrite = "/**"\n[[exception]]\ncommand = "ls"\n[[exception]]\nwrite = "locked"\n[log]\nkeep_days = 1`,
  );
  const planguard = (...args) =>
    box.run([...UNSHARE, 'sh', '-c', 'mount --bind ../etc /etc && exec "$@"', 'sh', planguardBin, ...args]);
  const attempt = () => planguard('--mode', 'agent', '--', 'bash', '-c', 'ls; echo $?; echo > locked; echo $?');
  expect((await attempt()).stdout).toBe('0\n0\n');

  box.write(
    '../etc/planguard/team.toml',
    '[[deny]]\ncommand = "ls"\n[[prompt]]\nwrite = "locked"\n[log]\nkeep_days = 90',
  );
  expect(await attempt()).toMatchObject({
    stdout: '126\n1\n',
    stderr: expect.stringContaining('/etc/planguard/team.toml:1'),
  });
  expect((await planguard('rules', 'suggest')).stdout).toMatch(/^# No rule can allow: run ls/);
  expect(JSON.parse((await planguard('rules', 'list', '--json')).stdout).settings.log.keep_days).toBe(90);
});
