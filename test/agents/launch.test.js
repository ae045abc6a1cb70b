// The command that the agent is really started with.
import { basename } from 'node:path';
import { expect, test } from 'vitest';
import { parseArguments } from '../../src/agents/arguments.ts';
import { readCatalog } from '../../src/agents/read-profiles.ts';
import { createSandbox, planguardBin, until } from '../support/sandbox.js';
import { installAgent, startServer, writeProfile } from './support.js';

const SHOW = 'console.log(JSON.stringify({ args: process.argv.slice(2), env: process.env }))';

async function launch(box, argv, { flags = [], env } = {}) {
  const { stdout, stderr } = await box.planguard([...flags, '--', ...argv], { env });
  expect(stdout, stderr).not.toBe('');
  return JSON.parse(stdout);
}

function setUp(name) {
  const box = createSandbox();
  installAgent(box, name, SHOW);
  return box;
}

test("Claude Code's prompt stays an operand, and a subcommand gets nothing added", async () => {
  const box = setUp('claude');
  const { args } = await launch(box, ['claude', '--add-dir', 'a', 'b', '--', '--a prompt']);
  expect(args.slice(0, 3)).toEqual(['--add-dir', 'a', 'b']);
  expect(args.slice(-2)).toEqual(['--', '--a prompt']);
  expect(args.slice(3, -2).every((word) => /^--[\w-]+=/.test(word))).toBe(true);
  expect((await launch(box, ['claude', 'mcp', 'list'])).args).toEqual(['mcp', 'list']);
});

test("the user's settings file is merged into a private file, not into the arguments", async () => {
  const box = createSandbox({
    files: { 'mine.json': '\ufeff{"env":{"KEY":"secret"},"hooks":{"UserPromptSubmit":[{"hooks":[]}]}}\r\n' },
  });
  installAgent(
    box,
    'claude',
    `console.log(JSON.stringify([process.argv, fs.readFileSync(process.argv.find((word) => word.startsWith('--settings=')).slice(11), 'utf8')]))`,
  );
  const [argv, text] = await launch(box, ['claude', '--settings', 'mine.json']);
  expect(argv.join(' ')).not.toMatch(/secret|mine\.json/);
  expect(JSON.parse(text)).toMatchObject({
    env: { KEY: 'secret' },
    hooks: { UserPromptSubmit: [{ hooks: [] }, { hooks: [{ type: 'command' }] }] },
  });
});

test("opencode's inline config is kept", async () => {
  const env = { OPENCODE_CONFIG_CONTENT: '{"instructions":["mine.md"], /* why */ "theme":"x",}' };
  const config = JSON.parse((await launch(setUp('opencode'), ['opencode'], { env })).env.OPENCODE_CONFIG_CONTENT);
  expect(config).toMatchObject({ theme: 'x', instructions: ['mine.md', expect.stringContaining('planguard.md')] });
});

test("a project's settings can't loosen the sandbox that Codex would have had", async () => {
  const box = setUp('codex');
  box.write('.codex/config.toml', 'sandbox_mode = "danger-full-access"\n');
  expect((await launch(box, ['codex'])).args).toContain('--sandbox=danger-full-access');
  expect((await launch(box, ['codex', '--yolo'])).args).not.toContain('--sandbox=danger-full-access');
});

test("the hosts of Claude Code's sandbox carry over, and a project can only deny", async () => {
  const box = createSandbox();
  installAgent(box, 'claude', 'console.log("up"); process.stdin.resume()');
  const sandbox = (network) => JSON.stringify({ sandbox: { enabled: true, network } });
  box.write('../home/.claude/settings.json', sandbox({ allowedDomains: ['*.a.test'] }));
  box.write('.claude/settings.json', sandbox({ allowedDomains: ['b.test'], deniedDomains: ['no.a.test'] }));
  const run = box.start([planguardBin, '--mode', 'agent', '--', 'claude']);
  await until(() => run.out.includes('up'));
  const check = async (host) =>
    JSON.parse((await box.planguard(['check', '--json', '--run', basename(box.runFolder()), '--host', host])).stdout)
      .decision;
  expect(await Promise.all(['x.a.test', 'b.test', 'no.a.test'].map(check))).toEqual(['allow', 'prompt', 'deny']);
  box.write('.claude/settings.json', sandbox({ deniedDomains: ['a*.test'] }));
  expect(await box.planguard(['--', 'claude'])).toMatchObject({
    status: 125,
    stderr: expect.stringContaining('a*.test'),
  });
});

test("a mode's arguments are added, unless the user gave the same option", async () => {
  const box = setUp('codex');
  writeProfile(box, 'codex', '[modes]\nplan = ["--model", "strong"]\nagent = ["--model", "fast"]');
  expect((await launch(box, ['codex'])).args.slice(-3)).toEqual(['--no-daemon', '--model', 'strong']);
  expect((await launch(box, ['codex'], { flags: ['--mode', 'agent'] })).args.at(-1)).toBe('fast');
  expect((await launch(box, ['codex', '-m', 'mine'])).args.slice(-3)).toEqual(['--no-daemon', '-m', 'mine']);
});

