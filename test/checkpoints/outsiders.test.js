// The user's edits are told from the run's by their order, with no time left between the two.
import * as fs from 'node:fs';
import { expect, test } from 'vitest';
import { createSandbox, until } from '../support/sandbox.js';
import { change, rewind, storeOf, succeed } from './support.js';

const savedVersions = (box) =>
  fs.readFileSync(`${storeOf(box)}/log.jsonl`, 'utf8').match(/"foreign".*"size":[1-9]/g) ?? [];

test("an edit is a conflict though nothing was looked at between it and the run's close", async () => {
  const names = ['before', 'after', 'mode', 'replaced', 'own'];
  const box = createSandbox();
  const shell = await box.shell({ mode: 'agent' });
  const opens = names.map((name, place) => `exec ${place + 3}> ${name}; echo run >&${place + 3}`);
  await box.sh('mkfifo ../go');
  const go = fs.openSync(box.path('../go'), 'r+');
  const pid = Number((await shell.send(`exec 8< ../go; ${opens.join('; ')}; echo $$`)).stdout);
  shell.stdin.write('mkdir d; touch d/{1..100}; echo > d/ready; read <&8; exec 3>&- 4>&- 5>&- 6>&- 7>&-\n');
  await until(() => box.exists('d/ready') && box.read('d/ready'));
  process.kill(shell.pid, 'SIGSTOP');
  try {
    fs.appendFileSync(box.path('before'), 'user\n');
    fs.writeSync(go, '\n');
    await until(() => !fs.existsSync(`/proc/${pid}/fd/7`), undefined, 10_000);
    fs.appendFileSync(box.path('after'), 'user\n');
    await box.sh('cat own; chmod +x mode; sed -i s/run/user/ replaced');
  } finally {
    process.kill(shell.pid, 'SIGCONT');
    fs.closeSync(go);
  }
  expect(await rewind(box)).toContain('left 4 conflicts alone');
  expect(Object.keys(box.snapshot())).toEqual(['after', 'before', 'mode', 'replaced']);
});

test('what the user writes into a file that the run holds is kept before the run writes over it', async () => {
  const box = createSandbox({ files: { once: '', twice: '', moved: '', open: '' } });
  const shell = await box.shell({ mode: 'agent' });
  await shell.send('exec 3>once 4>twice 5>>twice 6>moved 7>open');
  box.start(['bash', '-c', 'exec 3<>open; echo user >&3; read']);
  await box.sh('mv moved far; for name in once twice far; do echo user > $name; done');
  const kept = async () => (await succeed(box, 'kept')).match(/^ *\d+(?= .*while it had the file open)/gm) ?? [];
  await until(() => savedVersions(box).length >= 4, undefined, 10_000);
  await shell.send('for fd in 3 4 6 7; do echo over >&$fd; done');
  const found = new Set();
  for (const entry of (await kept()).map(Number)) {
    await succeed(box, 'kept', `${entry}`, '--to', `../${entry}`);
    for (const name of fs.readdirSync(box.path(`../${entry}`)))
      if (box.read(`../${entry}/${name}`) === 'user\n') found.add(name);
  }
  expect([...found].sort()).toEqual(['moved', 'once', 'open', 'twice']);
  await rewind(box);
  expect(['once', 'twice', 'far', 'open'].map(box.read)).toEqual(Array(4).fill('over\n'));
});

test("readers, and the run's own writers however many, are no edit", async () => {
  const box = createSandbox({ files: { log: 'old\n' } });
  const reader = fs.openSync(box.path('log'), 'r');
  const work = 'for i in {1..60}; do echo run >> log; : < log; done';
  await change(box, `exec 3>>log 4<log; for n in 1 2 3; do (${work}) & done; wait; truncate -s 9 log`);
  fs.closeSync(reader);
  expect(await rewind(box)).not.toContain('conflict');
  expect([box.read('log'), savedVersions(box)]).toEqual(['old\n', []]);
});

test('once a killed run has been ended, an edit to a file that it held is a conflict', async () => {
  const box = createSandbox();
  const shell = await box.shell({ mode: 'agent' });
  await shell.send('exec 3>edited 4>own; echo run | tee edited own');
  shell.kill('SIGKILL');
  await until(() => shell.err.includes('was killed'));
  await box.sh('sleep .01; echo user >> edited');
  await rewind(box);
  expect(Object.keys(box.snapshot())).toEqual(['edited']);
});

test('an edit that keeps the size and time is a conflict, in a large file and after a burst', async () => {
  const box = createSandbox();
  await change(box, 'for i in {1..600}; do echo run > $i; done; yes | head -c 2M > large');
  await box.sh('for name in 300 large; do touch -r $name ../time; printf x 1<>$name; touch -r ../time $name; done');
  await rewind(box);
  expect(Object.keys(box.snapshot())).toEqual(['300', 'large']);
});
