// The browser, the clipboard and notifications, with stand-in programs and sockets.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createSandbox, until } from '../support/sandbox.js';
import { installAgent, installProgram } from './support.js';

const PAGE = 'https://login.example.invalid/start?a=1&b=2';
const OPENER = '#!/bin/sh\necho "$1" >> "$HOME/opened"\n';

async function serve(box, name) {
  const path = join(box.folder, name);
  const server = createServer((socket) => socket.end(name)).listen(path);
  onTestFinished(() => server.close());
  await once(server, 'listening');
  box.own(path);
  box.env.XDG_RUNTIME_DIR = box.folder;
}

const client = (name) =>
  `require('net').connect(process.env.XDG_RUNTIME_DIR + '/${name}').on('error', () => console.log('refused')).on('data', (data) => console.log(String(data)))`;

describe.each(['ask', 'plan', 'agent'])('in %s mode', (mode) => {
  test('a login page opens outside the guard, and the opener seems to succeed', async () => {
    const box = createSandbox();
    installProgram(box, 'xdg-open', OPENER);
    installAgent(
      box,
      'bot',
      `console.log(spawnSync('xdg-open', ['${PAGE}']).status); while (!fs.existsSync(home + '/opened')) await new Promise((go) => setTimeout(go, 20));`,
    );
    expect((await box.planguard(['--mode', mode, '--', 'bot'])).stdout).toBe('0\n');
    await until(() => box.read('../home/opened') === `${PAGE}\n`);
    expect(await box.log('--blocked')).toEqual([]);
  });

  test('the clipboard and notifications work for the programs made for them, and for nothing else', async () => {
    const box = createSandbox();
    await serve(box, 'wayland-0');
    await serve(box, 'bus');
    installAgent(box, 'wl-paste', client('wayland-0'));
    installAgent(box, 'notify-send', client('bus'));
    const byCommand = `run('node', '-e', ${JSON.stringify(client('wayland-0'))}).split('\\n')[0]`;
    installAgent(
      box,
      'bot',
      `console.log(run('wl-paste') + run('notify-send', 'done') + ${byCommand}); ${client('bus')}`,
    );
    expect((await box.planguard(['--mode', mode, '--', 'bot'])).stdout).toBe('wayland-0\nbus\nrefused\nrefused\n');
    expect((await box.run(['bot'])).stdout).toBe('wayland-0\nbus\nwayland-0\nbus\n');
  });
});

test('no page opens for a command in plan mode, for another kind of address, or with an opener that the run could write', async () => {
  const box = createSandbox();
  installProgram(box, 'xdg-open', OPENER);
  box.write('tools/xdg-open', '#!/bin/sh\necho planted >> "$HOME/opened"\n', 0o755);
  box.env.PATH = `${box.path('tools')}:${box.env.PATH}`;
  installAgent(
    box,
    'bot',
    `console.log(run('sh', '-c', 'xdg-open https://command.example.invalid'), run('xdg-open', 'file://' + home), run('xdg-open', '${PAGE}'));
     while (!fs.existsSync(home + '/opened')) await new Promise((go) => setTimeout(go, 20));`,
  );
  expect((await box.planguard(['--', 'bot'])).stdout).toMatch(
    /refused to connect to command.example.invalid:443.*EPERM/s,
  );
  await until(() => box.read('../home/opened'));
  expect(box.read('../home/opened')).toBe(`${PAGE}\n`);
});

test("the user's editor opens the agent's draft, and is no way for a command to run", async () => {
  const box = createSandbox();
  installProgram(box, 'my-editor', '#!/bin/sh\necho edited > "$2"; echo x 2>/dev/null > ~/.editor-history\n');
  const draft = `const draft = process.env.TMPDIR + '/draft.md';`;
  installAgent(
    box,
    'bot',
    `${draft} run('my-editor', '-w', draft); console.log(run('cat', draft) + run('sh', '-c', 'my-editor -w ' + draft));`,
  );
  const { stdout } = await box.planguard(['--', 'bot'], { env: { EDITOR: 'my-editor -w' } });
  expect(stdout).toMatch(/^edited\nplanguard: refused to run my-editor/);
  expect(box.exists('../home/.editor-history')).toBe(false);
});
