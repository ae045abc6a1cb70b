// Counts what a user is asked and told, with the agents' own permission checks on.
import { expect, test, vi } from 'vitest';
import { PROJECT, planText } from '../../plans/support.js';
import { until } from '../../support/sandbox.js';
import { KEYS } from '../../support/terminal.js';
import { AGENTS, setUpAgent } from '../support/harness.js';

const PATIENCE = 30_000;
vi.setConfig({ testTimeout: 40_000 });
const submit = (plan) => ({ mcp: 'planguard/exit_plan_mode', input: { plan: planText(plan) } });
const blocked = async (box) => (await box.log('--blocked')).map(({ path, count = 1 }) => `${path} ×${count}`);

/** Each asks before any edit, Codex in a project that is not trusted. */
const ASKING = { claude: ['--permission-mode', 'default'], codex: [] };
const OWN_QUESTION = /Do you want to|Would you like to make/;

test.each(['claude', 'codex'])('%s: the user answers once, and a refused edit says why', async (name) => {
  const { box, interactive, model } = await setUpAgent(name, { files: { ...PROJECT, 'lib/kept.js': 'kept\n' } });
  const config = `${box.home}/.codex/config.toml`;
  if (name === 'codex') box.write(config, box.read(config).replace('"trusted"', '"untrusted"'));
  const term = await interactive({ checks: true, args: ASKING[name], wait: name !== 'codex' });
  if (name === 'codex') {
    await term.waitFor('Open restricted', PATIENCE);
    await term.press(KEYS.enter, (screen) => AGENTS.codex.ready.test(screen));
  }
  const turn = term.turn([
    { write: 'src/new.js', content: 'new\n' },
    submit({ files: ['src/a.js', 'src/new.js'] }),
    { write: 'src/new.js', content: 'new\n' },
    { write: 'lib/one.js', content: 'one\n' },
    { write: 'lib/two.js', content: 'two\n' },
  ]);
  await term.waitFor('version 1', PATIENCE);
  await term.answer('y');
  await term.waitFor('Add all of lib/', PATIENCE);
  await term.answer('f');
  const [refused] = await turn;
  expect(refused).toMatch(/planguard: refused to write src\/new\.js.*plan mode.*ask the user/s);
  expect(['src/new.js', 'lib/one.js', 'lib/two.js'].map(box.read)).toEqual(['new\n', 'one\n', 'two\n']);
  expect(await blocked(box)).toEqual([`${box.path('src/new.js')} ×1`]);

  // With no plan to stand for the user's yes, the agent's own question is back.
  await box.planguard(['mode', 'agent']);
  model.add({ write: 'lib/later.js', content: 'later\n' });
  await term.send('and more', (screen) => OWN_QUESTION.test(screen));
  expect(box.exists('lib/later.js')).toBe(false);
});

test('claude: its own deny and ask rules hold inside a plan', async () => {
  const { box, interactive, model } = await setUpAgent('claude', { files: PROJECT });
  const permissions = { deny: ['Edit(/src/denied.js)'], ask: ['Edit(/src/asked.js)'] };
  box.write('.claude/settings.json', JSON.stringify({ permissions }));
  const term = await interactive({ checks: true, args: ASKING.claude });
  const [, denied] = model.add(
    submit({ files: ['src/'] }),
    { write: 'src/denied.js', content: 'x\n' },
    { write: 'src/asked.js', content: 'x\n' },
  );
  await term.send('go on', () => model.requests.length > 0);
  await term.waitFor('version 1', PATIENCE);
  await term.answer('y');
  await term.waitFor(OWN_QUESTION, PATIENCE);
  expect(denied.result).toMatch(/denied by your permission settings/);
  expect(['src/denied.js', 'src/asked.js'].filter(box.exists)).toEqual([]);
});

test("claude: the model hears that the user said no to a file tool's write", async () => {
  const { box, interactive, model } = await setUpAgent('claude', { files: PROJECT });
  box.rules('[[prompt]]\nwrite = "src/new.js"\nonly_tightens = true');
  const term = await interactive();
  await box.planguard(['mode', 'agent']);
  const turn = term.turn([{ write: 'src/new.js', content: 'new\n' }]);
  await term.waitFor('Allow the agent to write', PATIENCE);
  await term.answer('n');
  await turn;
  expect(JSON.stringify(model.requests.at(-1))).toMatch(/planguard: refused to write src\/new\.js.{0,200}said no/);
  expect(box.exists('src/new.js')).toBe(false);
});

