import { chownSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createSandbox, isRoot, until } from '../support/sandbox.js';
import { killedAt, killRepeatedly } from './kills.js';
import { change, succeed } from './support.js';

test.each(['rewind', 'apply'])('a killed %s leaves the old tree or the new one', async (kind) => {
  expect((await killRepeatedly(kind, 6, 5)).halfDone).toBeGreaterThan(0);
});

test('an edit between the kill and the repair is kept and named', async () => {
  const names = [...'abcdefgh'];
  const box = createSandbox({ files: Object.fromEntries(names.map((name) => [name, 'old\n'])) });
  await change(box, 'for f in *; do echo run > $f; done');
  const calls = Number(/calls: (\d+)/.exec((await killedAt(box, 0, ['rewind', '--yes'])).stderr)[1]);
  await succeed(box, 'rewind', '--yes');
  await killedAt(box, calls - 20, ['rewind', '--yes']);
  expect([box.read('a'), box.read('h')]).toEqual(['old\n', 'run\n']);
  box.write('h', 'mine\n');
  const { stderr } = await box.planguard(['status']);
  expect(stderr).toMatch(/finished an interrupted rewind.*\n.*\n {2}h: it changed meanwhile/);
  expect(names.map(box.read).join('')).toBe(`${'old\n'.repeat(7)}mine\n`);
  expect(readdirSync(box.workspace)).toEqual(names);
});

test.skipIf(!isRoot)('a step that fails undoes those before it', async () => {
  const box = createSandbox({ files: { a: 'old\n', 'z/file': 'old\n' } });
  await change(box, 'echo run | tee a z/file new');
  chownSync(box.path('z'), 0, 0);
  const before = box.snapshot();
  const { status, stderr } = await box.planguard(['rewind', '--yes']);
  expect([status, stderr]).toEqual([125, expect.stringMatching(/z\/file \(EACCES\).*was undone/)]);
  expect(box.snapshot()).toEqual(before);
  box.own('z');
  await succeed(box, 'rewind', '--yes');
  expect([box.read('a'), box.read('z/file'), box.exists('new')]).toEqual(['old\n', 'old\n', false]);
});

test('the changes of a killed supervisor are rewound', async () => {
  const box = createSandbox({ files: { kept: 'old\n', log: 'old\n' } });
  const before = box.snapshot();
  const shell = await box.shell({ mode: 'agent' });
  shell.stdin.write('rm kept; exec 3>>log; echo run >&3; mkdir d; for ((i=0;;i++)); do echo x > d/$i; done\n');
  await until(() => box.exists('d/200'));
  shell.kill('SIGKILL');
  await shell.done;
  box.write('mine', 'mine\n');
  await succeed(box, 'rewind', '--yes');
  expect(box.snapshot()).toEqual({ ...before, mine: expect.any(String) });
});
