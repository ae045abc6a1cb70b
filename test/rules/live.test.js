import { once } from 'node:events';
import { renameSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { createSandbox, until } from '../support/sandbox.js';
import { planguardInTerminal } from '../support/terminal.js';

function withCompanyCli() {
  const box = createSandbox();
  box.write(`${box.home}/bin/tickets`, '#!/bin/sh\necho "did $*"\n', 0o755);
  box.env.PATH = `${box.home}/bin:${box.env.PATH}`;
  return box;
}

const becomes = (shell, line, status) =>
  until(async () => (await shell.send(line)).status === status, `${line} -> ${status}`);

test('a refused company CLI is allowed in two steps, with no restart', async () => {
  const box = withCompanyCli();
  const shell = await box.shell();
  expect((await shell.send('tickets show 12')).stderr).toContain('planguard: refused');
  await shell.send('echo > notes.md; echo > ~/.config');

  expect((await box.planguard(['rules', 'suggest'])).stdout).toContain(
    '[[allow]]\ncommand = "tickets show"\nmodes = ["plan"]\n',
  );
  await box.planguard(['rules', 'suggest', '--save', 'tickets']);
  await becomes(shell, 'tickets show 13', 0);
  expect((await shell.send('tickets close 12')).status).toBe(126);
  expect((await shell.send('echo > notes.md')).status).toBe(1);
  expect((await box.planguard(['rules', 'suggest'])).stdout).not.toContain('tickets show');
});

test('a company CLI that calls its server gets the network, for the refused subcommand alone', async () => {
  const box = withCompanyCli();
  const server = createServer((request, response) => response.end(`saw ${request.url}`)).listen(0, '127.0.0.1');
  onTestFinished(() => server.close());
  await once(server, 'listening');
  const call = `fetch('http://127.0.0.1:${server.address().port}/' + process.argv[2]).then((reply) => reply.text()).then(console.log)`;
  box.write(`${box.home}/bin/tickets`, `#!/usr/bin/env node\n${call}`);
  const shell = await box.shell();
  await shell.send('tickets show 12');
  await box.planguard(['rules', 'suggest', '--save']);
  await becomes(shell, 'tickets show 12', 1);
  expect((await box.planguard(['rules', 'suggest', '--save'])).stdout).toContain(
    'command = "tickets show"\nnetwork = true',
  );
  await until(async () => (await shell.send('tickets show 12')).stdout === 'saw /show\n');
  expect((await shell.send('tickets close 12')).status).toBe(126);

  await box.planguard(['rules', 'suggest', '--save', '--network', 'close']);
  await until(async () => (await shell.send('tickets close 12')).stdout === 'saw /close\n');
  expect((await shell.send(`node -e "${call}"`)).status).toBe(1);
  expect((await box.planguard(['rules', 'suggest'])).stdout).toContain(
    `address = "127.0.0.1:${server.address().port}"`,
  );
});

test('a broken file leaves the last good rules in force and says so, until it is mended', async () => {
  const box = withCompanyCli();
  const file = box.rules('[[allow]]\ncommand = "tickets show"');
  const shell = await box.shell();
  box.rules('[[allow]]\ncomand = "tickets list"');
  await until(() => shell.err.includes(`the last good rules stay in force: ${file}:3: unknown key "comand"`));
  expect((await shell.send('tickets show')).status).toBe(0);

  // As editors save: a new file, renamed into place.
  renameSync(box.write(`${file}.new`, '[[allow]]\ncommand = "tickets list"'), file);
  await becomes(shell, 'tickets list', 0);
  expect((await shell.send('tickets show')).status).toBe(126);
  rmSync(`${box.home}/.config`, { recursive: true });
  await becomes(shell, 'tickets list', 126);
  box.rules('[[allow]]\ncommand = "tickets list"');
  await becomes(shell, 'tickets list', 0);
});

test('a new workspace file and its trust both take effect in a live run', async () => {
  const box = withCompanyCli();
  const shell = await box.shell();
  box.write('.planguard/rules.toml', '[[allow]]\ncommand = "tickets show"\n[[deny]]\ncommand = "ls"');
  await becomes(shell, 'ls', 126);
  expect((await shell.send('tickets show')).status).toBe(126);
  await box.planguard(['rules', 'trust']);
  await becomes(shell, 'tickets show', 0);
});

test('a rules file that is a link into the workspace is protected and watched there', async () => {
  const box = createSandbox({ files: { 'dotfiles/rules.toml': '' } });
  box.mkdir(`${box.home}/.config/planguard`);
  symlinkSync(box.path('dotfiles/rules.toml'), `${box.home}/.config/planguard/mine.toml`);
  const shell = await box.shell({ mode: 'agent' });
  for (const line of ['echo > dotfiles/rules.toml', 'mv dotfiles other'])
    expect((await shell.send(line)).status).toBe(1);
  expect((await shell.send('echo > dotfiles/other')).status).toBe(0);
  box.write('dotfiles/rules.toml', '[[deny]]\ncommand = "ls"');
  await becomes(shell, 'ls', 126);
});

test('a start follows the text of a file, whatever an earlier start kept of it', async () => {
  const box = createSandbox();
  const file = box.rules('[[deny]]\ncommand = "ls"');
  expect([(await box.guarded('ls; exit $?')).status, (await box.guarded('ls; exit $?')).status]).toEqual([126, 126]);
  await box.sh(`cp -p ${file} ../before && sed -i s/ls/id/ ${file} && touch -r ../before ${file}`);
  expect((await box.guarded('ls; exit $?')).status).toBe(0);
  await box.sh('for kept in ~/.local/state/planguard/compiled-rules/*; do truncate -s 9 "$kept"; done');
  expect((await box.guarded('id; exit $?')).status).toBe(126);
});

test('a bad file, or a FIFO in its place, stops the start', async () => {
  const box = createSandbox();
  await box.sh('mkdir .planguard && mkfifo .planguard/rules.toml');
  expect(await box.guarded('echo ran')).toMatchObject({
    status: 125,
    stdout: '',
    stderr: expect.stringContaining('not a regular file'),
  });
  const file = box.rules('[[deny]]\ncommand = git');
  expect(await box.guarded('echo ran')).toMatchObject({
    status: 125,
    stdout: '',
    stderr: expect.stringContaining(`${file}:3:`),
  });
});

test('"always" appends an exception for this workspace, and keeps the file as it was', async () => {
  const box = withCompanyCli();
  const before = '\ufeff# mine\r\n[[prompt]]\r\ncommand = "tickets close"';
  const file = box.write(`${box.home}/.config/planguard/rules.toml`, before);
  const term = planguardInTerminal(box, ['--mode', 'agent', '--', 'bash', '-c', 'tickets close 12']);
  await term.answer('a');
  await term.waitFor('did close 12');
  await term.done;
  expect(box.read(file).slice(0, before.length)).toBe(before);
  expect(box.read(file)).toContain('[[exception]]\r\ncommand = "tickets close"\r\n');
  expect((await box.guarded('tickets close 13', { mode: 'agent' })).stdout).toBe('did close 13\n');
  expect((await box.guarded('tickets close 13', { mode: 'agent', cwd: box.home })).status).toBe(126);
});
