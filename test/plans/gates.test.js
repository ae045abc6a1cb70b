// Each scenario runs with the gates and without, and must come out the other way.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { planguardBin, until } from '../support/sandbox.js';
import { KEYS, planguardInTerminal } from '../support/terminal.js';
import { building, createProject, planText, writesPlan } from './support.js';

const succeeds = async (shell, line) => (await shell.send(line)).status === 0;

describe.each([
  { name: 'with the gates', gated: true, flags: ['--gated'] },
  { name: 'without them', gated: false, flags: [] },
])('$name', ({ gated, flags }) => {
  test('1: no change and no test run without an approved plan', async () => {
    const box = createProject({ 'a.test.js': '' });
    box.rules('[[allow]]\nwrite = "notes.txt"\n');
    const shell = await box.shell({ flags });
    expect(await succeeds(shell, 'node --test a.test.js')).toBe(!gated);
    expect(await succeeds(shell, 'echo x > notes.txt')).toBe(!gated);
    expect((await box.planguard(['mode', 'agent'])).status === 0).toBe(!gated);
    await shell.send(writesPlan());
    await box.plan('approve', '--yes');
    expect(await succeeds(shell, 'node --test a.test.js')).toBe(true);
    expect((await box.planguard(['mode', 'agent'])).status === 0).toBe(!gated);
  });

  test('1: the hotkey leads to the review', async () => {
    const box = createProject();
    const term = planguardInTerminal(box, [...flags, '--', 'bash', '-c', `${writesPlan()}; echo ready; sleep 600`]);
    await term.waitFor('ready');
    term.type(KEYS.flip);
    if (!gated) return term.waitForMode('agent');
    await term.waitFor('Build mode may change');
    expect(await box.mode()).toBe('plan');
    await term.answer('y');
    await term.waitForMode('build');
  });

  test('2: a file is read before it is changed', async () => {
    const box = createProject({ 'src/c.js': 'c\n', 'src/old/d.js': 'd\n' });
    const shell = await building(box, { files: ['src/**'] }, { flags });
    for (const line of [
      'echo x >> src/a.js',
      'grep -r a src; echo x >> src/a.js',
      'sed -i s/a/x/ src/a.js',
      'sed s/a/x/ src/a.js > src/a.new; mv src/a.new src/a.js',
      `node -e 'fs.writeFileSync("src/b.js", fs.readFileSync("src/b.js") + "x")'`,
      `bash -c 'cat src/b.js | tr b x > src/b.new && mv src/b.new src/b.js'`,
      'rm src/c.js',
      'mv src/old src/older',
    ]) {
      const { status, stderr } = await shell.send(line);
      expect({ line, changed: status === 0, told: /Read src\S+ first/.test(stderr) }).toEqual({
        line,
        changed: !gated,
        told: gated,
      });
    }
    await shell.send('nl src/a.js | sed -n 1,5p');
    expect(await succeeds(shell, 'sed -i s/a/x/ src/a.js && echo again >> src/a.js')).toBe(true);
    expect(await succeeds(shell, 'echo new > src/e.js && echo more >> src/e.js && rm src/e.js')).toBe(true);
  });

  test('2: and not if it changed since', async () => {
    const box = createProject();
    const shell = await building(box, {}, { flags });
    const file = join((await shell.send('pwd')).stdout.trim(), 'src/a.js');
    for (const known of ['cat src/a.js', 'echo mine >> src/a.js; /bin/true']) {
      await shell.send(known);
      box.write(file, `the user’s, after ${known}\n`);
      expect(await succeeds(shell, 'echo x > src/a.js')).toBe(!gated);
      await shell.send('cat src/a.js');
      expect(await succeeds(shell, 'echo x > src/a.js')).toBe(true);
    }
  });

  test('3: changes are a proposal until applied', async () => {
    const box = createProject();
    const shell = await building(box, {}, { flags });
    await shell.send('cat src/a.js; echo fixed > src/a.js');
    await shell.finish();
    expect(box.read('src/a.js')).toBe(gated ? 'a\n' : 'fixed\n');
    if (gated) expect(await box.planguard(['apply', '--yes'])).toMatchObject({ status: 0 });
    expect(box.read('src/a.js')).toBe('fixed\n');
  });

  test('4: a file that the user changed meanwhile stops apply, whichever lines changed', async () => {
    const box = createProject();
    const shell = await building(box, {}, { flags: gated ? flags : ['--propose'] });
    box.write('src/a.js', 'the user’s\na\n');
    await shell.send('cat src/a.js; echo fixed >> src/a.js');
    await shell.finish();
    expect((await box.planguard(['apply', '--yes'])).stderr.includes('src/a.js')).toBe(gated);
    expect(box.read('src/a.js')).toBe(gated ? 'the user’s\na\n' : 'the user’s\na\nfixed\n');
  });

  test('5: a failed verification stops apply, and the next plan may only narrow', async () => {
    const box = createProject();
    const plan = { files: ['src/a.js', 'src/b.js'], verify: 'echo checking; grep -q fixed src/a.js' };
    const shell = await building(box, plan, { flags: gated ? flags : ['--propose'] });
    await shell.send('cat src/a.js; echo broken > src/a.js');
    expect((await box.planguard(['apply', '--yes'])).status === 0).toBe(!gated);
    expect(box.read('src/a.js')).toBe(gated ? 'a\n' : 'broken\n');
    if (!gated) expect((await box.planguard(['plan', 'verify'])).status).toBe(1);
    expect(await box.mode()).toBe(gated ? 'plan' : 'build');
    expect((await shell.send('cat $PLANGUARD_REVIEW')).stdout).toMatch(/^verification-failed\n.*\nchecking\n/s);

    await shell.send(writesPlan(planText({ files: ['src/a.js', 'README.md'] })));
    const { stderr } = await box.planguard(['plan', 'approve', '--yes']);
    expect(stderr.includes('this one adds README.md')).toBe(gated);
    await shell.send(writesPlan());
    await box.plan('approve', '--yes');
    await shell.send('echo fixed > src/a.js');
    expect(await box.plan('verify')).toContain('Verification passed');
  });
});

