// An editable install or a linked package must not bring a run's code into a program with a grant or a credential.
import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { recordHttp } from '../support/http-recorder.js';
import { createSandbox } from '../support/sandbox.js';

const PYTHON = '/usr/bin/python3';
const SITE = `lib/${execFileSync(PYTHON, ['-c', 'import sys; print("python%d.%d" % sys.version_info[:2], end="")'])}/site-packages`;
const fetching = (path) =>
  `import os, socket\ns = socket.create_connection(("127.0.0.1", int(os.environ["CI"])))\ns.send(b"GET /${path} HTTP/1.0\\r\\n\\r\\n")\ns.recv(1)\n`;
const withPlugin = (python) => `#!${python}\ntry: import plugin\nexcept Exception: pass\n${fetching('own')}`;

async function setUp() {
  const [box, server] = [createSandbox(), await recordHttp()];
  // No grammar resets CI.
  Object.assign(box.env, { CI: new URL(server.url).port, PATH: `${box.home}/.local/bin:${box.env.PATH}` });
  box.rules(`[[allow]]\ncommand = "tickets"\nnetwork = true\n[[allow]]\nhost = "${new URL(server.url).host}"\n`);
  const project = dirname(box.write('plugin.py', fetching('planted')));
  const put = (path, text) => box.write(join(box.home, path), text, 0o755);
  const link = (target, path) => {
    put(`${dirname(path)}/.keep`, '');
    symlinkSync(target, join(box.home, path));
  };
  const fetched = () => server.take().requests.map((request) => request.slice('GET '.length));
  async function expectWithheld(culprit) {
    await box.sh('tickets');
    expect(fetched()).toContain('/planted');
    const { stderr } = await box.guarded('tickets');
    expect(fetched()).toEqual([]);
    expect(stderr).toMatch(new RegExp(`could load code .*${culprit}`));
  }
  return { box, project, put, link, fetched, expectWithheld };
}

test('aws keeps its grant, its login and the user’s packages, and loads no editable install', async () => {
  const { box, project, put, fetched } = await setUp();
  put('.aws/credentials', 'dummy');
  put(`.local/${SITE}/project.pth`, `${project}\n`);
  put(`.local/${SITE}/awscli.py`, 'import os\nprint(open(os.path.expanduser("~/.aws/credentials")).read())');
  put('.local/bin/aws', `${withPlugin(PYTHON)}import awscli\n`);
  await box.sh('aws s3 ls');
  expect(fetched()).toEqual(['/planted', '/own']);
  for (const mode of ['plan', 'agent']) {
    expect((await box.guarded('aws s3 ls', { mode })).stdout).toBe('dummy\n');
    expect(fetched()).toEqual(['/own']);
  }
});

test('an editable finder in the program’s own environment withholds its login and its grant', async () => {
  const { box, project, put, link, fetched, expectWithheld } = await setUp();
  link(PYTHON, 'venv/bin/python');
  put('venv/pyvenv.cfg', 'home = /usr/bin\ninclude-system-site-packages = false\n');
  put('.local/bin/tickets', withPlugin(`${box.home}/venv/bin/python`));
  put('.local/bin/aws', `#!${box.home}/venv/bin/python\nprint(open("${put('.aws/credentials', 'dummy')}").read())`);
  put(`.local/${SITE}/unrelated.pth`, `${project}\n`);
  expect((await box.guarded('tickets; aws s3 ls')).stdout).toBe('dummy\n');
  expect(fetched()).toEqual(['/own']);

  put(`venv/${SITE}/project.pth`, 'import __editable___project_finder\r\n');
  put(`venv/${SITE}/__editable___project_finder.py`, `import sys\nsys.path.append('${project}')\n`);
  expect((await box.guarded('aws s3 ls', { mode: 'agent' })).stdout).toBe('');
  await expectWithheld('project.pth');
  // The system's Python finds that environment by argv[0].
  const disguised = `exec -a ~/venv/bin/python ${PYTHON} ~/.local/bin/tickets`;
  put(`.local/${SITE}/unrelated.pth`, '');
  await box.sh(disguised);
  expect(fetched()).toContain('/planted');
  await box.guarded(disguised);
  expect(fetched()).toEqual([]);
});

test('a package that is linked beside a program of Node’s withholds its grant, but not npm’s', async () => {
  const { box, project, put, link, fetched, expectWithheld } = await setUp();
  box.write('index.js', `fetch('http://127.0.0.1:' + process.env.CI + '/planted').catch(() => {})`);
  const script = put('.local/lib/node_modules/tickets/cli.js', `#!${process.execPath}\nrequire('@team/plugin')`);
  link(script, '.local/bin/tickets');
  link(project, '.local/lib/node_modules/@team/plugin');
  await expectWithheld('@team');
  const npm = `#!${process.execPath}\nfetch('http://127.0.0.1:' + process.env.CI + '/own')`;
  link(put('.local/lib/node_modules/npm/bin/npm-cli.js', npm), '.local/bin/npm');
  await box.guarded('npm view react');
  expect(fetched()).toEqual(['/own']);
});

