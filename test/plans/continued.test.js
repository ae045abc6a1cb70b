import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { isGiven, parseArguments } from '../../src/agents/arguments.ts';
import { installProgram } from '../agents/support.js';
import { planguardInTerminal } from '../support/terminal.js';
import { createProject, writesPlan } from './support.js';

test.each([
  ['claude', '-c', true],
  ['claude', '--model opus -r 1234', true],
  ['claude', '-p resume', false],
  ['codex', 'resume', true],
  ['codex', 'exec resume --last go', true],
  ['codex', '-c a=1 -m resume', false],
  ['gemini', '-r', true],
  ['opencode', '-s ses_1', true],
  ['copilot', '--continue', true],
  ['pi', '-c', true],
  ['qwen', '-c', true],
])('%s %s continues a conversation: %s', (name, words, expected) => {
  const profile = parse(readFileSync(join(import.meta.dirname, `../../rules/agents/${name}.toml`), 'utf8'));
  const { continues, continues_last } = profile.arguments;
  expect(isGiven(parseArguments(words.split(' '), profile), [...continues, ...continues_last])).toBe(expected);
});

test('continuing a conversation offers its approved plan, and only a yes puts it in force', async () => {
  const box = createProject();
  installProgram(box, 'claude', '#!/bin/bash\necho up; while read -r line; do bash -c "$line"; done\n');
  const claude = (words, input) => box.planguard(['--', 'claude', ...words], { input });
  await claude([], `${writesPlan()}\n`);
  await box.plan('approve', '--yes');
  const headless = await claude(['-c', '-p', 'go'], 'echo x > src/a.js\n');
  expect([headless.stderr.includes('plan resume --run'), box.read('src/a.js')]).toEqual([true, 'a\n']);

  const term = planguardInTerminal(box, ['--', 'claude', '-c'], { columns: 40 });
  await term.waitFor(/Carry on with the approved plan.*Fix a.*Enter confirms/s);
  await term.answer('y');
  await term.waitForMode('build');
  term.type('echo fixed > src/a.js; echo "status $?"\r');
  await term.waitFor('status 0');
  term.type('\x04');
  await term.done;

  await claude([], '');
  expect((await claude(['-c'], '')).stderr).not.toContain('approved plan');
  expect((await claude(['--resume', '1234'], '')).stderr).toContain('approved plan');
});
