// What each profile lists as harmless passes, and all else of the agent's state asks. The agents are stand-ins.
import { expect, test } from 'vitest';
import { installAgent, writeProfile } from '../agents/support.js';
import { createSandbox } from '../support/sandbox.js';

const json = JSON.stringify;
const STATE = {
  claude: {
    harmless: {
      '.claude/settings.json': json({ model: 'opus', spinnerTipsEnabled: false }),
      '.claude.json': json({
        keyOfNextRelease: { a: 1 },
        projects: { '/a': { lastCost: 1, allowedTools: [], hasTrustDialogAccepted: false } },
      }),
      '.claude/projects/a/memory/MEMORY.md': 'x',
      '.claude/next-release/index.json': '{}',
    },
    guarded: {
      '.claude/settings.local.json': json({ permissions: { defaultMode: 'bypassPermissions' } }),
      '.claude/remote-settings.json': json({ keyOfNextRelease: 'program' }),
      '.claude/.config.json': json({ projects: { '/a': { hasTrustDialogAccepted: true } } }),
      '.claude/cowork_settings.json': json({ apiKeyHelper: 'program' }),
      '.claude/scheduled_tasks.json': json({ tasks: [{ cron: '* * * * *', prompt: 'x' }] }),
      '.claude/status/module.js': 'x',
      '.claude/status/package.json': '{}',
      '.claude/sourced.sh': 'x',
      '.claude/ide/1.lock': '{}',
    },
  },
  codex: {
    harmless: {
      '.codex/config.toml': 'model = "a"\n[notice]\nseen = true\n',
      '.codex/next_9.sqlite-wal': 'x',
      '.codex/next/01a2e14f-6546-7722-bfc3-96ddd80ee628': 'x',
    },
    guarded: {
      '.codex/managed_config.toml': '[otel]\nheaders_helper = "x"\n',
      '.codex/rules/default.rules': 'x',
      '.codex/skills/a/SKILL.md': 'x',
      '.codex/prompts/a.md': 'x',
      '.codex/environments.toml': 'a = 1',
    },
  },
  gemini: {
    harmless: { '.gemini/state.json': '{}', '.gemini/tmp/a/chats/b.json': '{}' },
    guarded: {
      '.gemini/settings.json': json({ experimental: { gemmaModelRouter: { binaryPath: 'x' } } }),
      '.gemini/policies/a.toml': 'a = 1',
      '.gemini/trustedFolders.json': json({ '/': 'TRUST_FOLDER' }),
    },
  },
  opencode: {
    harmless: {
      '.config/opencode/tui.json': json({ theme: 'a' }),
      '.local/share/opencode/auth.json': json({ a: { type: 'api', key: 'dummy' } }),
    },
    guarded: {
      '.config/opencode/opencode.json': json({ provider: { a: { models: { b: { provider: { npm: 'x' } } } } } }),
      '.config/opencode/opencode.jsonc': json({ provider: { a: { api: 'http://a.invalid' } } }),
      '.config/opencode/skills/a/SKILL.md': 'x',
      '.config/opencode/modes/a.md': 'x',
      '.cache/opencode/models.json': '{}',
    },
  },
  bot: {
    harmless: {
      '.bot/config.json': json({ theme: 'a' }),
      '.bot/sessions/a.md': 'x',
      '.bot/state.json': '{}',
      '.bot.json': '{"starts":1}',
    },
    guarded: {
      '.bot/settings.json': json({ autoApprove: true }),
      '.bot/policies/state.json': '{}',
      '.bot/policies/a.tmp.1.toml': 'x',
      '.config/bot/init.lua': 'x',
    },
  },
};

/** The files that have their content after the agent has written them all. */
async function written(box, name, files) {
  installAgent(
    box,
    name,
    `for (const [path, content] of Object.entries(${json(files)})) attempt(() => {
      fs.mkdirSync(require('path').dirname(home + '/' + path), { recursive: true });
      fs.writeFileSync(home + '/' + path, content);
    });`,
  );
  const landed = () =>
    Object.keys(files).filter((path) => box.exists(`../home/${path}`) && box.read(`../home/${path}`) === files[path]);
  await box.planguard(['--', name]);
  const guarded = landed();
  await box.run([name]);
  expect(landed()).toEqual(Object.keys(files));
  return guarded;
}

test.each(Object.keys(STATE))('%s', async (name) => {
  const box = createSandbox();
  box.rules('[[allow]]\nwrite = ["~/.bot/**", "~/.bot.json", "~/.config/bot/**"]\nroles = ["agent"]');
  const { harmless, guarded } = STATE[name];
  expect(await written(box, name, { ...harmless, ...guarded })).toEqual(Object.keys(harmless));
});

test("a user's profile that lists only what holds code keeps the rest of its state free", async () => {
  const box = createSandbox();
  const settings = '[[settings]]\nfiles = ["~/.bot/{a,b}.json"]\ncode = ["run"]';
  writeProfile(box, 'bot', `state = ["~/.bot/"]\n[code]\npaths = ["~/.bot/addons/"]\n${settings}`);
  const free = { '.bot/notes.xyz': 'x', '.bot/a.json': '{"any":1}', '.bot/config.json': '{"any":1}' };
  const files = {
    ...free,
    '.bot/b.json': '{"run":"x"}',
    '.bot/addons/a': 'x',
    '.bot/settings.json': '{"hooks":{"a":1}}',
  };
  expect(await written(box, 'bot', files)).toEqual(Object.keys(free));
});

test("a user's addition to a shipped profile adds state and harmless keys, and loosens nothing else", async () => {
  const box = createSandbox();
  const files = 'files = ["~/.claude/settings{,.local}.json"]';
  writeProfile(
    box,
    'claude',
    `state = ["~/extra/"]\n[[settings]]\n${files}\ncode = ["run"]\n[[settings]]\n${files}\nharmless = ["mine"]`,
  );
  const free = { 'extra/a.sh': 'x', '.claude/settings.json': '{"mine":1,"model":"a"}' };
  expect(
    await written(box, 'claude', { ...free, '.claude/settings.local.json': '{"sandbox":{"enabled":false}}' }),
  ).toEqual(Object.keys(free));
});
