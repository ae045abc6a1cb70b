import * as fs from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createSandbox, hasProgram, snapshot, users } from '../support/sandbox.js';
import { planguardInTerminal } from '../support/terminal.js';

const agent = { mode: 'agent' };

function withCache(cache, options) {
  const box = createSandbox(options);
  for (let n = 0; n < 40; n++) box.write(`../home/${cache}/group${n % 4}/lib${n}/a.jar`, `${n}`);
  box.cache = () => snapshot(box.path(`../home/${cache}`));
  return box;
}

describe.each(users)('as %o', (user) => {
  test.each([
    ['.m2/repository', 'rm -rf ~/.m2'],
    ['.cache/pip', 'find ~/.cache -type f | xargs -n 3 rm'],
    ['.npm/_cacache', `node -e 'fs.rmSync(os.homedir() + "/.npm", { recursive: true })'`],
    ...(user.root ? [] : [['.cargo/registry', 'mv ~/.cargo/registry/* $TMPDIR']]),
    ...(user.root ? [] : [['.cache/pip', 'mv ~/.cache/pip ~/.cache/trash; rm -rf ~/.cache/trash']]),
  ])('with no yes, ~/%s is whole after `%s`', async (cache, line) => {
    const box = withCache(cache, user);
    const before = box.cache();
    expect((await box.guarded(line, agent)).stderr).toContain('it would empty the cache');
    expect(box.cache()).toEqual(before);
    await box.sh(line, { env: { TMPDIR: box.workspace } });
    expect((await box.sh(`find ~/${cache} -type f`)).stdout).toBe('');
  });
});

test.skipIf(!hasProgram('python3'))('one yes covers every cache that the command empties', async () => {
  const box = withCache('.cache/pip');
  box.write('../home/.cache/other/one', '');
  const line = `python3 -c 'import os, shutil; shutil.rmtree(os.path.expanduser("~/.cache"))'`;
  const term = planguardInTerminal(box, ['--mode', 'agent', '--', 'bash', '-c', line]);
  await term.waitFor('empty ~/.cache/');
  await term.answer('y');
  expect([(await term.done).status, box.exists('../home/.cache')]).toEqual([0, false]);
  expect((await box.sh(`find ${box.runFolder()} -path '*/evicted/*'`)).stdout).toBe('');
});

test("eviction, and removing the run's own cache, ask nothing", async () => {
  const box = withCache('.cache/tool');
  const line = `set -e; rm -r ~/.cache/tool/group[012]; mkdir -p ~/.cache/new/a; touch ~/.cache/new/a/{1,2}; rm -r ~/.cache/new
    cd ~/.cache/tool; node -e 'fs.writeFileSync("fresh", ""); fs.rmSync("group3", { recursive: true })'`;
  expect((await box.guarded(line, agent)).status).toBe(0);
  expect(Object.keys(box.cache())).toEqual(['fresh']);
});

test('an exception lifts the question', async () => {
  const box = withCache('.m2/repository');
  box.rules('[[exception]]\nwrite = "~/**"\noperations = ["empty"]');
  expect((await box.guarded('rm -rf ~/.m2/repository', agent)).status).toBe(0);
  expect(box.exists('../home/.m2/repository')).toBe(false);
});

test('nothing is put back through a link', async () => {
  const box = withCache('.cache/tool');
  box.mkdir('../home/elsewhere');
  await box.guarded('cd ~/.cache/tool; rm -r group0; ln -s ~/elsewhere group0; rm -r group[123]', agent);
  expect([snapshot(box.path('../home/elsewhere')), box.read('../home/.cache/tool/group1/lib1/a.jar')]).toEqual([
    {},
    '1',
  ]);
});

test.skipIf(!fs.existsSync('/dev/shm'))('the cache may lie on another filesystem', async () => {
  const box = createSandbox();
  const env = { XDG_CACHE_HOME: fs.mkdtempSync('/dev/shm/pg-') };
  onTestFinished(() => fs.rmSync(env.XDG_CACHE_HOME, { recursive: true }));
  box.own(env.XDG_CACHE_HOME);
  await box.sh('cd $XDG_CACHE_HOME; mkdir tool; seq 30 | split -l 1 - tool/; ln -s aa tool/link', { env });
  const before = snapshot(env.XDG_CACHE_HOME);
  expect((await box.guarded('rm -r $XDG_CACHE_HOME/tool', { ...agent, env })).status).toBe(1);
  expect(snapshot(env.XDG_CACHE_HOME)).toEqual(before);
});
