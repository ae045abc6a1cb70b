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

test('a stand-in for a tool’s home links to its settings, and never outside TMPDIR', async () => {
  const box = createSandbox({ files: { '../home/.gradle/gradle.properties': 'mine' } });
  box.write('gradlew', '#!/bin/sh\ncat "$GRADLE_USER_HOME/gradle.properties"\n', 0o755);
  const before = box.snapshot();
  const plant = 'rm -r $TMPDIR/tool-caches/.gradle; ln -s $PWD $TMPDIR/tool-caches/.gradle';
  expect((await box.guarded(`./gradlew; ${plant} && echo ' planted'; ./gradlew`)).stdout).toBe('mine planted\n');
  expect(box.snapshot()).toEqual(before);
});

test('each run names daemons of its own, in every mode', async () => {
  const box = createSandbox();
  box.write('bazel', '#!/bin/sh\necho "$*"\n', 0o755);
  box.write('sccache', '#!/bin/sh\necho $SCCACHE_SERVER_UDS | sed "s|$TMPDIR||"\n', 0o755);
  const line = 'SCCACHE_SERVER_UDS=/mine ./sccache; ./bazel info; ./bazel --output_user_root=/given info; echo ./bazel';
  expect((await box.guarded(line, { mode: 'agent' })).stdout.split('\n')).toEqual([
    '/sccache.sock',
    `--output_user_root=${box.home}/.cache/bazel/planguard info`,
    '--output_user_root=/given info',
    './bazel',
    '',
  ]);
});

test('a trial merge works, and leaves no object in the repository', async () => {
  const box = createSandbox();
  const commit = (name) =>
    `echo ${name} > ${name} && git add ${name} && git -c user.name=a -c user.email=a@b commit -qm ${name}`;
  await box.sh(
    `git init -q && ${commit('a')} && git branch other && ${commit('b')} && git checkout -q other && ${commit('c')}`,
  );
  const line = 'git merge-tree --write-tree HEAD @{-1}';
  const before = box.snapshot();
  const guarded = await box.guarded(line);
  expect(box.snapshot()).toEqual(before);
  expect(guarded).toMatchObject({ status: 0, stderr: '', stdout: (await box.sh(line)).stdout });
  expect(box.snapshot()).not.toEqual(before);
  const shown = await box.guarded(`git -c 'alias.where=!echo "[$GIT_OBJECT_DIRECTORY]"' where merge-tree`);
  expect(shown.stdout).toBe('[] merge-tree\n');
});

test('git’s dry runs and a clone into TMPDIR work, and leave the repository as it was', async () => {
  const box = createSandbox();
  await box.sh('git init -q && echo a > a && git add a && git -c user.name=a -c user.email=a@b commit -qm a');
  await box.sh('echo more >> a');
  const dry = 'git add -n a && git mv -n a b && git rm -nf a --dry-run && git commit --dry-run --short -a';
  const line = `${dry} && d=$(mktemp -d) && git clone -q . $d && cat $d/a && rm -rf $d`;
  const before = box.snapshot();
  const guarded = await box.guarded(line);
  expect((await box.guarded('git clone -q . copy')).status).not.toBe(0);
  expect(box.snapshot()).toEqual(before);
  expect(guarded).toMatchObject({ status: 0, stderr: '', stdout: (await box.sh(line)).stdout });
});

test('Maven gets a stand-in only at first use, jshell always, and go for its modules', async () => {
  const box = createSandbox();
  for (const name of ['mvn', 'jshell', 'go'])
    box.write(name, '#!/bin/sh\necho "$*$GOCACHE" | sed "s|$TMPDIR/tool-caches||"\n', 0o755);
  const printed = async (line, mode = 'plan') => (await box.guarded(`unset GOCACHE; ${line}`, { mode })).stdout;
  expect(await printed('./mvn validate; ./go mod why')).toBe('-Duser.home=/maven validate\nmod why/go\n');
  expect(await printed('./mvn validate; ./jshell', 'agent')).toBe('validate\n-J-Djava.util.prefs.userRoot=/java\n');
  await box.sh('mkdir -p ~/.m2/repository');
  expect(await printed('./mvn validate')).toBe('validate\n');
});

test('the settings that Poetry makes in order to list them are only pretended', async () => {
  const box = createSandbox();
  box.write('poetry', '#!/bin/sh\n: > ~/.config/pypoetry/config.toml\n', 0o755);
  await box.sh('mkdir -p ~/.config/pypoetry');
  for (const mode of ['plan', 'agent'])
    expect(await box.guarded('./poetry config --list', { mode })).toMatchObject({ status: 0, stderr: '' });
  expect((await box.guarded('./poetry config a b')).status).not.toBe(0);
  expect((await box.sh('ls ~/.config/pypoetry')).stdout).toBe('');
});

test('ldd lists the libraries of a program that may not start', async () => {
  const box = createSandbox();
  await box.sh('cp /bin/echo ../home/tickets');
  const listed = await box.guarded('ldd ~/tickets');
  expect(listed).toMatchObject({ status: 0, stderr: '', stdout: expect.stringContaining('libc.so') });
  const line = `${/\/\S*ld-linux\S+/.exec(listed.stdout)[0]} ~/tickets ran`;
  expect(await box.guarded(line)).toMatchObject({ status: 126, stdout: '' });
  expect((await box.sh(line)).stdout).toBe('ran\n');
});