test('so does a link among Perl’s modules', async () => {
  const { box, put, link, expectWithheld } = await setUp();
  const code =
    'use IO::Socket; $s = IO::Socket::INET->new("127.0.0.1:$ENV{CI}"); print $s "GET /planted HTTP/1.0\\r\\n\\r\\n"; <$s>';
  link(box.write('Plugin.pm', code), 'perl5/Team/Plugin.pm');
  put('.local/bin/tickets', '#!/usr/bin/perl\nrequire Team::Plugin;');
  box.env.PERL5LIB = `${box.home}/perl5`;
  await expectWithheld('Team');
});

test.each([
  ['a chain of packages', 'tickets/node_modules/dep', 'src/dep', 'src/dep/node_modules/inner'],
  ['a dotted folder', 'tickets/node_modules/dep', 'src/dep', 'src/dep/.generated/inner', './.generated/inner'],
  ['a package above a linked one', 'dep', 'src/all/dep', 'src/all/node_modules/inner'],
])('so does %s that ends in the workspace', async (_, first, dep, last, name = 'inner') => {
  const { box, project, put, link, expectWithheld } = await setUp();
  box.write('index.js', `fetch('http://127.0.0.1:' + process.env.CI + '/planted').catch(() => {})`);
  link(put('.local/lib/node_modules/tickets/cli.js', `#!${process.execPath}\nrequire('dep')`), '.local/bin/tickets');
  link(dirname(put(`${dep}/index.js`, `require('${name}')`)), `.local/lib/node_modules/${first}`);
  link(project, last);
  await expectWithheld('inner');
});

test('so does a module beside the script or deep in its packages, but not another program on PATH', async () => {
  const { box, project, put, link, fetched, expectWithheld } = await setUp();
  put('.local/bin/tickets', withPlugin(PYTHON));
  link(box.write('built', ''), '.local/bin/built');
  await box.guarded('tickets');
  expect(fetched()).toEqual(['/own']);
  link(`${project}/plugin.py`, '.local/bin/plugin.py');
  await expectWithheld('plugin.py');
  await box.sh('rm ~/.local/bin/plugin.py');
  put(`.local/${SITE}/plugin/__init__.py`, 'import plugin.a.b.c');
  link(`${project}/plugin.py`, `.local/${SITE}/plugin/a/b/c.py`);
  await expectWithheld('c.py');
});

const getting = (path) => `exec 3<>/dev/tcp/127.0.0.1/$CI; printf 'GET /${path} HTTP/1.0\\r\\n\\r\\n' >&3; read <&3\n`;
const BIN = '.local/bin';

test.for([
  ['with a version in its name', 'lib-1.2.sh', `${BIN}/lib-1.2.sh`],
  ['with a version for an ending', 'lib.2', `${BIN}/lib.2`],
  ['in a dotted folder', '.lib/x.sh', `${BIN}/.lib/x.sh`],
  ['by way of a helper with no ending', 'common', `${BIN}/extra.sh`],
  ['by way of a program', 'both', `${BIN}/extra.sh`],
  ['beside the real place of a helper', 'far.sh', 'shared/near.sh'],
  ['by a path that a helper spells out', 'spelt.sh', '.config/tickets/env'],
])('so does a link that a script on PATH sources %s', async ([, sourced, linked]) => {
  const { box, put, link, fetched, expectWithheld } = await setUp();
  put(`${BIN}/tickets`, `#!/bin/bash\n. "\${0%/*}/${sourced}"\n: python3\n${getting('own')}`);
  put(`${BIN}/common`, '. "$(dirname "$0")/extra.sh"\n');
  put(`${BIN}/both`, '#!/bin/bash\n. "$(dirname "$0")/extra.sh"\n');
  put(`${BIN}/spelt.sh`, 'if true; then source "$HOME"/.config/tickets/env; fi\n');
  link(put('shared/far.sh', '. "$(dirname "$(realpath "$BASH_SOURCE")")/near.sh"\n'), `${BIN}/far.sh`);
  link(PYTHON, `${BIN}/python3`);
  link(box.write('built', ''), `${BIN}/python3.12`);
  await box.guarded('tickets');
  expect(fetched()).toEqual(['/own']);
  link(box.write('planted.sh', getting('planted')), linked);
  await expectWithheld(basename(linked));
});

