// What an agent's own sandbox kept from its commands stays kept once planguard has replaced it.
import { describe, expect, test } from 'vitest';
import { createSandbox, users } from '../support/sandbox.js';
import { installAgent } from './support.js';

const FILES = { '.env': 'x', 'docs/a': 'x', 'src/a': 'x', '../home/private/a': 'x', '../home/private/open/a': 'x' };
const TRIES = {
  env: 'cat .env',
  private: 'cat ~/private/a',
  open: 'cat ~/private/open/a',
  docs: 'echo x > docs/a',
  src: 'echo x > src/a',
  variable: 'printenv TOKEN || grep -q TOKEN= /proc/$PPID/environ',
};

/** The names of the tries that succeed as the model's commands. */
async function setUp(name, file, settings, user) {
  const box = createSandbox({ ...user, files: { ...FILES, [file]: settings } });
  box.env.TOKEN = 'dummy';
  const tries = `Object.entries(${JSON.stringify(TRIES)}).filter(([, line]) => spawnSync('sh', ['-c', line]).status === 0)`;
  installAgent(box, name, `console.log(${tries}.map(([what]) => what).join(' '))`);
  expect((await box.run([name])).stdout).toBe(`${Object.keys(TRIES).join(' ')}\n`);
  return box.planguard(['--mode', 'agent', '--', name]);
}

const claude = (enabled) =>
  JSON.stringify({
    permissions: { deny: ['Read(.env)', 'Bash(rm:*)'] },
    sandbox: {
      enabled,
      filesystem: { denyRead: ['~/private'], allowRead: ['~/private/open'], denyWrite: ['~/../work/docs'] },
      credentials: { envVars: [{ name: 'TOKEN', mode: 'deny' }] },
    },
  });

describe.each(users)('as root: $root', (user) => {
  test('Claude Code’s denied reads, denied writes and withheld variables', async () => {
    expect((await setUp('claude', '../home/.claude/settings.json', claude(true), user)).stdout).toBe('open src\n');
  });
});

test('a sandbox that was off kept nothing', async () => {
  const { stdout } = await setUp('claude', '../home/.claude/settings.json', claude(false));
  expect(stdout).toBe('env private open docs src variable\n');
});

const codex = (profile) => [
  'codex',
  '../home/.codex/config.toml',
  `default_permissions = "mine"\n[permissions.mine]\n${profile}`,
];

test.each([
  [
    'extends = ":workspace"\nfilesystem = { "~/private" = "deny", ":workspace_roots" = { "**/.env" = "deny", docs = "read" } }',
    'src',
  ],
  [
    'filesystem = { ":minimal" = "read", "~/private/open" = "read", ":workspace_roots" = { "." = "read", src = "write" } }',
    'env open src',
  ],
])('Codex’s profile %s', async (profile, expected) => {
  expect((await setUp(...codex(profile))).stdout).toBe(`${expected} variable\n`);
});

test('what can’t be carried over stops the start, and is named', async () => {
  const { status, stderr } = await setUp(...codex('filesystem = { ":tmpdir" = "deny" }'));
  expect([status, stderr]).toEqual([125, expect.stringContaining("codex's permissions.mine.filesystem")]);
});
