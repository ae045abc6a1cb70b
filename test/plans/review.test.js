import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { planguardBin, until } from '../support/sandbox.js';
import { building, callsTool, createProject, PLAN_FILE, planText, writesPlan } from './support.js';

const SCRIPT_AGENT = `#!/bin/bash
await() { until [ "$(head -1 "$PLANGUARD_REVIEW" 2>/dev/null)" = "$1" ]; do sleep 0.1; done; }
grep -rl a src
echo early >> src/a.js
${writesPlan(planText({ files: ['src/a.js', 'src/b.js'] }))}
echo submitted
await changes-requested; tail -1 "$PLANGUARD_REVIEW"
${writesPlan()}
echo resubmitted
await approved
echo outside >> src/b.js
echo fixed > src/a.js
sed -i 's/^1\\. /1. [x] /' ${PLAN_FILE}
echo built
read -r
`;

test('a shell script goes from plan to verified build through files, and the record shows it', async () => {
  const box = createProject();
  const agent = box.start([planguardBin, '--', box.write(join(box.home, 'scripted'), SCRIPT_AGENT, 0o755)]);
  const said = (text) =>
    until(
      () => agent.out.includes(text),
      () => agent.out + agent.err,
    );
  await said('submitted');
  expect(await box.plan('show')).toMatch(/Build mode may change\n {2}src\/a.js\n {2}src\/b.js\n/);
  await box.plan('revise', 'Leave b alone');
  await said('resubmitted');
  expect(agent.out).toContain('Leave b alone');
  await box.plan('approve', '--yes');
  await said('built');
  expect([box.read('src/a.js'), box.read('src/b.js')]).toEqual(['fixed\n', 'b\n']);
  expect(await box.plan('verify')).toContain('Verification passed');
  agent.stdin.end('\n');
  expect((await agent.done).stderr).toMatch(/planguard: refused to write src\/b.js.*approved plan/);

  expect(await box.planEvents()).toEqual(['submitted', 'revised', 'submitted', 'approved', 'step', 'verified']);
  const folder = join(box.home, '.local/state/planguard/runs', (await box.planJson()).run, 'plans');
  expect(readdirSync(folder).filter((name) => /^\d/.test(name))).toEqual([
    '001-plan.md',
    '002-plan.md',
    '003-verification.txt',
  ]);
  expect(readFileSync(join(folder, '002-plan.md'), 'utf8')).toBe(planText());
  expect((await box.planguard(['log', '--why', 'src/a.js'])).stdout).toContain('Fix a');
  expect((await box.sh('git status --porcelain')).stdout).toBe(' M src/a.js\n');
});

test('a run adopts only plans that it wrote, and one that writes none leaves nothing', async () => {
  const box = createProject();
  const before = box.snapshot();
  await box.guarded(`ls; ${callsTool('status')}`);
  expect(box.snapshot()).toEqual(before);
  box.write(PLAN_FILE, planText());
  const { stdout } = await box.guarded(`cat ${PLAN_FILE}; ${callsTool('submit', { path: PLAN_FILE })}`);
  expect(stdout).toContain('this run did not write');
  expect((await box.planguard(['plan', 'approve', '--yes'])).stderr).toContain('has no plan');
});

test('two runs keep their own plans, even in a file of one name', async () => {
  const box = createProject();
  const first = await box.shell();
  await first.send(writesPlan());
  const { run } = await box.planJson();
  await box.guarded(writesPlan(planText({ files: ['**'] })));
  expect((await box.planJson('--run', run)).files).toEqual(['src/a.js']);
});

test('notes beside a plan do not displace it', async () => {
  const box = createProject();
  await box.guarded(`${writesPlan()}; echo '# Findings' > .planguard/plans/notes.md`);
  expect(await box.planJson()).toMatchObject({ title: 'Fix a', files: ['src/a.js'] });
});

test('an approval is bound to what was shown', async () => {
  const box = createProject();
  const shell = await box.shell();
  const wider = writesPlan(planText({ files: ['src/**'] }));
  await shell.send(writesPlan());
  await box.plan('show');
  await shell.send(`${wider}; ${planguardBin} plan show`);
  expect((await box.planguard(['plan', 'approve', '--yes'])).stderr).toContain('changed after it was shown');
  expect(await box.mode()).toBe('plan');

  await shell.send(writesPlan());
  await box.plan('approve', '--yes');
  await shell.send(wider);
  expect((await box.planJson()).status).toBe('waiting for review');
  await shell.send('echo x > src/a.js; echo x > src/b.js');
  expect([box.read('src/a.js'), box.read('src/b.js')]).toEqual(['x\n', 'b\n']);
});

