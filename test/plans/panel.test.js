import { join } from 'node:path';
import { expect, test } from 'vitest';
import { until } from '../support/sandbox.js';
import { KEYS, planguardInTerminal } from '../support/terminal.js';
import { callsTool, createProject, planText, writesPlan } from './support.js';

/** Runs the lines as an agent with no profile. Each `read` takes a message that planguard types. */
function startAgent(box, lines, options) {
  const script = box.write(join(box.home, 'scripted'), `#!/bin/bash\n${lines.join('\n')}\nsleep 600\n`, 0o755);
  return planguardInTerminal(box, ['--', script], { columns: 100, rows: 40, ...options });
}

async function panelAction(term, key, label) {
  term.type(KEYS.panel);
  await term.waitFor(label);
  term.type(key);
}

test('a plan written as a file is reviewed in the panel, and a request for changes is typed to the agent', async () => {
  const box = createProject();
  const term = startAgent(box, [
    writesPlan(planText({ files: ['src/**'] })),
    'read -r message; echo "heard: $message"',
    writesPlan(),
    'until grep -q ^approved $PLANGUARD_REVIEW; do sleep 0.1; done; echo fixed > src/a.js',
    callsTool('step', { step: 1 }),
  ]);
  await term.waitFor('plan to review');
  await panelAction(term, 'p', 'review the plan');
  await term.waitFor(/src\/\*\*.*Fix a/s);
  await term.answer('c');
  await term.waitFor('What should change?');
  term.type('Only a.js\r');
  await term.waitFor(/heard: .*Only a.js.*plan to review/s);
  await panelAction(term, 'p', 'review the plan');
  await term.waitFor('version 2');
  await term.answer('y');
  await term.waitForMode('build');
  await term.waitFor('steps 1/2');
  await panelAction(term, 'v', 'verify the plan');
  await term.waitFor('Verification passed');
});

test('a submitted plan opens the review; the user’s edits and approval are the tool’s answer', async () => {
  const box = createProject();
  const env = { EDITOR: 'sed -i s,`src/a.js`,`src/b.js`,'.replaceAll('`', '\\`') };
  const term = startAgent(
    box,
    [`${callsTool('submit', { plan: planText() })} > $TMPDIR/reply`, 'cp $TMPDIR/reply src/b.js'],
    { env },
  );
  await term.answer('e');
  await term.waitFor('version 2');
  await term.answer('y');
  await until(() => box.read('src/b.js').includes('result'));
  expect(JSON.parse(box.read('src/b.js')).result).toMatch(/\+- `src\/b.js`.*approved the plan.*# Fix a/s);
});

test('a decision from another terminal closes the review and answers the tool', async () => {
  const box = createProject();
  const term = startAgent(box, [callsTool('submit', { plan: planText() })]);
  await term.waitFor('Build mode may change');
  await box.plan('reject');
  await term.waitFor('{"result":"The user rejected the plan');
});

test('putting the review off lets the agent stop, and changes nothing', async () => {
  const box = createProject();
  const term = startAgent(box, [callsTool('submit', { plan: planText() })]);
  await term.answer('l');
  await term.waitFor('The plan is submitted');
  expect((await box.planguard(['plan', 'approve', '--yes', '--fresh'])).stderr).toContain('Approve without --fresh');
  expect(await box.mode()).toBe('plan');
});

test('a plan that changes under the review is shown again before it can be approved', async () => {
  const box = createProject();
  const term = startAgent(box, [writesPlan(), callsTool('submit')]);
  await term.waitFor('version 1');
  box.write('.planguard/plans/fix.md', planText({ files: ['README.md'] }));
  await term.waitFor(/version 2.*README.md/s);
});

test('the user answers questions, and confirms each change of mode or scope', async () => {
  const box = createProject();
  const term = startAgent(box, [
    callsTool('ask', { question: 'Which store?', options: ['Redis', { label: 'SQLite', description: 'no server' }] }),
    callsTool('submit', { plan: planText() }),
    callsTool('scope', { files: ['docs/'], reason: 'it needs a page' }),
    'mkdir docs && echo page > docs/a.md',
    callsTool('enter', { reason: 'a surprise' }),
  ]);
  for (const [shown, key] of [
    ['no server', '2'],
    ['Build mode may change', 'y'],
    ['it needs a page', 'y'],
    ['a surprise', 'y'],
  ]) {
    await term.waitFor(shown);
    await term.answer(key);
  }
  await term.waitFor('planguard is in plan mode');
  expect(term.text({ scrollback: true })).toContain('The user answered: SQLite');
  expect(box.read('docs/a.md')).toBe('page\n');
  expect(await box.planEvents()).toEqual(['asked', 'submitted', 'approved', 'widened']);
});

test('a write outside the plan asks once for each command', async () => {
  const box = createProject();
  const term = startAgent(box, [
    callsTool('submit', { plan: planText() }),
    'touch no1 no2 no3',
    `bash -c 'touch yes1 yes2; sed -i s/b/x/ src/b.js'`,
    'echo again >> yes1',
    'echo own > own1',
    'echo own > own2; echo finished',
  ]);
  for (const [shown, key] of [
    ['Build mode may change', 'y'],
    ['write no1', 'n'],
    ['write yes1', 'y'],
    ['write own1', 'y'],
    ['write own2', 'n'],
  ]) {
    await term.waitFor(shown);
    await term.answer(key);
  }
  await term.waitFor('finished');
  expect((await box.sh('git status --porcelain')).stdout).toBe(' M src/b.js\n?? own1\n?? yes1\n?? yes2\n');
  await until(async () => (await box.planJson()).files.length === 5);
  expect((await box.planJson()).files).toEqual(['src/a.js', 'yes1', 'yes2', 'src/b.js', 'own1']);
});

test('a yes to the rest of a command is none to what the plan rules out', async () => {
  const box = createProject();
  const term = startAgent(box, [
    writesPlan(planText({ more: '\n## Do not touch\n- `README.md`\n' })),
    'until grep -qs ^approved $PLANGUARD_REVIEW; do sleep 0.1; done',
    "bash -c 'for file in src/b.js src/c.js README.md; do echo new > $file; done'; echo finished",
  ]);
  await term.waitFor('plan to review');
  await box.plan('approve', '--yes');
  await term.waitFor('which the plan does not list');
  await term.answer('y');
  await term.waitFor('README.md, which the plan rules out');
  await term.answer('n');
  await term.waitFor('finished');
  expect(['src/b.js', 'src/c.js', 'README.md'].map(box.read)).toEqual(['new\n', 'new\n', 'read me\n']);
});