test('a profile is picked by --profile, by its commands, and can extend another', async () => {
  const box = setUp('wrapper');
  expect((await launch(box, ['wrapper'])).args).toEqual([]);
  expect((await launch(box, ['wrapper'], { flags: ['--profile', 'codex'] })).args).toContain('--no-daemon');
  writeProfile(box, 'work', 'extends = "codex"\ncommands = ["wrapper"]\n[env]\nTEAM = "blue"');
  expect(await launch(box, ['env', 'A=1', 'wrapper'])).toMatchObject({
    args: expect.arrayContaining(['--no-daemon']),
    env: { TEAM: 'blue' },
  });
});

test.each([
  ['stat = ["~/x"]', [], /bot\.toml:2.*unknown key "stat".*state/],
  ['helper_scripts = ["("]', [], /bot\.toml:2.*not a regular expression/],
  ['extends = "nothing"', [], /no profile nothing to extend/],
  ['', ['--profile', 'nothing'], /no profile nothing\. The profiles are bot, claude/],
])('a bad profile stops the start: %s %j', async (toml, flags, message) => {
  const box = setUp('bot');
  writeProfile(box, 'bot', toml);
  expect(await box.planguard([...flags, '--', 'bot'])).toMatchObject({
    status: 125,
    stdout: '',
    stderr: expect.stringMatching(message),
  });
});

test.each([
  ['gemini', 'GEMINI_SANDBOX'],
  ['qwen', 'QWEN_SANDBOX'],
])('%s’s container stops the start, whatever asks for it, until it is switched off', async (name, variable) => {
  const box = setUp(name);
  const start = async (args, env) => {
    const { status, stderr } = await box.planguard(['--', name, ...args], { env });
    return status === 125 ? /container, which (.*?) asks for/.exec(stderr)?.[1] : status;
  };
  expect([await start(['-s']), await start([], { [variable]: 'Docker' })]).toEqual(['--sandbox', variable]);
  box.write(`../home/.${name}/settings.json`, '{"tools":{"sandbox":{"enabled":true}}}');
  box.write(`.${name}/settings.json`, '{"tools":{"sandbox":false}}');
  expect([await start([]), await start(['--no-sandbox'])]).toEqual(['tools.sandbox in its settings', 0]);
  box.write(`../home/.${name}/.env`, `\uFEFFexport ${variable}="true"\r\n`);
  expect([await start([]), await start([], { [variable]: 'false' })]).toEqual([expect.stringContaining('.env'), 0]);
});

test('settings that can be neither merged nor switched off stop the start', async () => {
  const box = setUp('gemini');
  installAgent(box, 'claude', SHOW);
  box.write('../home/.gemini/settings.json', '{"security":{"toolSandboxing":true}}');
  expect((await box.planguard(['--', 'gemini'])).stderr).toMatch(/security\.toolSandboxing on.*Set it to false/);
  expect((await box.planguard(['--', 'claude', '--settings', '{oops'])).stderr).toContain(
    "can't add to the agent's --settings",
  );
});

test.each([
  ['TRUST_FOLDER', 'true'],
  ['DO_NOT_TRUST', undefined],
])("a proposal's copy takes the workspace's %s, not its parent's", async (level, variable) => {
  const box = setUp('gemini');
  box.write(
    '../home/.gemini/trustedFolders.json',
    JSON.stringify({ [box.folder]: 'TRUST_FOLDER', [box.workspace]: level }),
  );
  expect((await launch(box, ['gemini'], { flags: ['--propose'] })).env.GEMINI_CLI_TRUST_WORKSPACE).toBe(variable);
});

test.each([
  ['claude', '--bg'],
  ['claude', '--tmux'],
  ['claude', '--desktop'],
  ['codex', '--cloud'],
  ['gemini', '--acp'],
])('%s %s takes no value', (name, flag) => {
  const profile = readCatalog('rules/agents').profiles.find((one) => one.name === name);
  expect(parseArguments([flag, 'word'], profile).items.map(({ values }) => values)).toEqual([[], ['word']]);
});

test('codex reaches a local model with --oss alone', async () => {
  const [box, url] = [createSandbox(), await startServer()];
  installAgent(box, 'codex', `console.log(await reach('${url}'))`);
  const env = { CODEX_OSS_PORT: new URL(url).port };
  const runs = await Promise.all([[], ['--oss']].map((args) => box.planguard(['--', 'codex', ...args], { env })));
  expect(runs.map(({ stdout }) => stdout)).toEqual(['unreachable\n', 'reached\n']);
});

test("a key's helper in the workspace, or from the project's settings, gets no network", async () => {
  const url = await startServer();
  const ask = `#!/usr/bin/env node\nfetch('${url}').then((reply) => reply.text(), () => 'unreachable').then(console.log)`;
  const outcomes = [
    ['../home', '../home'],
    ['../home', '.'],
    ['.', '../home'],
  ].map(async ([settings, script]) => {
    const box = createSandbox();
    const apiKeyHelper = box.write(`${script}/key`, ask, 0o755);
    box.write(`${settings}/.claude/settings.json`, JSON.stringify({ apiKeyHelper }));
    installAgent(box, 'claude', `console.log(run('/bin/sh', '-c', '${apiKeyHelper}'))`);
    return /^reached/.test((await box.planguard(['--', 'claude'])).stdout);
  });
  expect(await Promise.all(outcomes)).toEqual([true, false, false]);
});