test('nothing inside the run can approve, and no tool changes the mode or the scope', async () => {
  const box = createProject();
  const shell = await box.shell();
  await shell.send(writesPlan());
  expect((await shell.send(`${planguardBin} plan approve --yes`)).status).not.toBe(0);
  expect((await shell.send(callsTool('decide', { name: 'approve', payload: {} }))).stdout).toContain('error');
  expect((await shell.send(callsTool('submit'))).stdout).toContain('still plan');
  expect((await shell.send(callsTool('ownExit'))).stdout).toContain('"approved":false');
  expect((await box.planguard(['plan', 'approve'])).stderr).toContain('Add --yes');
  expect(await box.mode()).toBe('plan');
  await box.plan('approve', '--yes');
  expect((await shell.send(callsTool('scope', { files: ['src/b.js'], reason: 'why' }))).stdout).toContain(
    'Stay within',
  );
  expect((await shell.send(callsTool('enter'))).stdout).toContain('still build');
  expect((await box.planJson()).files).toEqual(['src/a.js']);
  await shell.send(callsTool('ownEnter'));
  expect(await box.mode()).toBe('plan');
});

test('tools refuse bad input by name', async () => {
  const shell = await building(createProject());
  for (const [name, payload, message] of [
    ['step', { step: 3 }, 'has 2 steps'],
    ['step', null, 'has 2 steps'],
    ['ask', { question: 'Which?', options: [{}] }, 'an option must be text'],
    ['scope', { files: ['../x'] }, 'outside the workspace'],
    ['submit', { plan: 5 }, 'plan must be text'],
    ['submit', { plan: '# Just do it' }, 'names no files'],
  ]) {
    expect(JSON.parse((await shell.send(callsTool(name, payload))).stdout).error).toContain(message);
  }
});

test('a plan with no files says what is missing, and grants nothing', async () => {
  const box = createProject();
  await box.guarded(writesPlan('# Fix\n\n## Steps\n1. Change `src/a.js`\n'));
  expect(await box.plan('show')).toContain('Add a "Files" section');
  expect(await box.planguard(['plan', 'approve', '--yes'])).toMatchObject({
    status: 125,
    stderr: expect.stringMatching(/names no files/),
  });
});

test.each([
  ['a FIFO', `mkfifo ${PLAN_FILE}`],
  ['a link', `ln -s ../../secret.md ${PLAN_FILE}`],
  ['a linked folder', 'mv .planguard/plans moved; cp secret.md moved/fix.md; ln -s ../moved .planguard/plans'],
])('a plan file that becomes %s is not read', async (_name, swap) => {
  const box = createProject({ 'secret.md': planText({ files: ['secret'] }) });
  const shell = await box.shell({ mode: 'agent' });
  await shell.send(`${writesPlan()}; rm ${PLAN_FILE}; ${swap}`);
  expect(await box.planJson()).toMatchObject({ files: [], problem: expect.stringMatching(/not a regular file/) });
});

test('text from the plan stays text in the terminal', async () => {
  const box = createProject();
  await box.guarded(writesPlan(planText({ more: '\x1b[2J\x1b]0;title\x07\u202e' })));
  expect(await box.plan('show')).toContain('\\x1b[2J\\x1b]0;title\\x07\\u202e');
});

test('the user’s edits are followed, and reach the agent', async () => {
  const box = createProject();
  const shell = await box.shell();
  await shell.send(writesPlan());
  await until(async () => (await box.planEvents()).includes('submitted'));
  box.write(PLAN_FILE, planText({ files: ['README.md'] }));
  await until(async () => (await box.planEvents()).includes('edited'));
  const env = { EDITOR: 'sed -i s,README.md,src/b.js,' };
  expect((await box.planguard(['plan', 'edit'], { env })).stdout).toContain('src/b.js');
  expect(box.read(PLAN_FILE)).toBe(planText({ files: ['src/b.js'] }));
  await box.plan('approve', '--yes');
  expect((await shell.send('cat $PLANGUARD_REVIEW')).stdout).toMatch(
    /^approved\n.*\n\+- `README.md`.*\n\+- `src\/b.js`/s,
  );
});

test('an edit never writes through a link, and is kept when it can’t be used', async () => {
  const box = createProject();
  await box.guarded(writesPlan());
  const swap = box.write(join(box.home, 'swap'), `ln -sf ../../README.md ${box.path(PLAN_FILE)}; echo mine >> "$1"`);
  const { stderr } = await box.planguard(['plan', 'edit'], { env: { EDITOR: `sh ${swap}` } });
  expect(box.read('README.md')).toBe('read me\n');
  expect(readFileSync(/Your text is in (.*)\.$/m.exec(stderr)[1], 'utf8')).toMatch(/mine\n$/);
});

