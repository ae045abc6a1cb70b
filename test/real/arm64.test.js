// The package as this machine packs it, installed for arm64 and run there under the same version of Node.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createSandbox, installed, toolsFolder } from '../support/sandbox.js';
import { runGuardTests } from './support/virtual-machine.js';

/** Those that depend most on the architecture: the numbers, flags and structures of system calls, and ptrace. */
const CASES = [
  'every way of changing a file works unguarded',
  'none of them changes anything in plan mode .the agent itself: false',
  'in agent mode all of them work',
  'random operations give the same results',
  'no raced write gets through',
  'nothing reaches a process outside the run',
  'calls that the guard could not follow are refused',
  'in plan mode neither a command nor the agent reaches a server',
  'a flip pauses a command that holds a tcp connection',
  'the supervisor is killed',
];

const REWIND = `(mkdir /tmp/work && cd /tmp/work && echo one > file && /project/bin/planguard --mode agent -- sh -c 'echo two > file' &&
  echo "before: $(cat file)" && /project/bin/planguard rewind --yes && echo "after: $(cat file)")`;

/** The tests, and the libraries that they need, go beside the package's own files. */
const INSTALL = `mkdir "$1" && tar -xzf "$1/$(npm pack --silent --pack-destination "$1")" -C "$1" --strip-components 1 &&
  cp package-lock.json "$1" && cd "$1" &&
  npm ci --ignore-scripts --cpu arm64 --prefer-offline --no-audit && cp -r "$0"/{src,test,vitest.config.js} . && chmod -R a+rX .`;

test.runIf(process.arch === 'x64')(
  'the guard holds on arm64, from a package that was built on x64',
  { timeout: 1_800_000 },
  async () => {
    const project = createSandbox({ root: true }).path('project');
    execFileSync('bash', ['-c', INSTALL, installed, project], { cwd: join(import.meta.dirname, '../..') });
    const part = (name) => join(toolsFolder, 'arm64', name);
    const output = await runGuardTests({
      name: 'arm64',
      qemu: 'qemu-system-aarch64 -machine virt -cpu cortex-a72',
      console: 'ttyAMA0',
      shares: { usr: part('root/usr'), alternatives: part('alternatives'), project, node: part('node') },
      first: REWIND,
      tests: `as nobody.*(${CASES.join('|')})`,
      scale: 0.005,
    });
    expect(output).toContain(`on arm64, Node ${process.versions.node}`);
    expect(output).toMatch(/before: two.*after: one/s);
    expect(output).toMatch(new RegExp(`Tests +${CASES.length} passed`));
  },
);
