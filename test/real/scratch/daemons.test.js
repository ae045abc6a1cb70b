// A run's build daemons are its own, and the user's are the user's.
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { until } from '../../support/sandbox.js';
import { createProject, PROJECTS } from '../support/toolchains.js';

test("Gradle's daemons are never shared, and a flip leaves none paused", async () => {
  const box = await createProject(PROJECTS.gradle);
  const build = 'timeout 200 gradle --offline -q hi';
  const daemonOf = ({ stdout, stderr }) => /hi from (\d+)/.exec(stdout)?.[1] ?? expect.fail(stderr);
  const shell = await box.shell({ mode: 'agent' });
  const first = daemonOf(await shell.send(`${build} </dev/null`));
  // The run's daemon is idle, and holds the locks of the caches.
  const users = daemonOf(await box.sh(build));
  expect(users).not.toBe(first);
  expect(daemonOf(await shell.send(`${build} </dev/null`))).toBe(first);

  expect((await box.planguard(['mode', 'plan'])).stdout).not.toContain('paused');
  await until(() => !existsSync(`/proc/${first}`));
  expect(daemonOf(await box.sh(build))).toBe(users);
  await shell.finish();
  expect(await box.log('--blocked')).toEqual([]);
});

test("sccache's server is the run's own", async () => {
  const box = await createProject({ 'a.c': 'int a;\n' });
  const requests = ({ stdout }) => /^Compile requests +(\d+)/m.exec(stdout)?.[1];
  const compile = 'sccache gcc -c a.c -o a.o && sccache -s';
  expect(requests(await box.sh(`sccache --start-server >/dev/null 2>&1; ${compile}`))).toBe('1');
  expect(requests(await box.guarded(compile, { mode: 'agent' }))).toBe('1');
  expect(requests(await box.sh(compile))).toBe('2');
});

test("watchman's server is the run's own", async () => {
  const box = await createProject({});
  const { stdout } = await box.guarded('watchman watch . && watchman get-sockname', { mode: 'agent' });
  expect(stdout).toMatch(/"watch": .*"sockname": "[^"]*\/planguard-\w+\/tmp\/watchman.sock"/s);
  expect(await box.log('--blocked')).toEqual([]);
});