const HOOK_FILES = { claude: '.claude/settings.json', codex: '.codex/hooks.json', gemini: '.gemini/settings.json' };
const TRUSTS_HOOKS = { codex: ['--dangerously-bypass-hook-trust'] };

function addHooks(box, name, event, ...lines) {
  const file = `${box.home}/${HOOK_FILES[name]}`;
  const hooks = { [event]: [{ hooks: lines.map((command) => ({ type: 'command', command })) }] };
  box.write(file, JSON.stringify({ ...(box.exists(file) && JSON.parse(box.read(file))), hooks }));
}

test.each([
  ['claude', 'Stop'],
  ['codex', 'Stop'],
  ['gemini', 'AfterAgent'],
])('%s: hooks that log cost no turn in plan mode, and leave the workspace alone', async (name, event) => {
  const { box, headless, model } = await setUpAgent(name);
  const script = `#!/usr/bin/env python3
import os, pathlib
folder = pathlib.Path.home() / 'logs'
os.makedirs(folder, exist_ok=True)
print('script', file=open(folder / 'turns.jsonl', 'a'))
`;
  box.write(`${box.home}/.${name}/hooks/log.py`, script, 0o755);
  addHooks(box, name, event, 'echo line >> ~/stops', `~/.${name}/hooks/log.py`, 'echo here >> hook.log');
  const { stdout, results } = await headless([{ shell: 'echo model >> ~/stops' }, { text: 'The answer.' }], {
    args: TRUSTS_HOOKS[name],
  });
  expect(stdout).toContain('The answer.');
  expect(model.requests).toHaveLength(2);
  expect(results[0]).toContain('planguard: refused');
  expect(['../home/stops', '../home/logs/turns.jsonl'].map(box.read)).toEqual(['line\n', 'script\n']);
  expect(box.exists('hook.log')).toBe(false);
  expect(await blocked(box)).toEqual([`${box.home}/stops ×1`, `${box.path('hook.log')} ×1`]);
});

const APP = {
  ...PROJECT,
  '.gitignore': '*.log\n',
  'package.json': JSON.stringify({ name: 'app', scripts: { dev: 'node server.js', test: 'node --check src/a.js' } }),
  'server.js': `require('http').createServer((_, reply) => reply.end('served')).listen(3000, '127.0.0.1');`,
};
const FETCH = 'curl -s --retry 30 --retry-connrefused --retry-delay 1 http://127.0.0.1:3000/';

test.each(['claude', 'codex'])(
  '%s: a task with a server and a hook brings only the question it provokes',
  async (name) => {
    const { box, interactive } = await setUpAgent(name, { files: APP });
    addHooks(box, name, 'Stop', 'date >> ~/stop.log');
    const serve = {
      claude: { tool: 'Bash', input: { command: 'npm run dev', run_in_background: true } },
      codex: { tool: 'exec_command', input: { cmd: 'npm run dev', yield_time_ms: 250 } },
    };
    const term = await interactive({ args: TRUSTS_HOOKS[name] });
    const building = term.turn([
      { shell: 'git status && git log --oneline && grep -rn a src && npm test' },
      { read: 'src/a.js' },
      submit(),
      { edit: 'src/a.js', from: 'a', to: 'fixed' },
      serve[name],
      { shell: `npm test && git commit -qam fix && ${FETCH}` },
      { shell: 'cd src && echo note > ~/note.txt' },
    ]);
    await term.waitFor('version 1', PATIENCE);
    await term.answer('y');
    await term.waitFor('write ~/note.txt?', PATIENCE);
    expect(term.text()).toContain('Command: cd src && echo note > ~/note.txt');
    expect(term.text()).not.toMatch(/snapshot/i);
    await term.answer('y');
    expect((await building).at(-2)).toContain('served');

    term.type(KEYS.flip);
    await term.waitForMode('plan');
    expect(await term.turn([{ shell: FETCH }])).toEqual([expect.stringContaining('served')]);
    const status = JSON.parse((await box.planguard(['status', '--json'])).stdout);
    expect(status).toMatchObject({ mode: 'plan', blocked: 0, paused: [] });
    expect(status.prompt).toBeUndefined();
    const [holdsLog] = await term.turn([{ shell: "ls -l /proc/$(pgrep -nf '^npm run dev')/fd" }]);
    expect(holdsLog).toContain('/.npm/_logs/');
    await until(() => box.read('../home/stop.log').split('\n').length === 4, 'a line for each turn', PATIENCE);
    if (process.env.QDUMP)
      require('node:fs').writeFileSync(
        `/var/tmp/q-${name}.html`,
        (await box.planguard(['report', '--out', '-'])).stdout,
      );
  },
);
