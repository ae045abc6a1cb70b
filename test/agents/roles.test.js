// Who keeps the network, and who may write the agent's state.
import { basename, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createSandbox, hasProgram, users } from '../support/sandbox.js';
import { installAgent, installProgram, nodeSource, startServer, writeProfile } from './support.js';

const FETCH = `fetch(process.env.MODEL_URL).then((reply) => reply.text(), () => 'unreachable').then(console.log)`;
const AGENT = `
  console.log('agent', await reach(process.env.MODEL_URL));
  console.log('command', run('node', '-e', ${JSON.stringify(FETCH)}).split('\\n')[0]);
  console.log(run('sh', '-c', 'git tag wip'));`;

async function setUp(options) {
  const box = createSandbox({ git: true, ...options });
  box.env.MODEL_URL = await startServer();
  return box;
}

async function expectAgent(box, argv) {
  const { stdout, stderr } = await box.planguard(['--', ...argv]);
  expect(stdout, stderr).toMatch(/agent reached\ncommand unreachable\nplanguard: refused to run git tag/);
  expect((await box.sh('git tag')).stdout).toBe('');
}

describe.each(users)('the agent keeps the network and its commands are judged (%o)', (user) => {
  test('started by name; unguarded, its commands get through', async () => {
    const box = await setUp(user);
    installAgent(box, 'helper-bot', AGENT);
    await expectAgent(box, ['helper-bot']);
    expect((await box.run(['helper-bot'])).stdout).toContain('command reached');
    expect((await box.sh('git tag')).stdout).toBe('wip\n');
  });
});

describe('launch chains', () => {
  const WRAPPERS = {
    'a wrapper that execs': 'exec "$(dirname "$0")/real-bot" "$@"',
    'a wrapper that forks an interpreter': 'node "$(dirname "$0")/real-bot" "$@"\nexit $?',
    'a wrapper that forks through env': 'env A=1 node "$(dirname "$0")/real-bot"\nexit $?',
    'a wrapper that forks a known agent': 'aider "$@"\nexit $?',
    "a version manager's shim": 'exec manager exec real-bot "$@"',
  };
  test.each(Object.keys(WRAPPERS))('%s', async (kind) => {
    const box = await setUp();
    for (const name of ['real-bot', 'aider']) installAgent(box, name, AGENT);
    installProgram(
      box,
      'manager',
      '#!/usr/bin/env bash\nshift\nprogram=$(command -v "$1")\nshift\nexec "$program" "$@"\n',
    );
    installProgram(box, 'start-bot', `#!/bin/sh\n${WRAPPERS[kind]}\n`);
    await expectAgent(box, ['start-bot']);
  });

  test('env, nice and timeout', async () => {
    const box = await setUp();
    installAgent(box, 'bot', AGENT);
    await expectAgent(box, ['env', '-u', 'X', 'A=1', 'nice', '-n', '1', 'timeout', '100', 'bot']);
  });

  test.skipIf(!hasProgram('npx', 'npm'))('npx, of a package whose program has another name', async () => {
    const box = await setUp();
    box.write('../package/package.json', '{"name":"@acme/bot-code","version":"1.0.0","bin":{"acme":"cli.js"}}');
    box.write('../package/cli.js', nodeSource(AGENT), 0o755);
    await box.sh('cd ../package && npm pack --offline');
    const archive = join(box.folder, 'package/acme-bot-code-1.0.0.tgz');
    await expectAgent(box, ['npx', '--offline', '--yes', `file:${archive}`]);
  });

  test.skipIf(!hasProgram('python3'))('a Python entry point', async () => {
    const box = await setUp();
    const get = "import os, urllib.request as u; print(u.urlopen(os.environ['MODEL_URL']).read().decode())";
    const lines = [
      '#!/usr/bin/python3',
      'import subprocess, sys',
      `print('agent', end=' '); ${get}`,
      `child = subprocess.run([sys.executable, '-c', "${get}"], capture_output=True)`,
      "print('command', 'unreachable' if child.returncode else 'reached', flush=True)",
      "subprocess.run('git tag wip', shell=True, stderr=sys.stdout)",
    ];
    installProgram(box, 'pybot', lines.join('\n'));
    await expectAgent(box, ['pybot']);
  });

  test('an agent that starts itself again stays the agent; another script does not', async () => {
    const box = await setUp();
    const other = installAgent(box, 'other', `console.log('other', await reach(process.env.MODEL_URL))`);
    const again = `process.stdout.write(run(process.execPath, '--no-warnings', process.argv[1], 'again') + run('node', '${other}'))`;
    installAgent(box, 'bot', `process.title = 'bot'; if (process.argv[2]) { ${AGENT} } else ${again}`);
    await expectAgent(box, ['bot']);
    expect((await box.planguard(['--', 'bot'])).stdout).toContain('other unreachable');
  });
});

