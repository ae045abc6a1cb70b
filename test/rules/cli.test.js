import { symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createSandbox } from '../support/sandbox.js';

async function check(box, ...args) {
  const { status, stdout, stderr } = await box.planguard(['check', '--json', ...args]);
  return { status, stderr, ...(stdout && JSON.parse(stdout)) };
}

describe('check', () => {
  test('names the deciding rule and those that it outranked', async () => {
    const box = createSandbox();
    const file = box.rules('[[prompt]]\ncommand = "git"\n[[deny]]\ncommand = "git log"\nreason = "No history."');
    const { status, stdout } = await box.planguard(['check', '--', 'git', '-C', '.', 'log']);
    expect(status).toBe(1);
    expect(stdout).toContain(`No history (${file}:4)`);
    expect(stdout).toContain(`outranked: prompt at ${file}:2`);
    expect(stdout).toMatch(/outranked: allow at rules\/git\.toml:\d+/);
  });

  test.each([
    ['git log | head -n 1 >/dev/null 2>&1; cat <<< "$HOME" > "$TMPDIR/a"', 'allow', []],
    ['for f in *.js; do cat "$f"; done; f() { ls; }; f; rm -f missing', 'allow', []],
    ['cd docs && LANG=C git -C .. tag wip', 'deny', ['run git -C .. tag wip']],
    ['(cd docs; : > a); : >> b', 'deny', ['write docs/a', 'write b']],
    [
      'cat <<END\n$(git push)\nEND\ndiff <(git stash) `git gc`',
      'deny',
      ['run git push', 'run git stash', 'run git gc'],
    ],
    ["env A=1 timeout 5 bash -lc 'git push'; find . -exec git add {} ';'", 'deny', ['run git push', 'run git add {}']],
    [
      'sed -i -e s/a/b/ docs/n.txt; chmod -x docs/n.txt',
      'deny',
      ['write docs/n.txt', 'change the permissions of docs/n.txt'],
    ],
    ['cp docs/n.txt . && rm -r docs', 'deny', ['write n.txt', 'delete docs']],
    [
      '$tool x; git $action; echo > "$out"; cd "$dir"; : > a',
      'unknown',
      ['run $tool x', "run git '$action'", 'write $out', 'write a'],
    ],
  ])('%j is %s', async (line, decision, stopped) => {
    const result = await check(createSandbox({ files: { 'docs/n.txt': '' } }), '-c', line);
    expect([result.decision, result.status]).toEqual([decision, decision === 'allow' ? 0 : 1]);
    expect(result.steps.filter((step) => step.decision !== 'allow').map((step) => step.subject)).toEqual(stopped);
  });

  test('judges a path where its links lead', async () => {
    const box = createSandbox();
    symlinkSync(`${box.home}/.bashrc`, box.path('dangling'));
    expect(await check(box, '--mode', 'agent', '--write', 'dangling')).toMatchObject({
      decision: 'prompt',
      path: `${box.home}/.bashrc`,
    });
  });

  test('knows a program that a rule names through a linked folder, but not its other names', async () => {
    const box = createSandbox();
    const tool = box.write('../home/usr/bin/tool', '', 0o755);
    symlinkSync('usr/bin', `${box.home}/bin`);
    symlinkSync('tool', `${box.home}/usr/bin/wipe`);
    box.rules('[[deny]]\ncommand = "~/bin/wipe"');
    const { steps } = await check(box, '--mode', 'agent', '-c', `~/usr/bin/wipe; ${tool}`);
    expect(steps.map(({ decision }) => decision)).toEqual(['deny', 'allow']);
  });

  test.each([
    [[], 'takes one of'],
    [['-c', 'ls', '--write', 'a'], 'takes one of'],
    [['-c', 'if (ls'], 'not valid bash'],
    [['--mode', 'agnet', '--', 'ls'], 'Did you mean "agent"?'],
    [['--rules', 'none.toml', '--', 'ls'], 'none.toml: there is no such file'],
  ])('%j is an error', async (args, message) => {
    expect(await check(createSandbox(), ...args)).toEqual({ status: 125, stderr: expect.stringContaining(message) });
  });
});

