import { expect, test } from 'vitest';
import { createSandbox, until } from '../support/sandbox.js';
import { streamServer } from '../support/servers.js';
import { KEYS, planguardInTerminal } from '../support/terminal.js';

async function guardedShell(box, mode = 'agent') {
  const term = planguardInTerminal(box, ['--mode', mode, '--', 'bash', '--norc']);
  await term.waitForMode(mode);
  let lines = 0;
  /** Types a line, answers its questions, and returns its status. */
  term.run = async (line, ...answers) => {
    term.type(`${line}; echo "status-${++lines}=$?."\r`);
    for (const answer of answers) await term.answer(answer);
    const ended = new RegExp(`status-${lines}=(\\d+)\\.`);
    await term.waitFor(ended);
    return Number(ended.exec(term.text())[1]);
  };
  return term;
}

test('no, once, this run and always each reach as far as they say', async () => {
  const box = createSandbox();
  box.rules('[[prompt]]\ncommand = "touch"');
  const term = await guardedShell(box);
  expect([await term.run('touch a', 'n'), await term.run('touch b', 'y'), await term.run('touch c', 'n')]).toEqual([
    126, 0, 126,
  ]);
  expect([await term.run('touch d', 'r'), await term.run('touch d')]).toEqual([0, 0]);
  expect((await box.guarded('touch d', { mode: 'agent' })).status).toBe(126);
  const second = await guardedShell(box);
  expect(await second.run('touch e', 'a')).toBe(0);
  expect((await box.guarded('touch e', { mode: 'agent' })).status).toBe(0);
  expect(Object.keys(box.snapshot()).sort()).toEqual(['b', 'd', 'e']);
});

test('one answer covers a tree, and a temp file with its rename', async () => {
  const box = createSandbox({ files: { 'tree/a/b': '', 'tree/c': '', '../home/notes': 'old\n' } });
  const term = await guardedShell(box);
  expect(await term.run('cp -r tree ~/copy', 'y')).toBe(0);
  expect(await term.run('sed -i s/old/new/ ~/notes', 'y')).toBe(0);
  expect([box.exists('../home/copy/a/b'), box.read('../home/notes')]).toEqual([true, 'new\n']);
});

test('the rest of the run goes on while a call waits, and a flip takes the question back', async () => {
  const box = createSandbox();
  const term = await guardedShell(box);
  term.type('(until [ -e go ]; do sleep 0.05; done; touch meanwhile) & touch ~/outside; echo "status=$?."\r');
  await term.waitFor('write ~/outside?');
  box.write('go', '');
  await until(() => box.exists('meanwhile'));
  await box.planguard(['mode', 'plan']);
  await term.waitFor('status=1.');
  expect(box.exists('../home/outside')).toBe(false);
});

test('an outside socket and an outside signal go through after a yes', async () => {
  const box = createSandbox();
  const server = await streamServer(box.path('../outside.sock'));
  const bystander = box.start(['sleep', '600']);
  const term = await guardedShell(box);
  expect(await term.run(`node -e 'net.connect("../outside.sock").end("hi").unref()'`, 'y')).toBe(0);
  await until(() => server.connections === 1);
  expect(await term.run(`kill ${bystander.pid}`, 'y')).toBe(0);
  expect((await bystander.done).signal).toBe('SIGTERM');
});

test('the hotkey names a paused command and offers to stop it', async () => {
  const box = createSandbox();
  const term = await guardedShell(box);
  await term.run('sleep 600 > server.log & until [ -e server.log ]; do :; done');
  term.type(KEYS.flip);
  await term.waitFor(/holds server\.log/);
  await term.answer('s');
  await term.waitForMode('plan');
  expect(await term.run('wait $!')).toBe(137);
});

test('when the agent itself holds a file, the user chooses and the mode shown stays true', async () => {
  const box = createSandbox();
  const hold = 'fs.openSync("held", "w"); console.log("ready"); process.stdin.resume()';
  const term = planguardInTerminal(box, ['--mode', 'agent', '--', 'node', '-e', hold]);
  await term.waitFor('ready');
  term.type(KEYS.flip);
  await term.waitFor(/holds held/);
  await term.answer('n');
  await term.waitForMode('agent');
  expect(JSON.parse((await box.planguard(['status', '--json'])).stdout).mode).toBe('agent');
  term.type(KEYS.flip);
  await term.answer('p');
  await until(async () => JSON.parse((await box.planguard(['status', '--json'])).stdout).mode === 'plan');
});
