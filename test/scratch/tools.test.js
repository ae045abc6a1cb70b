import { describe, expect, test } from 'vitest';
import { createSandbox, users } from '../support/sandbox.js';

const SHOW = '#!/bin/sh\necho "$*|$UV_CACHE_DIR|$UV_NO_SYNC|$PYTEST_ADDOPTS|$KEPT"\n';

function setUp(root) {
  const box = createSandbox({ root });
  for (const name of ['uv', 'pytest', 'tsc']) box.write(`bin/${name}`, SHOW, 0o755);
  Object.assign(box.env, { PATH: `${box.path('bin')}:${box.env.PATH}`, KEPT: 'kept', UV_CACHE_DIR: `${box.home}/uv` });
  return box;
}

describe.each(users)('as root: $root', ({ root }) => {
  test('a tool’s variables follow the mode, and no other program sees them', async () => {
    const box = setUp(root);
    const shell = await box.shell();
    const printed = async (line) => (await shell.send(line)).stdout.trim();
    const caches = `${await printed('echo $TMPDIR')}/tool-caches`;
    const untouched = `${box.home}/uv|||kept`;

    expect(await printed("uv run '' 名前")).toBe(`run  名前|${caches}/uv|1||kept`);
    expect(await printed('UV_NO_SYNC=0 UV_CACHE_DIR=$TMPDIR uv run')).toBe(`run|${caches.slice(0, -12)}|0||kept`);
    expect(await printed('PYTEST_ADDOPTS=-q pytest')).toBe(`|${box.home}/uv||-o 'cache_dir=${caches}/pytest' -q|kept`);
    expect(await printed('uv cache dir')).toBe(`cache dir|${untouched}`);
    expect(await printed('tsc')).toBe(`|${untouched}`);
    expect(await printed('env -i bin/uv run')).toBe(`run|${caches}/uv|1||`);
    // With no room for the new variables, the command runs as it is.
    expect(await printed('uv run $(seq 20000) | tail -c 6')).toBe('|kept');

    await box.planguard(['mode', 'agent']);
    expect(await printed('uv run')).toBe(`run|${untouched}`);
  });
});

test('a scratch file is only pretended, and only for its tool', async () => {
  const box = createSandbox();
  const write =
    "require('fs').writeFileSync('missing/a.tsbuildinfo', 'x'); require('fs').writeFileSync('b.tsbuildinfo', 'x')";
  for (const name of ['tsc', 'other']) box.write(`bin/${name}`, write);
  const before = box.snapshot({ times: true });
  expect(await box.guarded('node bin/tsc')).toMatchObject({ status: 0, stderr: '' });
  expect((await box.guarded('node bin/other')).status).toBe(1);
  expect(box.snapshot({ times: true })).toEqual(before);
});
