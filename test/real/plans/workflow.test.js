import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { PROJECT, planText, withPlanCommands, writesPlan } from '../../plans/support.js';
import { until } from '../../support/sandbox.js';
import { PROFILED_AGENTS, setUpAgent } from '../support/harness.js';

const PATIENCE = 180_000;
const submit = (plan) => ({ mcp: 'planguard/exit_plan_mode', input: { plan: planText(plan) } });

async function setUp(name) {
  const agent = await setUpAgent(name, { files: PROJECT });
  withPlanCommands(agent.box);
  return agent;
}

async function answer(term, shown, key) {
  await term.waitFor(shown, PATIENCE);
  await term.answer(key);
}

describe.each(['claude', 'codex'])('%s', (name) => {
  test('explores, asks, submits, revises, builds within the scope, and is verified', async () => {
    const { box, interactive } = await setUp(name);
    const term = await interactive();
    const turn = term.turn([
      { shell: 'cat src/a.js README.md' },
      { mcp: 'planguard/ask_user', input: { question: 'Which file?', options: ['Both', 'Only a'] } },
      submit({ files: ['src/a.js', 'src/b.js'] }),
      submit(),
      { shell: 'echo outside > src/b.js' },
      { read: 'src/a.js' },
      { edit: 'src/a.js', from: 'a', to: 'fixed' },
      { mcp: 'planguard/complete_step', input: { step: 1 } },
    ]);
    await answer(term, 'Another answer', '2');
    await answer(term, 'version 1', 'c');
    await term.waitFor('What should change?');
    term.type('Leave b alone\r');
    await answer(term, 'version 2', 'y');
    await answer(term, 'Widen the plan?', 'n');
    const [explored, answered, revised, approved, refused] = await turn;
    expect(explored).toContain('read me');
    expect(answered).toContain('Only a');
    expect(revised).toContain('Leave b alone');
    expect(approved).toMatch(/approved the plan.*# Fix a/s);
    expect(refused).toContain('planguard: refused to write src/b.js');
    expect([box.read('src/a.js'), box.read('src/b.js')]).toEqual(['fixed\n', 'b\n']);
    await term.waitFor('steps 1/2');

    expect(await box.plan('verify')).toContain('Verification passed');
    expect(await box.planEvents()).toEqual([
      'asked',
      'submitted',
      'revised',
      'submitted',
      'approved',
      'step',
      'verified',
    ]);
    expect((await box.planguard(['log', '--why', 'src/a.js'])).stdout).toContain('Fix a');
  });

  test.each([
    { key: 'f', remembers: false },
    { key: 'y', remembers: true },
  ])('approval ($key) restarts it with build mode’s model', async ({ key, remembers }) => {
    const { box, interactive, model } = await setUp(name);
    const fast = { claude: 'claude-haiku-4-5', codex: 'gpt-5.4' }[name];
    box.write(
      join(box.home, `.config/planguard/agents/${name}.toml`),
      `version = 1\n[modes]\nbuild = ["--model", "${fast}"]\n`,
    );
    const term = await interactive();
    model.add({ shell: 'echo $((6 * 7))-explored' }, submit(), { shell: 'echo fixed > src/a.js' });
    await term.send('plan it', () => model.requests.length > 0);
    await answer(term, 'version 1', key);
    await until(
      () => box.read('src/a.js') === 'fixed\n',
      () => term.text(),
      PATIENCE,
    );
    expect(model.requests.at(-1).model).toBe(fast);
    expect(model.heard()).toContain('The user approved the plan');
    expect(model.heard().includes('42-explored')).toBe(remembers);
  });

  test('is told of an approval that comes after its turn', async () => {
    const { box, interactive, model } = await setUp(name);
    const term = await interactive();
    await term.turn([{ write: '.planguard/plans/fix.md', content: planText() }]);
    model.add({ shell: 'echo fixed > src/a.js' });
    await box.plan('approve', '--yes');
    await until(
      () => box.read('src/a.js') === 'fixed\n',
      () => term.text(),
      PATIENCE,
    );
    expect(model.heard()).toContain('grep -q fixed');
  });

  test('a headless plan is approved after the run, and resumed', async () => {
    const { box, headless, model } = await setUp(name);
    await headless([submit()]);
    await box.plan('approve', '--yes');
    model.add({ shell: 'echo fixed > src/a.js' });
    await box.plan('resume');
    expect(model.heard()).toContain('The user approved the plan');
    expect(box.read('src/a.js')).toBe('fixed\n');
  });
});

test.each(PROFILED_AGENTS)('%s, gated, reads before it edits, and apply verifies', async (name) => {
  const { box, headless } = await setUp(name);
  const copy = async () => (await box.log()).find(({ kind }) => kind === 'proposal').path;
  const edit = async () => ({ edit: join(await copy(), 'src/a.js'), from: 'a', to: 'fixed' });
  const { results } = await headless(
    [
      { shell: writesPlan(planText({ files: ['src/*.js'] })) },
      () => box.plan('approve', '--yes'),
      { shell: 'grep -r b src; sed -i s/b/x/ src/b.js' },
      edit,
      { shell: 'grep -c fixed src/a.js' },
      async () => ({ read: join(await copy(), 'src/a.js') }),
      // A real model takes this long to answer.
      () => sleep(500).then(edit),
    ],
    { flags: ['--gated'] },
  );
  expect(results[2]).toContain('Read src/b.js first');
  expect(results[4]).toMatch(/^(?:Output: )?0$/m);
  expect(box.read('src/a.js')).toBe('a\n');
  expect(await box.planguard(['apply', '--yes'])).toMatchObject({ status: 0 });
  expect([box.read('src/a.js'), box.read('src/b.js')]).toEqual(['fixed\n', 'b\n']);
  expect(await box.planEvents()).toEqual(['submitted', 'approved', 'verified']);
});

test('Claude Code’s own plan mode is planguard’s', async () => {
  const { box, interactive, model } = await setUp('claude');
  const term = await interactive({ mode: 'agent' });
  const ownFile = () => join(box.home, /\.claude\/plans\/[\w-]+\.md/.exec(model.heard())[0]);
  const turn = term.turn([
    { tool: 'EnterPlanMode' },
    () => term.waitForMode('plan').then(() => ({ write: ownFile(), content: planText() })),
    { tool: 'ExitPlanMode' },
    { shell: 'echo fixed > src/a.js' },
  ]);
  await answer(term, 'Build mode may change', 'y');
  await turn;
  expect(await box.planJson()).toMatchObject({ status: 'approved', path: expect.stringContaining('/.claude/plans/') });
  expect([await box.mode(), box.read('src/a.js')]).toEqual(['build', 'fixed\n']);
});

test('a plan in Gemini CLI’s own folder is adopted', async () => {
  const { box, headless, model } = await setUp('gemini');
  const folder = () => join(box.home, /\.gemini\/tmp\/[\w/-]+\/plans/.exec(model.heard())[0]);
  const steps = [() => ({ write: `${folder()}/fix.md`, content: planText() })];
  await headless(steps, { checks: true, args: ['--approval-mode', 'plan'] });
  expect(await box.planJson()).toMatchObject({ files: ['src/a.js'], path: expect.stringContaining('/.gemini/') });
});