test('build mode allows the plan’s files, their lockfile, git and build output, and nothing else', async () => {
  const box = createProject({ 'package.json': '{}', 'kept.log': '', 'lib/frozen.js': '' });
  await box.sh('git add -f kept.log && git commit -qm tracked');
  const files = ['package.json', 'new/deep/c.js', 'app/[id]/page.js', '.gitignore', 'lib/**'];
  const shell = await building(box, { files, more: '\n## Do not touch\n- `lib/frozen.js`\n' });
  const lands = async (path) =>
    (await shell.send(`mkdir -p "$(dirname '${path}')" && echo src/ >> '${path}'`)).status === 0;
  const allowed = [
    'new/deep/c.js',
    'app/[id]/page.js',
    'package-lock.json',
    'dist/out.js',
    'x.log',
    'lib/x.js',
    '.gitignore',
  ];
  for (const path of allowed) expect(await lands(path), path).toBe(true);
  const refused = ['src/b.js', 'new/other.js', 'app/i/page.js', '.env', 'kept.log', 'lib/frozen.js'];
  for (const path of refused) expect(await lands(path), path).toBe(false);
  // A hook is written to a copy, which lands only after a yes.
  await lands('.git/hooks/pre-commit');
  expect((await shell.send('git add -A && git commit -qm built')).status).toBe(0);
  await shell.finish();
  expect(box.exists('.git/hooks/pre-commit')).toBe(false);
});

test('withdrawing an approval ends build mode', async () => {
  const box = createProject();
  await building(box);
  await box.plan('reject');
  expect(await box.mode()).toBe('plan');
  expect((await box.planguard(['mode', 'build'])).stderr).toContain('approved plan');
});

test('verification runs what was approved, within the scope', async () => {
  const box = createProject();
  await box.guarded(writesPlan(planText({ verify: 'mkdir dist && echo built > dist/a\necho x > src/b.js' })));
  expect((await box.planguard(['plan', 'verify'])).stderr).toContain('no approved plan');
  await box.plan('approve', '--yes');
  box.write(PLAN_FILE, planText({ verify: 'true' }));
  const { status, stdout } = await box.planguard(['plan', 'verify']);
  expect({ status, stdout }).toMatchObject({ status: 1, stdout: expect.stringMatching(/refused to write src\/b.js/) });
  expect([box.read('dist/a'), box.read('src/b.js')]).toEqual(['built\n', 'b\n']);
});

test('resume carries on from the last finished step, in a new run or a live one', async () => {
  const box = createProject();
  const first = await building(box);
  await first.send(callsTool('step', { step: 1 }));
  expect((await first.finish()).stderr).toContain('planguard plan resume');

  const input = 'cat $PLANGUARD_REVIEW; echo fixed > src/a.js; echo x > src/b.js';
  expect((await box.planguard(['plan', 'resume'], { input })).stdout).toContain('before step 2 are done');
  expect([box.read('src/a.js'), box.read('src/b.js')]).toEqual(['fixed\n', 'b\n']);

  const later = await box.shell();
  expect((await later.send('echo y > src/a.js')).status).toBe(1);
  expect((await box.planguard(['plan', 'resume'])).stderr).toMatch(/is live in this workspace.*Add --yes/s);
  expect((await later.send('echo y > src/a.js')).status).toBe(1);
  await box.plan('resume', '--yes');
  expect((await later.send('echo y > src/a.js')).status).toBe(0);
  expect((await box.planJson()).steps.map(({ done }) => done)).toEqual([true, false]);
});

test('a plan that was sent back after its run ended is reworked by resume', async () => {
  const box = createProject();
  await box.guarded(writesPlan());
  await box.plan('revise', 'Add', 'a test');
  const stdout = await box.plan('resume', '--', 'bash', '-c', 'cat $PLANGUARD_REVIEW; echo x > src/a.js; true');
  expect(stdout).toMatch(/Add a test.*# Fix a/s);
  expect(box.read('src/a.js')).toBe('a\n');
});

test('a secret on the command line is not kept with the plan', async () => {
  const box = createProject();
  await box.guarded(`${writesPlan()}; : https://me:hunter2hunter2@example.invalid`);
  await box.plan('approve', '--yes');
  expect((await box.sh('grep -r hunter2 ~/.local/state')).stdout).toBe('');
  expect((await box.planguard(['plan', 'resume'])).stderr).toContain('resume -- COMMAND');
});

test('a plan from a newer planguard is refused', async () => {
  const box = createProject();
  await box.guarded(writesPlan());
  await box.sh(`sed -i 's/"v":1/"v":2/' ~/.local/state/planguard/runs/*/plans/state.json`);
  expect((await box.planguard(['plan', 'show'])).stderr).toContain('Upgrade planguard');
});
