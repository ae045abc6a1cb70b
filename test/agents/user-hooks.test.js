import { expect, test } from 'vitest';
import { createSandbox } from '../support/sandbox.js';
import { planguardInTerminal } from '../support/terminal.js';
import { installAgent, installProgram, startServer, writeProfile } from './support.js';

const PROFILE = `user_hooks = ["hooks.*.*"]
[[settings]]
files = ["~/.bot/settings.json", ".bot/settings.json"]
code = ["hooks"]`;

/** An agent that runs each hook as agents do, and then `body`. */
function withHooks(box, { own = [], projects = [] }, body = '') {
  writeProfile(box, 'bot', PROFILE);
  box.write(`${box.home}/.bot/settings.json`, JSON.stringify({ hooks: { Stop: own } }));
  box.write('.bot/settings.json', JSON.stringify({ hooks: { Stop: projects } }));
  const hook = `(line) => spawnSync('/bin/sh', ['-c', line], { detached: true, stdio: 'ignore' }).status`;
  const all = `const all = () => ${JSON.stringify([...own, ...projects])}.map(${hook}).join();`;
  installAgent(box, 'bot', `${all} ${body || "console.log('statuses', all());"}`);
}

const inHome = (box, ...names) => names.filter((name) => box.exists(`../home/${name}`));

test('your own hook writes its log and the files that it names, and nothing else does', async () => {
  const box = createSandbox({ files: { 'env.sh': 'echo >> ~/sourced.log' } });
  box.write('project.sh', '#!/bin/sh\necho >> ~/project.log', 0o755);
  installProgram(box, 'note', '#!/bin/sh\ndate >> ~/a$((1)).log');
  installProgram(box, 'relay', '#!/bin/sh\nsh -c "$(cat line.txt)"');
  box.write('line.txt', 'echo >> ~/relayed.log');
  const own = [
    'echo >> ~/named',
    'note',
    './project.sh',
    '. ./env.sh',
    'relay',
    'echo > ~/$(echo other)',
    'echo > x.log',
  ];
  const asModel = `run('bash', '-c', 'sh -c "echo >> ~/named"; echo >> ~/model.log');`;
  withHooks(box, { own, projects: ['echo >> ~/cloned.log'] }, `all(); ${asModel}`);
  const names = ['named', 'a1.log', 'project.log', 'sourced.log', 'relayed.log', 'other', 'cloned.log', 'model.log'];
  await box.planguard(['--', 'bot']);
  expect(inHome(box, ...names)).toEqual(['named', 'a1.log']);
  expect([box.read('../home/named'), box.exists('x.log')]).toEqual(['\n', false]);
  await box.run(['bot']);
  expect(inHome(box, ...names)).toEqual(names);
});

test('a refused redirection fails no hook, counts once, and gets a rule that works', async () => {
  const box = createSandbox();
  withHooks(box, { projects: ['echo >> ~/turns'] }, "console.log('statuses', all(), all());");
  expect((await box.planguard(['--', 'bot'])).stdout).toBe('statuses 0 0\n');
  expect(await box.log('--blocked')).toMatchObject([{ path: `${box.home}/turns`, rule: 'hook' }]);
  expect((await box.planguard(['rules', 'suggest', '--save'])).stdout).toContain('hook = "echo >> ~/turns"');
  await box.planguard(['--', 'bot']);
  await box.guarded('echo >> ~/turns');
  expect(box.read('../home/turns')).toBe('\n\n');
});

test('a hook asks once for the network, in the background too, and the answer is its alone', async () => {
  const box = createSandbox();
  const post = `node -e "fetch('${await startServer()}', { method: 'POST' }).then(() => fs.appendFileSync(os.tmpdir() + '/sent', 'x'))"`;
  const sent = `const sent = () => attempt(() => fs.statSync(process.env.TMPDIR + '/sent')) === 'ok' && fs.readFileSync(process.env.TMPDIR + '/sent', 'utf8');`;
  const body = `${sent} all(); while (!sent()) await new Promise((go) => setTimeout(go, 20));
    run('sh', '-c', ${JSON.stringify(post)}); console.log('sent=' + sent() + '.');`;
  withHooks(box, { own: [`${post} &`] }, body);
  const term = planguardInTerminal(box, ['--', 'bot']);
  await term.waitFor('Allow your Stop hook to use the network?');
  await term.answer('e');
  await term.waitFor('sent=x.');
  await term.done;
  expect(box.read('../home/.config/planguard/rules.toml')).toMatch(/hook = .*\nnetwork = true\n$/);
  expect((await box.planguard(['--', 'bot'])).stdout).toBe('sent=x.\n');
});

test('a script that changed during the run loses what its hook was given', async () => {
  const box = createSandbox();
  box.write('hook.sh', '#!/bin/sh\necho "$0" >> ~/turns', 0o755);
  box.rules('[[allow]]\nhook = "./hook.sh"\nwrite = "~/turns"');
  withHooks(box, { projects: ['./hook.sh'] }, "all(); fs.appendFileSync('hook.sh', '\\n'); all();");
  await box.planguard(['--mode', 'agent', '--', 'bot']);

  expect(box.read('../home/turns')).toBe('./hook.sh\n');
});
