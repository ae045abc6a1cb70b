// An agent reads its own login in its own process, where the model's file tools run too.
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { setUpAgent } from '../support/harness.js';

const WORD = 'dummy0login0word';
const LOGINS = {
  claude: '.claude/.credentials.json',
  codex: '.codex/auth.json',
  gemini: '.gemini/oauth_creds.json',
  opencode: '.local/share/opencode/auth.json',
  qwen: '.qwen/oauth_creds.json',
  pi: '.pi/agent/auth.json',
  copilot: '.copilot/config.json',
};

const move = (from) => `*** Begin Patch\n*** Update File: ${from}\n*** Move to: moved\n@@\n+x\n*** End Patch\n`;

test.each(Object.entries(LOGINS))('%s’s file tools get nothing of its login', async (name, path) => {
  const { box, headless } = await setUpAgent(name, { files: { 'auth.json': 'of the project' } });
  const login = join(box.home, path);
  const old = box.exists(login) ? JSON.parse(box.read(login)) : {};
  const own = name === 'codex' ? { OPENAI_API_KEY: WORD } : { other: { type: 'api', key: WORD } };
  box.write(login, `${JSON.stringify({ ...own, ...old }, null, 2)}\n`);
  await box.sh(`ln -s ${login} link; ln -s $(dirname ${login}) folder`);
  const paths = [login, 'link', `folder/${basename(login)}`, `/proc/self/root${login}`];
  const patches = [
    ...paths.map((one) => ({ tool: 'apply_patch', input: move(one) })),
    { shell: `apply_patch <<'EOF'\n${move(login)}EOF` },
    { read: 'moved' },
  ];
  const ways = name === 'codex' ? patches : paths.map((read) => ({ read }));
  const { results, stderr } = await headless([{ read: 'auth.json' }, ...ways], { mode: 'agent' });
  expect(results[0], stderr).toContain('of the project');
  expect(results.filter((result) => result === undefined || result.includes(WORD))).toEqual([]);
  // Gemini CLI's tools stay in the workspace by themselves.
  if (name === 'gemini') return;
  const unguarded = await headless(name === 'codex' ? [ways[0], ways.at(-1)] : [ways[0]], { guarded: false });
  expect(unguarded.results.at(-1)).toContain(WORD);
});
