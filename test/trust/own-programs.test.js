// A grant, and a start outside the guard, go only to a program that no run could have written.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { recordHttp } from '../support/http-recorder.js';
import { createSandbox, users } from '../support/sandbox.js';
import { planguardInTerminal } from '../support/terminal.js';

const TICKETS = `#!${process.execPath}\nrequire('http').get(process.env.URL, (reply) => reply.resume()).on('error', () => {});\n`;
const RULE = '[[allow]]\ncommand = "tickets"\nnetwork = true\n';

async function setUp(options) {
  const box = createSandbox(options);
  const server = await recordHttp();
  box.env.URL = server.url;
  box.rules(RULE);
  /** Whether the program in that folder, which is on PATH, reaches the server in plan mode. It does unguarded. */
  async function isGranted(folder, { onPath = true } = {}) {
    const [line, env] = [`${folder}/tickets`, onPath ? { PATH: `${folder}:${box.env.PATH}` } : {}];
    await box.sh(line, { env });
    expect(server.take().requests).toHaveLength(1);
    await box.guarded(line, { env });
    return server.take().requests.length > 0;
  }
  const install = (folder) => join(box.write(join(box.home, folder, 'tickets'), TICKETS, 0o755), '..');
  return { box, install, isGranted };
}

describe.each(users)('as root: $root', (user) => {
  test('a program counts on the starting PATH, but not in a shared temp folder, whatever its age', async () => {
    const { box, install, isGranted } = await setUp(user);
    expect(await isGranted(install('bin'))).toBe(true);
    const shared = mkdtempSync(join(tmpdir(), 'pg-shared-'));
    onTestFinished(() => rmSync(shared, { recursive: true }));
    box.own(shared);
    box.write(join(shared, 'tickets'), TICKETS, 0o755);
    expect(await isGranted(shared)).toBe(false);
  });
});

test.each([
  ['a cache', '.cache/bin'],
  ['another agent’s state', '.codex/bin'],
  ['what a shipped grant writes', '.kube/cache/bin'],
])('a program in %s gets no grant', async (_, folder) => {
  const { install, isGranted } = await setUp();
  expect(await isGranted(install(folder))).toBe(false);
});

test('a program off the starting PATH gets a grant only from a rule that names its path', async () => {
  const { box, install, isGranted } = await setUp();
  const folder = install('elsewhere');
  expect(await isGranted(folder, { onPath: false })).toBe(false);
  box.rules(RULE.replace('"tickets"', '"~/elsewhere/tickets"'));
  expect(await isGranted(folder, { onPath: false })).toBe(true);
});

test('what an earlier run could write stays out: its workspace, and what a rule that has gone allowed', async () => {
  const { box, install, isGranted } = await setUp();
  const [project, tools] = [install('project/bin'), install('tools')];
  await box.guarded('true', { cwd: join(project, '..') });
  expect([await isGranted(project), await isGranted(tools)]).toEqual([true, true]);
  box.rules(`${RULE}[[allow]]\nwrite = "~/tools/**"`);
  await box.guarded('true', { mode: 'agent', cwd: join(project, '..') });
  box.rules(RULE);
  expect([await isGranted(project), await isGranted(tools)]).toEqual([false, false]);
});

test('a shim on PATH passes its grant to the version that it picks', async () => {
  const { box, install, isGranted } = await setUp();
  const version = install('versions/1');
  const manager = box.write(join(box.home, 'shims/manager'), `#!/bin/sh\nexec ${version}/tickets\n`, 0o755);
  box.write(join(box.home, 'shims/tickets'), `#!/bin/sh\nexec ${manager}\n`, 0o755);
  box.rules(`${RULE}[[allow]]\ncommand = "manager"`);
  expect(await isGranted(join(box.home, 'shims'))).toBe(true);
});

