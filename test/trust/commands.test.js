// A model's command is a command, whatever its argv names.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { installAgent, installProgram, nodeSource, startServer, writeProfile } from '../agents/support.js';
import { createSandbox, until, users } from '../support/sandbox.js';

const VISIT = `fetch(process.env.MODEL_URL).then((reply) => reply.text(), () => 'unreachable').then(console.log)`;

/** An agent in an npm package, which starts what the variable LINE names with no shell between. */
async function setUp(user) {
  const box = createSandbox({ ...user, files: { 'mine.cjs': VISIT } });
  box.env.MODEL_URL = await startServer();
  const folder = join(box.folder, 'lib/node_modules/bot');
  const body = `const { LINE, ...env } = process.env;
    if (!LINE) { if (process.argv[2] === 'again') ${VISIT}; return; }
    const [extra, ...argv] = JSON.parse(LINE);
    process.stdout.write(spawnSync('node', argv, { env: { ...env, ...extra } }).stdout);`;
  const script = box.write(join(folder, 'cli.js'), nodeSource(body), 0o755);
  const runner = box.write(join(folder, 'load.js'), 'require(process.argv[2])');
  symlinkSync(script, join(installProgram(box, 'unused', ''), '../bot'));
  async function outcome(...line) {
    const env = { LINE: JSON.stringify(line) };
    expect((await box.run(['bot'], { env })).stdout, env.LINE).toBe('reached\n');
    return (await box.planguard(['--', 'bot'], { env })).stdout.trim();
  }
  return { box, script, runner, mine: box.path('mine.cjs'), outcome };
}

describe.each(users)('as root: $root', (user) => {
  test('only a plain restart keeps the agent’s role', async () => {
    const { script, runner, mine, outcome } = await setUp(user);
    expect(await outcome({}, '--max-old-space-size=512', script, 'again')).toBe('reached');
    expect(await outcome({}, '-r', mine, script)).toBe('unreachable');
    expect(await outcome({}, `--import=${mine}`, script)).toBe('unreachable');
    expect(await outcome({ NODE_OPTIONS: `-r ${mine}` }, script)).toBe('unreachable');
    expect(await outcome({}, runner, mine)).toBe('unreachable');
  });
});

test('what follows the profile’s marker is a command, though it is the agent’s own script', async () => {
  const box = createSandbox();
  box.env.MODEL_URL = await startServer();
  writeProfile(box, 'bot', 'command_marker = "--no-deprecation"');
  const again = (...options) =>
    `process.stdout.write(run('node', ${options.map((one) => `'${one}', `).join('')}process.argv[1], next))`;
  installAgent(
    box,
    'bot',
    `const next = process.argv[2] ? 'last' : 'second';
     if (!process.argv[2]) ${again('--no-deprecation')}; else if (process.argv[2] === 'second') ${again()}; else ${VISIT};`,
  );
  expect((await box.run(['bot'])).stdout).toBe('reached\n');
  expect((await box.planguard(['--', 'bot'])).stdout).toMatch(/^unreachable\n/);
});

test.each([
  ['a script of the workspace', 'node mine.cjs'],
  ['a preload before an installed script', 'node -r ./mine.cjs "$(dirname "$0")/idle"'],
  [
    'a program under an agent’s name',
    'printf "#!/usr/bin/env node\\nrequire(\'$PWD/mine.cjs\')" > $TMPDIR/aider; chmod +x $TMPDIR/aider; $TMPDIR/aider',
  ],
])('a shell-script agent makes no agent of %s', async (_, line) => {
  const box = createSandbox({ files: { 'mine.cjs': VISIT } });
  box.env.MODEL_URL = await startServer();
  installAgent(box, 'idle', '');
  installProgram(box, 'bot', `#!/bin/bash\n${line} 2>&1\nexit 0\n`);
  expect((await box.run(['bot'], { env: { TMPDIR: box.home } })).stdout).toBe('reached\n');
  expect((await box.planguard(['--', 'bot'])).stdout).toMatch(/unreachable|refused to run/);
});

test('a page that a command hands to the opener is judged as its connection', async () => {
  const box = createSandbox();
  installProgram(box, 'xdg-open', '#!/bin/sh\necho "$1" >> "$HOME/opened"\n');
  box.rules('[[deny]]\naddress = "127.0.0.1:8001"');
  const open = (port) => `run('sh', '-c', 'xdg-open http://localhost:${port}/')`;
  installAgent(
    box,
    'bot',
    `console.log(${open(8001)}); ${open(8002)}; while (!fs.existsSync(home + '/opened')) await new Promise((go) => setTimeout(go, 20));`,
  );
  expect((await box.planguard(['--mode', 'agent', '--', 'bot'])).stdout).toContain(
    'refused to connect to 127.0.0.1:8001',
  );
  expect(await until(() => box.read('../home/opened'))).toBe('http://localhost:8002/\n');
});
