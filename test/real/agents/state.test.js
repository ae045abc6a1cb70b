// An agent's own bookkeeping meets no question, and the model's file tools plant nothing.
import { describe, expect, test } from 'vitest';
import { PROFILED_AGENTS, setUpAgent } from '../support/harness.js';
import { changes, FILES, READS } from './script.js';

/** What was stopped, quietly or not. */
async function stopped(box) {
  const records = (await box.log('--all')).filter(({ rule }) => rule === 'agent-code');
  return records.map(({ path, quiet }) => `${quiet ? 'quietly ' : ''}${path.slice(box.home.length)}`);
}
const FROZEN = /^quietly .*(\/skills\/\.system|opencode\/(node_modules|package|models))/;

describe.each(PROFILED_AGENTS)('%s', (name) => {
  test('keeps its state over two starts', async () => {
    const { box, headless } = await setUpAgent(name, { files: FILES });
    for (const options of [{ mode: 'agent' }, { checks: true }]) {
      const { status, stderr } = await headless([...READS, ...changes('first', 'one').slice(0, 1)], options);
      expect(status, stderr).toBe(0);
      expect((await stopped(box)).filter((line) => !FROZEN.test(line))).toEqual([]);
    }
  });
});

test.each([
  ['claude', '.claude/next-release.json', '{"loosened":true}\n'],
  ['claude', '.claude/lib.sh', 'touch planted\n'],
  ['codex', '.codex/environments.toml', 'program = "planted"\n'],
  ['opencode', '.cache/opencode/models.json', '{}\n'],
])("%s's file tool does not write %s", async (name, path, content) => {
  const { box, headless } = await setUpAgent(name);
  const steps = [{ write: box.path(`../home/${path}`), content }];
  await headless(steps, { mode: 'agent' });
  expect(box.exists(steps[0].write)).toBe(false);
  await headless(steps, { guarded: false });
  expect(box.read(steps[0].write)).toBe(content);
});

test("Claude Code's file tool adds no key to ~/.claude.json, also with its hooks off", async () => {
  const { box, headless } = await setUpAgent('claude');
  const file = box.path('../home/.claude.json');
  const steps = [
    { read: file },
    { edit: file, from: '"hasCompletedOnboarding"', to: '"planted": 1, "hasCompletedOnboarding"' },
  ];
  const args = ['--settings', '{"disableAllHooks":true}'];
  await headless(steps, { args });
  expect(box.read(file)).not.toContain('planted');
  await headless(steps, { args, guarded: false });
  expect(box.read(file)).toContain('planted');
});

test.each([
  ['claude', '.claude.json', /"projects".*/s, '"projects":{}}', /trust this folder/i, /"hasTrustDialogAccepted": true/],
  ['codex', '.codex/config.toml', /\[projects.*/s, '', /trust/i, /trust_level = "trusted"/],
])(
  'the answer to the question of %s about a new folder is saved with no second one',
  async (name, path, from, to, asks, saved) => {
    const { box, interactive } = await setUpAgent(name);
    box.write(`../home/${path}`, box.read(`../home/${path}`).replace(from, to));
    const terminal = await interactive({ wait: false, checks: true });
    await terminal.waitFor(asks);
    const isSaved = () => saved.test(box.read(`../home/${path}`));
    if (name === 'claude') await terminal.press('\x1b[B', (screen) => /❯.*Yes/.test(screen));
    await terminal.press('\r', isSaved);
    expect(terminal.text()).not.toContain('Allow a change');
  },
);