describe('what is no agent', () => {
  test.each([[['bash', '-c']], [['env', 'A=1', 'sh', '-c']]])('the wrapped shell %j', async (shell) => {
    const box = await setUp();
    installAgent(box, 'claude', AGENT);
    expect((await box.planguard(['--', ...shell, 'claude'])).stderr).toContain('refused to run claude');
    expect((await box.planguard(['--', ...shell, `exec node -e "${FETCH}"`])).stdout).toBe('unreachable\n');
  });

  test.each([
    ['git tag wip', /refused to run git tag/],
    ['env A=1 git tag wip', /refused to run git tag/],
    ['sh -c "exec git tag wip"', /refused to run git tag/],
    ['(exec git tag wip)', /refused to run git tag/],
    [`node -e "${FETCH}"`, /unreachable/],
    [`echo "${FETCH}" > $TMPDIR/x.js; node $TMPDIR/x.js`, /unreachable/],
    ['deploy', /refused to run deploy/],
  ])("a shell-script agent's `%s`", async (line, outcome) => {
    const box = await setUp();
    installAgent(box, 'deploy', FETCH);
    installProgram(box, 'bot', `#!/bin/bash\n${line} 2>&1\nexit 0\n`);
    expect((await box.planguard(['--', 'bot'])).stdout).toMatch(outcome);
  });
});

describe('helpers', () => {
  const PROFILE = `state = ["~/.bot/"]\nhelpers = ["git", "tidy"]\nhelper_scripts = ['^echo snapshot']`;

  test('what the agent starts by name may write its state; the same through a shell may not', async () => {
    const box = await setUp();
    writeProfile(box, 'bot', PROFILE);
    box.mkdir('../home/.bot');
    installAgent(
      box,
      'bot',
      `run('git', 'init', '-q', '--bare', home + '/.bot/own');
       run('sh', '-c', 'echo snapshot > ~/.bot/snapshot; echo x > ~/.history; echo x > in-workspace');
       run('sh', '-c', 'git init -q --bare ~/.bot/other; echo x > ~/.bot/planted');`,
    );
    await box.planguard(['--', 'bot']);
    expect(['own/HEAD', 'snapshot', 'other', 'planted'].map((name) => box.exists(`../home/.bot/${name}`))).toEqual([
      true,
      true,
      false,
      false,
    ]);
    expect([box.exists('../home/.history'), box.exists('in-workspace')]).toEqual([false, false]);
    const announced = (await box.log('--blocked')).map(({ path }) => basename(path));
    expect(new Set(announced)).toEqual(new Set(['git', 'planted']));
  });

  test('a helper that has run is still none through a link in the workspace', async () => {
    const box = await setUp();
    writeProfile(box, 'bot', PROFILE);
    box.mkdir('../home/.bot');
    const tidy = installProgram(box, 'tidy', '#!/bin/sh\necho x > ~/.bot/$1\n');
    await box.run(['ln', '-s', tidy, 'tidy']);
    installAgent(box, 'bot', `run('tidy', 'first'); run('./tidy', 'linked'); run('tidy', 'again');`);
    await box.planguard(['--mode', 'agent', '--', 'bot']);
    expect(['first', 'linked', 'again'].map((name) => box.exists(`../home/.bot/${name}`))).toEqual([true, false, true]);
  });

  test("neither a program in the workspace nor one that git's config names is a helper", async () => {
    const box = await setUp();
    writeProfile(box, 'bot', PROFILE);
    box.mkdir('../home/.bot');
    const tidy = box.write('tidy', '#!/bin/sh\necho x > ~/.bot/by-$1\n', 0o755);
    installAgent(box, 'bot', `run('${tidy}', 'name'); run('git', '-c', 'alias.x=!${tidy} alias', 'x');`);
    const written = () => ['name', 'alias'].map((how) => box.exists(`../home/.bot/by-${how}`));
    await box.planguard(['--mode', 'agent', '--', 'bot']);
    expect(written()).toEqual([false, false]);
    await box.run(['bot']);
    expect(written()).toEqual([true, true]);
  });
});

test("a wrapper's agent gets its profile's state when it starts", async () => {
  const box = await setUp();
  installAgent(
    box,
    'claude',
    `console.log(attempt(() => fs.mkdirSync(home + '/.claude/projects', { recursive: true })))`,
  );
  installProgram(box, 'cc', '#!/bin/sh\nexec claude "$@"\n');
  expect((await box.planguard(['--', 'cc'])).stdout).toBe('ok\n');
});