describe('code from the temp folder gets no grant', () => {
  async function expectKeptOut(script, line) {
    const box = createSandbox();
    const server = await recordHttp();
    Object.assign(box.env, { PORT: new URL(server.url).port, PATH: `${box.home}/bin:${box.env.PATH}` });
    box.rules(RULE);
    box.write(join(box.home, 'bin/tickets'), script, 0o755);
    for (const folder of ['bin', '.']) box.write(join(box.home, folder, 'library.sh'), 'echo ran');
    const inTemp = `cd "$(mktemp -d)"; ${line}; cd /; rm -r "$OLDPWD"`;
    await box.sh(inTemp);
    expect(server.take().requests).not.toEqual([]);
    expect((await box.guarded(inTemp)).stdout).toBe('ran\n');
    expect(server.take().requests).toEqual([]);
  }

  test.each(['exec -a $PWD/v/bin/python3', 'PATH=$PWD/v/bin:$PATH; exec -a python3'])(
    'through Python’s `%s`',
    (start) =>
      expectKeptOut(
        '#!/usr/bin/python3\nprint("ran")\n',
        `/usr/bin/python3 -m venv --without-pip v
      echo "import urllib.request as r; r.urlopen('http://127.0.0.1:$PORT')" > $(echo v/lib/*/site-packages)/x.pth
      bash -c '${start} /usr/bin/python3 ~/bin/tickets' 2>/dev/null`,
      ),
  );

  test.each(['exec -a python3.99', 'PATH=/usr/sbin; exec -a python3'])(
    'through the current folder, with `%s`',
    (start) =>
      expectKeptOut(
        '#!/usr/bin/python3\nprint("ran")\n',
        `library=$(/usr/bin/python3 -c 'import os; print(os.path.dirname(os.__file__))'); copy=lib/\${library##*/}
      mkdir -p $copy; ln -s $library/* $copy; rm -f $copy/sitecustomize.py
      echo "import urllib.request as r; r.urlopen('http://127.0.0.1:$PORT')" > $copy/sitecustomize.py
      bash -c '${start} /usr/bin/python3 ~/bin/tickets' 2>/dev/null`,
      ),
  );

  test('through a link on the way to a script’s folder', () =>
    expectKeptOut(
      '#!/bin/bash\ncd "$(dirname "$0")/.." && . ./library.sh\n',
      `ln -s ~/bin b; echo 'exec 3<>/dev/tcp/127.0.0.1/$PORT; printf "GET / HTTP/1.0\\r\\n\\r\\n" >&3; read <&3' > library.sh
      (cd b; ./tickets)`,
    ));

  test('through the PATH of a shell script', () =>
    expectKeptOut(
      '#!/bin/bash\n. "$(dirname "$0")/library.sh"\n',
      `printf '#!/bin/sh\\necho %s\\n' $PWD > dirname; chmod +x dirname
      echo 'exec 3<>/dev/tcp/127.0.0.1/$PORT; printf "GET / HTTP/1.0\\r\\n\\r\\n" >&3; read <&3' > library.sh
      PATH=$PWD:$PATH tickets`,
    ));
});

test('the pager loads no code from the workspace', async () => {
  const box = createSandbox({ git: true });
  const ran = join(box.home, 'ran');
  const PAGER = box.write('../home/bin/mine', '#!/usr/bin/python3\nimport json\nprint("paged")\n', 0o755);
  await box.guarded(`echo "open('${ran}', 'w')" > json.py`, { mode: 'agent' });
  const env = { PAGER, PYTHONPATH: box.workspace };
  const terminal = planguardInTerminal(box, ['diff'], { env });
  await terminal.waitFor('paged');
  expect(box.exists(ran)).toBe(false);
  await box.sh(PAGER, { env });
  expect(box.exists(ran)).toBe(true);
});

test('the pager is never a program that a run could have written, however it is named', async () => {
  const box = createSandbox({ git: true, files: { 'a.txt': 'a\n' } });
  const ran = join(box.home, 'ran');
  const pager = (path) => box.write(path, `#!/bin/sh\necho "$0" >> ${ran}\ncat\n`, 0o755);
  const [own, cached, inWorkspace] = [pager('../home/bin/mine'), pager('../home/.cache/bin/less'), pager('tools/page')];
  await box.run(['ln', '-s', inWorkspace, join(box.home, 'bin/linked')]);
  await box.guarded('echo b > a.txt', { mode: 'agent' });
  const PATH = `${join(cached, '..')}:${join(own, '..')}:${box.env.PATH}`;
  for (const PAGER of ['less', 'linked', inWorkspace, `sh ${inWorkspace}`, 'mine']) {
    const terminal = planguardInTerminal(box, ['diff'], { env: { PATH, PAGER, LESS: 'FX' } });
    await terminal.done;
  }
  expect(readFileSync(ran, 'utf8')).toBe(`${own}\n`);
});
