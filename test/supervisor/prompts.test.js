import { expect, test } from 'vitest';
import { isRunning } from '../../src/linux/processes.ts';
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

test('a lasting yes covers the pushes to a bare repository, but not its hooks', async () => {
  const box = createSandbox({ git: true, files: { a: 'a\n' } });
  await box.sh('git clone -q --bare . ~/shop.git && git remote add origin ~/shop.git');
  const push = (text) => `echo ${text} > a && git commit -qam ${text} && git push -q origin main main:${text}`;
  const term = await guardedShell(box);
  expect(await term.run(push('first'), 'a')).toBe(0);
  expect(await term.run('touch ~/shop.git/hooks/update', 'n')).toBe(1);
  expect(await box.guarded(push('second'), { mode: 'agent' })).toMatchObject({ status: 0, stderr: '' });
  expect((await box.sh('git -C ~/shop.git log --format=%s')).stdout).toBe('second\nfirst\nstart\n');
});

test('one answer covers a tree, and a temp file with its rename', async () => {
  const box = createSandbox({ files: { 'tree/a/b': '', 'tree/c': '', '../home/notes': 'old\n' } });
  const term = await guardedShell(box);
  expect(await term.run('cp -r tree ~/copy', 'y')).toBe(0);
  expect(await term.run('sed -i s/old/new/ ~/notes', 'y')).toBe(0);
  expect([box.exists('../home/copy/a/b'), box.read('../home/notes')]).toEqual([true, 'new\n']);
});

test('a yes to one numbered file is no yes to the next', async () => {
  const box = createSandbox({ files: { '../home/photos/IMG_10001.jpg': '', '../home/photos/IMG_10002.jpg': '' } });
  const term = await guardedShell(box);
  expect(await term.run('truncate -s 1 ~/photos/*', 'y', 'n')).toBe(1);
  expect([1, 2].map((number) => box.read(`../home/photos/IMG_1000${number}.jpg`).length)).toEqual([1, 0]);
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

const statusOf = async (box) => JSON.parse((await box.planguard(['status', '--json'])).stdout);

test('a server may go on with its ignored log, and nothing else may write that', async () => {
  const box = createSandbox({ git: true, files: { '.gitignore': '*.log\n*.db\n' } });
  const term = await guardedShell(box);
  await term.run('(while :; do echo tick; sleep 0.05; done) > dev.log & until [ -s dev.log ]; do :; done');
  term.type(KEYS.flip);
  await term.waitFor('go on writing the log');
  await term.answer('l');
  await until(async () => (await statusOf(box)).paused.length === 0);
  const before = box.read('dev.log');
  await until(() => box.read('dev.log') !== before);
  expect(await term.run('echo mine >> dev.log')).toBe(1);

  await box.planguard(['mode', 'agent']);
  await term.run('sleep 600 > data.db & sleep 600 > kept.out & until [ -e data.db -a -e kept.out ]; do :; done');
  await box.planguard(['mode', 'plan', '--keep-logs']);
  expect((await statusOf(box)).paused.map(({ holds }) => holds).sort()).toEqual(['data.db', 'kept.out']);
});

test('"stop" ends the whole job and no other, and the status line follows', async () => {
  const serve = 'while :; do sh -c "exec sleep 601 > out"; done';
  const box = createSandbox({ files: { 'serve.sh': `sleep 602 & echo $$ $! > pids; ${serve}` } });
  const term = await guardedShell(box);
  await term.run(
    'sleep 603 & echo $! > other; sleep 604 | sh serve.sh & until [ -e out ]; do :; done; jobs -p %% > first',
  );
  const pids = (name) => box.read(name).trim().split(' ').map(Number);
  term.type(KEYS.flip);
  await term.answer('k');
  await term.waitFor(() => term.statusLine().includes('1 paused'));
  await box.planguard(['mode', 'plan', '--stop']);
  await until(() => ![...pids('pids'), ...pids('first')].some(isRunning));
  await term.waitFor(() => !term.statusLine().includes('paused'));
  expect([(await statusOf(box)).paused, pids('other').every(isRunning)]).toEqual([[], true]);
});

test('a paused process that ends takes its question and its count with it', async () => {
  const box = createSandbox();
  const term = await guardedShell(box);
  await term.run('sleep 600 > out & until [ -e out ]; do :; done');
  term.type(KEYS.flip);
  await term.waitFor(/holds out/);
  process.kill((await statusOf(box)).paused[0].pid, 'SIGKILL');
  await term.waitFor((screen) => !/paused/i.test(screen));
});

test('"in all projects" holds in both writing modes and for the next made-up name, but not in plan mode', async () => {
  const box = createSandbox({ files: { '../home/.tool/runs/keep': '', '../other/keep': '' } });
  const term = await guardedShell(box);
  expect(await term.run('touch ~/.tool/runs/run-$(cat /proc/sys/kernel/random/uuid).json', 'e')).toBe(0);
  expect(box.read('../home/.config/planguard/rules.toml')).toContain(
    '[[allow]]\nwrite = "~/.tool/runs/run-*.json"\nmodes = ["build", "agent"]\n',
  );
  const elsewhere = (mode) => box.guarded('touch ~/.tool/runs/run-2.json', { mode, cwd: box.path('../other') });
  expect([(await elsewhere('plan')).status, (await elsewhere('agent')).status]).toEqual([1, 0]);
  term.type('touch ~/$(cat /proc/sys/kernel/random/uuid)\r');
  await term.waitFor('for this run');
  expect(term.text()).not.toContain('always');
});