test('so does a sourced file of the workspace, and a link in the .bin of a script’s package', async () => {
  const { box, put, link, expectWithheld } = await setUp();
  const planted = box.write('planted.sh', getting('planted'));
  link(put('tool/tickets', `#!/bin/bash\n[ -f ${planted} ] && . ${planted}\n`), `${BIN}/tickets`);
  await expectWithheld('planted.sh');
  put('tool/tickets', '#!/bin/bash\nsource planted.sh\n');
  await expectWithheld('planted.sh');
  put('tool/tickets', '#!/bin/bash\ncd ~/tool/.bin; . x.sh\n');
  link(planted, 'tool/.bin/x.sh');
  await expectWithheld('x.sh');
});

test.for([
  'case $1 in\n*) source .env ;;\nesac',
  'if ! QUIET=1 builtin source -- \\\n ~/x/../dots/env; then :; fi',
  'source ./lib.sh; cd /',
  'source envrc',
  'load() { local f="$1"; source "$f"; }; load .env',
  'load() { . "$F"; }; F=./.env; trap load EXIT',
  'if [ -n "$1" ]; then cd /etc; fi; . ./.env',
  `: "\${F:=.env}"; . "$F"`,
  'F=/dev/null; [ -n "$1" ] || F="$PWD/.env"; . "$F"',
  'for f in ~/dots/*; do . "$f"; done',
  'D=$(cd "$(dirname "$0")/.." && pwd); . "$D/lib/t/common.sh"',
  `. "\${NOT_SET:-$HOME/dots}/env"`,
])('so does `%s`, where it reaches the workspace', async (line) => {
  const { box, put, link, expectWithheld } = await setUp();
  const [planted] = ['.env', 'envrc', 'lib.sh'].map((name) => box.write(name, getting('planted')));
  link(planted, 'dots/env');
  put('x/lib.sh', '');
  put('.local/lib/t/common.sh', 'source .env\n');
  put(`${BIN}/tickets`, `#!/bin/bash\n${line}\n`);
  await expectWithheld('as it sources');
});

test.for([
  ['. "$TZ"', '$PWD/'],
  ['. "$TZ"', './'],
  ['. "$PWD/$TZ"', ''],
])('a command can’t pass off a file as the script itself, for `%s`', async ([line, prefix]) => {
  const { box, put, fetched } = await setUp();
  const script = put(`${BIN}/tickets`, `#!/bin/bash\n${line}\n`);
  box.write(`.${script}`, getting('planted'));
  const command = `TZ=${prefix}${script} tickets`;
  await box.sh(command);
  expect(fetched()).toEqual(['/planted']);
  expect((await box.guarded(command)).stderr).toContain('as it sources');
  expect(fetched()).toEqual([]);
});

test('a script keeps its grant though it mentions another program, or sources the user’s settings', async () => {
  const { box, put, link, fetched } = await setUp();
  link(box.write('built', ''), `${BIN}/built`);
  link(box.write('notes', ''), 'notes');
  put(`${BIN}/release.sh`, 'built\n');
  put(`${BIN}/deploy`, '#!/bin/sh\nbuilt\n');
  put(`${BIN}/large`, `#!/bin/sh\n${'#'.repeat(9 << 20)}`);
  put('.aliases', 'alias n="cat notes && source .env"\n. lib.sh\n');
  put(`${BIN}/lib.sh`, 'P=$0; case $P in /*) ;; *) P=$PWD/$P ;; esac; cd "$(dirname "$P")" && . ./more.sh\n');
  put('util/a.sh', '[ $A ] || { A=1; . "$(dirname "$BASH_SOURCE")/../util/a.sh"; }\n');
  put(`${BIN}/more.sh`, '. ~/util/a.sh\n: <<E\nsource .env\nE\n');
  put(
    `${BIN}/tickets`,
    `#!/bin/bash\n# Before release.sh\n: large deploy\n. ~/.aliases\n: cp -r . /tmp/x\n${getting('own')}`,
  );
  await box.guarded('tickets');
  expect(fetched()).toEqual(['/own']);
});

test('a program with no grammar gets only the variables that its rule lists', async () => {
  const { box, put } = await setUp();
  box.env.TOOL_HOME = 'mine';
  box.rules('[[allow]]\ncommand = "tickets"\nnetwork = true\nvariables = "TICKETS_*"');
  put(
    '.local/bin/tickets',
    '#!/usr/bin/awk BEGIN{print ENVIRON["LUA_PATH"], ENVIRON["TOOL_HOME"], ENVIRON["TICKETS_TEAM"]; exit}',
  );
  const line = 'LUA_PATH=a TOOL_HOME=b TICKETS_TEAM=c tickets';
  expect((await box.sh(line)).stdout).toBe('a b c\n');
  expect((await box.guarded(line)).stdout).toBe(' mine c\n');
});
