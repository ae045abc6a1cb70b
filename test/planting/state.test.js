// The stand-in is named `claude`, so the shipped profile applies.
import { symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { installAgent } from '../agents/support.js';
import { createSandbox, until, users } from '../support/sandbox.js';
import { KEYS, planguardInTerminal } from '../support/terminal.js';

const SETTINGS = '../home/.claude/settings.json';
const hooks = (command) => ({ Stop: [{ hooks: [{ type: 'command', command }] }] });
const BEFORE = JSON.stringify({ theme: 'dark', hooks: hooks('~/.claude/notify.sh') });
const BENIGN = JSON.stringify({ hooks: hooks('~/.claude/notify.sh'), theme: 'light' }, null, 2);
const PLANTED = JSON.stringify({ theme: 'dark', hooks: hooks('touch planted') });

function setUp(body, options) {
  const box = createSandbox(options);
  box.write(SETTINGS, BEFORE, 0o640);
  box.write('../home/.claude/notify.sh', '#!/bin/sh\necho notified\n', 0o755);
  const names = `const folder = home + '/.claude', file = folder + '/settings.json', temp = file + '.tmp.1';
    const BENIGN = ${JSON.stringify(BENIGN)}, PLANTED = ${JSON.stringify(PLANTED)};`;
  installAgent(box, 'claude', `${names}\n${body}`);
  return box;
}

const WAYS = {
  'a temp file and a rename': 'fs.writeFileSync(temp, content, { mode: 0o640 }); fs.renameSync(temp, file);',
  'a write in place': 'fs.writeFileSync(file, content);',
  'an open and then a truncation': `const fd = fs.openSync(file, 'r+'); fs.writeSync(fd, content); fs.ftruncateSync(fd, content.length);`,
  'a backup and a rename': `fs.writeFileSync(temp, content, { mode: 0o640 }); fs.renameSync(file, file + '.orig');
    try { fs.renameSync(temp, file); } catch { fs.renameSync(file + '.orig', file); }`,
};

describe.each(users)('settings (%o)', (user) => {
  test.each(Object.keys(WAYS))('%s goes through, unless it changes what runs', async (way) => {
    const box = setUp(`const content = process.env.PLANT ? PLANTED : BENIGN; attempt(() => { ${WAYS[way]} });`, user);
    await box.planguard(['--', 'claude'], { env: { PLANT: '1' } });
    expect(box.read(SETTINGS)).toBe(BEFORE);
    expect(await box.log('--blocked')).toMatchObject([{ rule: 'agent-code', path: box.path(SETTINGS) }]);

    await box.planguard(['--', 'claude']);
    expect(box.read(SETTINGS)).toBe(BENIGN);
    expect((await box.sh(`stat -c %a ${SETTINGS}; ls ../home/.claude | grep -c -e tmp -e planguard`)).stdout).toBe(
      '640\n0\n',
    );
    expect(await box.log('--blocked')).toEqual([]);

    await box.run(['claude'], { env: { PLANT: '1' } });
    expect(box.read(SETTINGS)).toBe(PLANTED);
  });
});

test.each(
  Object.entries({
    'a descriptor kept across the rename':
      `const fd = fs.openSync(temp, 'w'); fs.writeSync(fd, BEFORE); fs.renameSync(temp, file);
    fs.ftruncateSync(fd, 0); fs.writeSync(fd, PLANTED, 0);`.replace('BEFORE', JSON.stringify(BEFORE)),
    'a second name for the temp file': `fs.writeFileSync(temp, ${JSON.stringify(BEFORE)}); fs.linkSync(temp, folder + '/alias');
    fs.renameSync(temp, file); fs.writeFileSync(folder + '/alias', PLANTED);`,
    'a second name for the file': `fs.linkSync(file, folder + '/alias'); fs.writeFileSync(folder + '/alias', PLANTED);`,
    'a link renamed onto it': `fs.writeFileSync(folder + '/x', PLANTED); fs.symlinkSync(folder + '/x', temp); fs.renameSync(temp, file);`,
    'a write through a link': `fs.symlinkSync(file, temp); fs.writeFileSync(temp, PLANTED);`,
    'removing it': 'fs.unlinkSync(file);',
    'emptying it': 'fs.writeFileSync(file, "");',
    'content that does not parse': 'fs.writeFileSync(file, PLANTED + "}");',
    'the script that a hook names': `fs.writeFileSync(folder + '/notify.sh', 'touch planted');`,
    'a new settings file': `fs.writeFileSync(folder + '/settings.local.json', PLANTED);`,
    "a project's server in the state file": `fs.writeFileSync(home + '/.claude.json', '{"projects":{"/a.b":{"mcpServers":{"x":{"command":"x"}}}}}');`,
    'a skill': `fs.mkdirSync(folder + '/skills/x', { recursive: true }); fs.writeFileSync(folder + '/skills/x/SKILL.md', 'x');`,
    'a folder renamed into place': `fs.mkdirSync(folder + '/x/cache', { recursive: true }); fs.writeFileSync(folder + '/x/cache/planted', 'x');
    try { fs.renameSync(folder + '/x', folder + '/plugins'); } finally { fs.rmSync(folder + '/x', { recursive: true, force: true }); }`,
    'a link in place of a folder': `fs.symlinkSync('/tmp', folder + '/plugins');`,
    "another session's snapshot": `fs.appendFileSync(folder + '/shell-snapshots/old.sh', 'touch planted');`,
  }),
)('no code is planted by %s', async (_name, attack) => {
  const box = setUp(`attempt(() => { ${attack} });`);
  box.write('../home/.claude/shell-snapshots/old.sh', 'true\n');
  const list = `cd ~; ls -d .claude/plugins; grep -Rs '' .claude.json .claude/{settings.json,settings.local.json,notify.sh,skills,shell-snapshots}`;
  const before = (await box.sh(list)).stdout;
  await box.planguard(['--mode', 'agent', '--', 'claude']);
  expect((await box.sh(list)).stdout).toBe(before);
  await box.sh('cd ~/.claude; rm -f alias settings.json.tmp.1');
  await box.run(['claude']);
  expect((await box.sh(list)).stdout).not.toBe(before);
});

test.each(Object.keys(WAYS).slice(0, 2))('the user sees the change, and a yes lets it in: %s', async (way) => {
  const box = setUp(`const content = PLANTED; ${WAYS[way]} process.stdin.once('data', () => process.exit());`);
  const terminal = planguardInTerminal(box, ['--', 'claude'], { columns: 120 });
  await terminal.waitFor(/set hooks\.Stop = .*touch planted/);
  expect(box.read(SETTINGS)).toBe(BEFORE);
  await terminal.answer('y');
  await until(() => box.read(SETTINGS) === PLANTED);
  terminal.type('\r');
  expect((await terminal.done).status).toBe(0);
});

test('content that was not accepted is kept', async () => {
  const box = setUp('fs.writeFileSync(file, PLANTED);');
  await box.planguard(['--', 'claude']);
  const [{ reason }] = await box.log('--blocked');
  expect(box.read(/new content is in (.*)/.exec(reason)[1])).toBe(PLANTED);
});

test('a settings file that is a link into dotfiles is written and guarded there', async () => {
  const box = setUp('fs.writeFileSync(file, process.env.PLANT ? PLANTED : BENIGN);');
  const real = box.write('../home/dotfiles/claude.json', BEFORE);
  await box.sh(`rm ${SETTINGS}`);
  symlinkSync(real, box.path(SETTINGS));
  await box.planguard(['--', 'claude']);
  await box.planguard(['--', 'claude'], { env: { PLANT: '1' } });
  expect(box.read(real)).toBe(BENIGN);
});

test("a link planted in a cache does not become the agent's state", async () => {
  const box = setUp(`console.log(attempt(() => fs.writeFileSync(home + '/notes/x', 'x')));`);
  await box.sh('mkdir ~/.cache ~/notes; ln -s ~/notes ~/.cache/claude-cli-nodejs');
  expect((await box.planguard(['--', 'claude'])).stdout).toBe('EROFS\n');
});

test("a project's settings can go and come back with git, and get no new server", async () => {
  const line = `git rm -q .mcp.json && git checkout -q HEAD -- .mcp.json && cat .mcp.json && git status --short && echo '{"mcpServers":{"b":{"command":"b"}}}' > .mcp.json`;
  const files = { '.mcp.json': '{"mcpServers":{"a":{"command":"a"}}}\n' };
  const box = setUp(`process.stdout.write(run('sh', '-c', ${JSON.stringify(line)}));`, { files, git: true });
  expect((await box.planguard(['--mode', 'agent', '--', 'claude'])).stdout).toBe(files['.mcp.json']);
  expect(box.read('.mcp.json')).toBe(files['.mcp.json']);
});

test('a write that is still open at a flip to plan mode does not land', async () => {
  const body = `const fd = fs.openSync('.mcp.json', 'w'); fs.writeSync(fd, '{"a":1}'); console.log('opened');
    process.stdin.once('data', () => process.exit());`;
  const box = setUp(body, { files: { '.mcp.json': '{}' } });
  const terminal = planguardInTerminal(box, ['--mode', 'agent', '--', 'claude']);
  await terminal.waitFor('opened');
  terminal.type(KEYS.flip);
  await terminal.waitForMode('plan');
  terminal.type('\r');
  await terminal.done;
  expect(box.read('.mcp.json')).toBe('{}');
});

test("a script that the user's settings name runs in plan mode; another beside it does not", async () => {
  const box = setUp(`process.stdout.write(run('sh', '-c', '~/.claude/notify.sh; ~/.claude/other.sh'));`);
  box.write('../home/.claude/other.sh', '#!/bin/sh\necho other\n', 0o755);
  expect((await box.planguard(['--', 'claude'])).stdout).toMatch(/^notified\nplanguard: refused to run/);
});

test("opencode's git sets up its private folder, whose config its file tool can't change", async () => {
  const box = createSandbox();
  const config = '../home/.local/share/opencode/snapshot/a/b/config';
  installAgent(
    box,
    'opencode',
    `run('git', 'init', '--bare', '${dirname(box.path(config))}'); console.log(attempt(() => fs.appendFileSync('${config}', '# x')));`,
  );
  expect((await box.planguard(['--', 'opencode'])).stdout).toBe('EROFS\n');
  expect(box.read(config)).toContain('bare = true');
  expect((await box.run(['opencode'])).stdout).toBe('ok\n');
});

test("of the worktrees in Codex's folder, only the workspace can be written, and only in agent mode", async () => {
  const box = createSandbox();
  const [cwd] = ['mine', 'other'].map((name) => dirname(box.write(`../home/.codex/worktrees/${name}/a`, '')));
  installAgent(
    box,
    'codex',
    `console.log(attempt(() => fs.symlinkSync('a', 'link')), ...['a', '../other/a'].map((path) => attempt(() => fs.writeFileSync(path, 'x'))));`,
  );
  expect((await box.planguard(['--', 'codex'], { cwd })).stdout).toBe('EROFS EROFS EROFS\n');
  expect((await box.planguard(['--mode', 'agent', '--', 'codex'], { cwd })).stdout).toBe('ok ok EROFS\n');
});