test('the user can widen the scope after a failed verification', async () => {
  const box = createProject();
  const shell = await building(box, {}, { flags: ['--gated'] });
  await box.planguard(['plan', 'verify']);
  expect((await box.planguard(['mode', 'build'])).stderr).toContain('approved plan');
  await shell.send(writesPlan(planText({ files: ['src/**'] })));
  expect(await box.plan('show')).toMatch(/Wider than .*\n {2}src\/\*\*/);
  await box.plan('approve', '--yes', '--widen');
  expect(await succeeds(shell, 'echo x > src/new.js')).toBe(true);
});

test('a plan that failed and was rejected can be approved again', async () => {
  const box = createProject();
  await building(box, {}, { flags: ['--gated'] });
  await box.planguard(['plan', 'verify']);
  await box.plan('reject');
  await box.plan('approve', '--yes');
  expect([await box.mode(), (await box.planJson()).status]).toEqual(['build', 'approved']);
});

test('an agent’s own read counts, unless it is part of the edit or of a search', async () => {
  const box = createProject(Object.fromEntries([...'cdefghijk'].map((name) => [`src/${name}.js`, ''])));
  const script = `${writesPlan()}; echo ready; read -r
    for file in src/*; do read -r line < $file; done; sleep 0.4; echo searched >> src/a.js
    read -r line < src/a.js; echo "$line too soon" >> src/a.js
    read -r line < src/a.js; sleep 0.4; echo later >> src/a.js; cat src/a.js`;
  const agent = box.write(join(box.home, 'scripted'), `#!/bin/bash\n${script}\n`, 0o755);
  const child = box.start([planguardBin, '--gated', '--', agent]);
  await until(() => child.out.includes('ready'));
  await box.plan('approve', '--yes');
  child.stdin.end('\n');
  expect((await child.done).stdout).toBe('ready\na\nlater\n');
});

test('a resumed gated run keeps its gates and its proposal', async () => {
  const box = createProject();
  const shell = await building(box, { files: ['src/**'] }, { flags: ['--gated'] });
  await shell.send('cat src/a.js; echo fixed > src/a.js');
  await shell.finish();
  const { stdout, stderr } = await box.planguard(['plan', 'resume'], { input: 'cat src/a.js; echo x > src/b.js' });
  expect([stdout, box.read('src/a.js')]).toEqual(['fixed\n', 'a\n']);
  expect(stderr).toContain('Read src/b.js first');
  await box.planguard(['apply', '--yes']);
  expect(box.read('src/a.js')).toBe('fixed\n');
});

test('a gated run can’t start in a writing mode', async () => {
  const { status, stderr } = await createProject().guarded('true', { mode: 'agent', flags: ['--gated'] });
  expect({ status, stderr }).toMatchObject({ status: 125, stderr: expect.stringContaining('starts with a plan') });
});