test('init writes a starter once, and list and test read it', async () => {
  const box = createSandbox();
  const file = `${box.home}/.config/planguard/rules.toml`;
  expect((await box.planguard(['rules', 'init'])).stdout).toContain(file);
  const edited = `${box.read(file)}[modes.review]\nextends = "plan"\n[[allow]]\ncommand = "tickets show"\nmodes = "plan"\nmisses = "tickets show 1"\n`;
  box.write(file, edited);
  await box.planguard(['rules', 'init']);
  expect(box.read(file)).toBe(edited);

  expect((await box.planguard(['rules', 'list'])).stdout).toMatch(
    /Your rules in plan, review:\n.*rules\.toml:\d+ \(user\)\n.*tickets show/,
  );
  expect((await box.planguard(['rules', 'list', '--mode', 'ask'])).stdout).not.toContain('tickets');
  expect(await box.planguard(['rules', 'test'])).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('"tickets show 1" should miss'),
  });
  box.write(file, edited.replace('\nmisses', '\nmatches'));
  expect((await box.planguard(['rules', 'test'])).status).toBe(0);
});

test('the schema describes the keys of a rule', async () => {
  const { stdout } = await createSandbox().planguard(['rules', 'schema']);
  expect(JSON.parse(stdout)).toMatchObject({ additionalProperties: false, properties: { allow: {}, modes: {} } });
  expect(stdout).toContain('"max_operands"');
});

test("a workspace's file tightens at once, and loosens only while its content is trusted", async () => {
  const text = `[[allow]]\nwrite = "a"\n[[prompt]]\nwrite = "b"\n[[deny]]\ncommand = "ls"\n[modes.safe]\nextends = "agent"\n`;
  const box = createSandbox({ files: { '.planguard/rules.toml': text } });
  const decisions = async () =>
    (await check(box, '-c', ': >a >b; ls')).steps
      .filter(({ kind }) => kind !== 'builtin')
      .map(({ decision }) => decision);
  expect(await decisions()).toEqual(['deny', 'deny', 'deny']);
  expect(await check(box, '--mode', 'safe', '--', 'cat')).toMatchObject({ status: 125 });
  expect((await box.guarded('echo > a')).stderr).toContain('planguard rules trust');

  expect((await box.planguard(['rules', 'trust'])).stdout).toContain('write = "a"');
  expect(await decisions()).toEqual(['allow', 'prompt', 'deny']);
  box.write('.planguard/rules.toml', `${text}# changed\n`);
  expect(await decisions()).toEqual(['deny', 'deny', 'deny']);
  box.write('.planguard/rules.toml', text);
  await box.planguard(['rules', 'trust', '--revoke']);
  expect(await decisions()).toEqual(['deny', 'deny', 'deny']);
});

test("a rule follows the user's links, but an allow follows none that a repository or a run could plant", async () => {
  const box = createSandbox({
    files: { 'config/real.env': '', '../disk/cache/a': '', '../secret/a': '', 'docs/a': '' },
  });
  box.rules('[[deny]]\nwrite = ".env"\n[[allow]]\nwrite = ["docs/plans/**", "~/.cache/tool/**"]');
  symlinkSync('config/real.env', box.path('.env'));
  symlinkSync(box.path('../disk/cache'), `${box.home}/.cache`);
  symlinkSync(box.path('../secret'), box.path('docs/plans'));
  symlinkSync(box.path('../secret'), box.path('../disk/cache/tool'));
  const { steps } = await check(box, '--mode', 'agent', '-c', '>config/real.env >../disk/cache/a >../secret/a');
  expect(steps.map(({ decision }) => decision)).toEqual(['deny', 'allow', 'prompt']);
});
