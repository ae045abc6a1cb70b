import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { createSandbox, installed, until } from '../support/sandbox.js';

const { spawn, check } = createRequire(join(installed, 'package.json'))('planguard');

function start(box, args, options) {
  const child = spawn('bash', args, { cwd: box.workspace, env: box.env, ...box.identity, ...options });
  onTestFinished(() => child.kill('SIGKILL'));
  return child;
}

test("a child has the run's events and actions, and the run can't reach them", async () => {
  const box = createSandbox();
  const rules = box.write('../more.toml', 'version = 1\n[[prompt]]\ncommand = "uname"');
  const child = start(box, [], { rules });
  const [output, modes] = [text(child.stdout), []];
  child
    .on('mode', (mode) => modes.push(mode))
    .on('prompt', (prompt) => prompt.answer(prompt.title.includes('-s') ? 'yes' : 'no'));
  const forged = `'{"id":1,"name":"mode","payload":{"mode":"agent"}}'`;
  child.stdin.write(`echo ${forged} >&3; echo ${forged} 2>&- >/proc/$PPID/fd/3; echo one > a.txt\n`);
  const blocked = [];
  child.on('blocked', (record) => blocked.push(record));
  expect(await until(() => blocked.find(({ path }) => path === box.path('a.txt')))).toMatchObject({
    v: 1,
    mode: 'plan',
    decision: 'deny',
  });

  await expect(child.setMode('nonsense')).rejects.toThrow('no mode "nonsense"');
  await child.setMode('agent');
  expect(modes).toEqual(['agent']);
  child.stdin.end('echo two > a.txt; uname -m; uname -s; exit 3\n');
  expect([(await once(child, 'close'))[0], await output]).toEqual([3, 'Linux\n']);
  expect(await child.diff()).toContain('+two');
  await child.rewind();
  expect([box.exists('a.txt'), (await child.status()).live]).toEqual([false, false]);
  await expect(child.setMode('plan')).rejects.toThrow('has ended');
});

test('with no listener a prompt is a no, and a run that fails to start rejects its actions', async () => {
  const box = createSandbox();
  box.rules('[[prompt]]\ncommand = "uname"');
  expect((await once(start(box, ['-c', 'uname']), 'close'))[0]).toBe(126);
  await expect(start(box, [], { mode: 'nonsense' }).diff()).rejects.toThrow('never started');
});

test('check gives the verdict', async () => {
  const box = createSandbox();
  const place = { cwd: box.workspace, env: box.env };
  const asked = [
    check(['git', 'status'], place),
    check('ls > a', place),
    check({ write: 'a' }, { ...place, mode: 'agent' }),
  ];
  expect((await Promise.all(asked)).map(({ decision }) => decision)).toEqual(['allow', 'deny', 'allow']);
  await expect(check('ls', { ...place, mode: 'nonsense' })).rejects.toThrow('no mode');
});

test('importing it does nothing, and its types fit a program', async () => {
  const box = createSandbox();
  box.mkdir('node_modules');
  symlinkSync(installed, box.path('node_modules/planguard'));
  const script = `const state = () => JSON.stringify([process.eventNames(), process.env, process.report.getReport().sharedObjects]);
    const before = state();
    const { spawn, check } = await import('planguard');
    console.log(typeof spawn, typeof check, state() === before);`;
  expect((await box.run([process.execPath, '--input-type=module', '-e', script])).stdout).toBe(
    'function function true\n',
  );
  expect(Object.keys(box.snapshot()).length).toBe(2);

  box.write(
    'use.mts',
    `import { spawn } from 'planguard';
    const child = spawn('claude', [], { mode: 'plan' });
    child.on('blocked', (record) => record.path?.length).on('exit', () => child.stdin.end());
    // @ts-expect-error: a record has no such field
    child.on('blocked', (record) => record.nonsense.length);`,
  );
  const modules = join(import.meta.dirname, '../../node_modules');
  execFileSync(
    join(modules, '.bin/tsc'),
    [
      '--noEmit',
      '--strict',
      '--skipLibCheck',
      '--module',
      'nodenext',
      '--types',
      'node',
      '--typeRoots',
      join(modules, '@types'),
      'use.mts',
    ],
    { cwd: box.workspace, stdio: 'inherit' },
  );
});
