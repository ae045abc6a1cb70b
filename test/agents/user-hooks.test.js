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

test('a hook’s line is no hook in a folder that the run filled', async () => {
  const box = createSandbox();
  const line = 'sh -c "$(cat line)"';
  box.rules(`[[allow]]\nhook = '${line}'\nwrite = "~/{usual,posed}"`);
  box.write('line', 'echo >> ~/usual');
  const asModel = `const cwd = fs.mkdtempSync((process.env.TMPDIR ?? '/tmp') + '/x');
    fs.writeFileSync(cwd + '/line', 'echo >> ~/posed');
    spawnSync('/bin/sh', ['-c', ${JSON.stringify(line)}], { cwd });
    fs.rmSync(cwd, { recursive: true });`;
  withHooks(box, { own: [line] }, `all(); ${asModel}`);
  await box.planguard(['--', 'bot']);
  expect(inHome(box, 'usual', 'posed')).toEqual(['usual']);
  await box.run(['bot']);
  expect(inHome(box, 'posed')).toEqual(['posed']);
});

test('a hook loses its rule when a file that it names is changed, or leads elsewhere', async () => {
  const box = createSandbox({ files: { 'env.sh': '' } });
  box.write('hook.sh', '#!/bin/sh', 0o755);
  box.write('other', '#!/bin/sh\necho >> ~/linked', 0o755);
  box.rules('[[allow]]\nhook = "./hook.sh"\nwrite = "~/linked"\n[[allow]]\nhook = ". ./env.sh"\nwrite = "~/sourced"');
  const change = `fs.rmSync('hook.sh'); fs.symlinkSync('other', 'hook.sh'); fs.writeFileSync('env.sh', 'echo >> ~/sourced');`;
  withHooks(box, { projects: ['./hook.sh', '. ./env.sh'] }, `${change} all();`);
  await box.planguard(['--mode', 'agent', '--', 'bot']);
  expect(inHome(box, 'linked', 'sourced')).toEqual([]);
  await box.run(['bot']);
  expect(inHome(box, 'linked', 'sourced')).toEqual(['linked', 'sourced']);
});

test('a hook only adds to a log, and not with code that it finds in the workspace', async () => {
  const log = (name) => `require('fs').appendFileSync(process.env.HOME + '/${name}.log', 'x')`;
  const box = createSandbox({ files: { 'lib/dep.js': log('loaded') } });
  box.write('Makefile', `all:\n\ttouch ${box.home}/made.log\n`);
  box.write(`${box.home}/results.out`, 'mine');
  box.write(`${box.home}/.bashrc.d/mine`, '');
  installProgram(box, 'plain', `#!/usr/bin/env node\n${log('plain')}`);
  installProgram(box, 'loads', "#!/usr/bin/env node\nrequire('dep')");
  const steered = ['echo x 1<> ~/$(echo results).out', 'echo >> ~/.bashrc.d/$(echo x).log'];
  withHooks(box, { own: ['plain', 'NODE_PATH=$PWD/lib loads', 'make', ...steered] });
  const names = ['plain.log', 'loaded.log', 'made.log', '.bashrc.d/x.log'];
  await box.planguard(['--', 'bot']);
  expect([inHome(box, ...names), box.read('../home/results.out')]).toEqual([['plain.log'], 'mine']);
  await box.run(['bot']);
  expect([inHome(box, ...names), box.read('../home/results.out')]).toEqual([names, 'x\nne']);
});
