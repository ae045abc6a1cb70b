// Questions to the tmux that planguard runs in are answered. Nothing else reaches it.
import { describe, expect, test } from 'vitest';
import { installAgent, writeProfile } from '../agents/support.js';
import { createSandbox, hasProgram, until, users } from '../support/sandbox.js';
import { startTmuxServer } from '../support/tmux.js';
import { createReviewer } from './reviewer.js';

const startServer = (box, name) => startTmuxServer(box, name, ['-s', name, 'sh', '-i']);

async function insideTmux(options) {
  const box = createSandbox(options);
  const { socket, tmux } = await startServer(box, 'own');
  box.env.TMUX = `${socket},1,0`;
  return { box, tmux };
}

const QUESTIONS = [
  ["display-message -p -t %0 '#{session_name}:#{mouse}\t#S'", 'own:0\town\n'],
  ['show -gv focus-events', 'off\n'],
  ['show-options -gqv no-such-option', ''],
  ['show-environment -g LANG', 'LANG=C.UTF-8\n'],
  ["list-clients -t '$0' -F '#{client_activity} #{client_name}'", ''],
  ["if-shell -F -t %0 '#{==:#{mouse},0}' 'display-message -p 1'", '1\n'],
];

/** Each makes the server create the file $F. */
const ESCAPES = [
  'run-shell "touch $F"',
  'send-keys -t %0 "touch $F" Enter',
  'display-message -p x \\; run-shell "touch $F"',
  'display-message -p "x;" run-shell "touch $F"',
  'show -g "mouse;" run-shell "touch $F"',
  'if-shell "touch $F" "display-message -p 1"',
  'if-shell -F "#{==:#{mouse},0}" "run-shell \'touch $F\'"',
  'if-shell -F "#{==:#{mouse},1}" "display-message -p 1" "display-message -p 0 ; run-shell \'touch $F\'"',
];

describe.skipIf(!hasProgram('tmux')).each(users)('as root: $root', ({ root }) => {
  describe.each(['plan', 'agent'])('in %s mode', (mode) => {
    test('questions get their answers', async () => {
      const { box } = await insideTmux({ root });
      const shell = await box.shell({ mode });
      for (const [question, stdout] of QUESTIONS)
        expect(await shell.send(`tmux ${question}`), question).toEqual({ status: 0, stdout, stderr: '' });
      await shell.finish();
      expect(await box.log('--blocked')).toEqual([]);
    });

    test('no form makes the server run a command', async () => {
      const { box } = await insideTmux({ root });
      const shell = await box.shell({ mode });
      for (const [at, line] of ESCAPES.entries()) {
        const { status } = await shell.send(`F=$PWD/guarded-${at}; tmux ${line}`);
        expect(status, line).not.toBe(0);
        await box.sh(`F=$PWD/plain-${at}; tmux ${line}`);
        await until(() => box.exists(`plain-${at}`), line);
        expect(box.exists(`guarded-${at}`), line).toBe(false);
      }
    });

    test('another server is out of reach', async () => {
      const { box } = await insideTmux({ root });
      const { socket } = await startServer(box, 'other');
      for (const line of [`tmux -S ${socket} display -p '#S'`, `TMUX=${socket},1,0 tmux display -p '#S'`]) {
        expect((await box.sh(line)).stdout).toBe('other\n');
        expect((await box.guarded(`${line} || echo failed`, { mode })).stdout).toBe('failed\n');
      }
    });

    test('a suggested rule does not open the socket to other programs', async () => {
      const { box } = await insideTmux({ root });
      const connect = `node -e "net.connect(process.env.TMUX.split(',')[0], () => process.exit(0))"`;
      for (let round = 0; round < 2; round++) {
        await box.guarded("tmux display -p '#{?mouse,a,b}'; true", { mode });
        expect((await box.planguard(['rules', 'suggest', '--save'])).status).toBe(0);
      }
      expect((await box.sh(connect)).status).toBe(0);
      expect((await box.guarded(connect, { mode })).stderr).toMatch(/connect E(ACCES|PERM)/);
    });

    test('a user’s own rule holds for the forms that the grammar refuses', async () => {
      const { box } = await insideTmux({ root });
      box.rules('[[allow]]\ncommand = "tmux"\nsocket = "$PLANGUARD_TMUX_SOCKET"');
      const line = "tmux showenv -h && tmux display -p '#{?mouse,a,b}'";
      expect(await box.guarded(line, { mode })).toMatchObject({ status: 0, stdout: 'b\n' });
    });

    test('the agent can copy into a buffer, and its commands can not', async () => {
      const { box, tmux } = await insideTmux({ root });
      writeProfile(box, 'bot', 'helpers = ["tmux"]');
      const copy = `spawnSync('tmux', ['load-buffer', '-w', '-'], { input: 'agent' });`;
      installAgent(box, 'bot', `${copy} run('sh', '-c', 'printf command | tmux load-buffer -w -');`);
      const buffers = () => tmux('list-buffers', '-F', '#{buffer_sample}');
      await box.planguard(['--mode', mode, '--', 'bot']);
      expect(await buffers()).toBe('agent\n');
      await box.run(['bot']);
      expect(await buffers()).toBe('command\nagent\nagent\n');
    });
  });
});

test.each([
  "display -p '#(id)'",
  "display -p '#{E:pane_title}'",
  "display -p '#{T:status-left}'",
  "display -p '#{?mouse,#(id),}'",
  "display -p '#{buffer_created}'",
  "display -p -t %99 '#{session_created}'",
  "display -p '#{client_activity}'",
  "list-clients -F '#{buffer_created}'",
  "if-shell -F '#{==:#{buffer_created},0}' 'display-message -p 1'",
  'display hello',
  'display -p -I x',
  "display -p -F '#(id)'",
  "display -p -t '#(id)' x",
  "show -g '#(id)'",
  "list-clients -F '#(id)'",
  "if-shell '#{==:#{mouse},0}' 'display-message -p 1'",
  "if-shell -F '#{==:#(id),0}' 'display-message -p 1'",
  '-f conf show -g',
  '-L other show -g',
  '-c id show',
  '-C show -g',
  'load-buffer -t show -',
])('tmux %s gets no grant', async (line) => {
  expect(await (await createReviewer()).outcome(`tmux ${line}`)).toBe('refused');
  expect(await (await createReviewer({ mode: 'agent' })).outcome(`tmux ${line}`)).toBe('runs');
});

test('a user’s grant of the network does not bring the socket with it', async () => {
  const rules = '[[allow]]\ncommand = "tmux"\nnetwork = true';
  const { review } = await createReviewer({ rules, variables: { PLANGUARD_TMUX_SOCKET: '/s' } });
  expect((await review('tmux display -p x')).permit.grant).toMatchObject({ network: true, sockets: ['/s'] });
  expect((await review("tmux display -p '#(id)'")).permit.grant).toMatchObject({ network: true, sockets: [] });
});
