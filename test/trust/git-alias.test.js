import { expect, test } from 'vitest';
import { createSandbox } from '../support/sandbox.js';

const ALIASES = `[alias]
  st = status -sb
  S = st
  last = log -1 --format='%s by %an'
  refs-of = ls-remote
  mixed = "!git st | tr a-z A-Z; git tag wip"
  ci = commit --allow-empty -m more
  shove = push --force
  tag = status
  loop = loop
`;

test('a git alias is judged as what it expands to', async () => {
  const files = { '../home/.gitconfig': '[include]\npath = ~/aliases\n', '../home/aliases': ALIASES };
  const box = createSandbox({ git: true, files });
  const before = box.snapshot();
  const shell = await box.shell();
  for (const [line, text] of [
    ['git st', '## main'],
    ['git --no-pager -C . s', '## main'],
    ['git last', 'start by Test'],
    ['git refs-of .', 'refs/heads/main'],
    ['git -c alias.one=log one', 'start'],
  ])
    expect(await shell.send(line), line).toEqual({ status: 0, stdout: expect.stringContaining(text), stderr: '' });
  for (const line of ['git ci', 'git tag wip', 'git loop', 'git unknown'])
    expect((await shell.send(line)).stderr, line).toContain(`refused to run ${line}`);
  expect(await shell.send('git mixed')).toMatchObject({
    stdout: '## MAIN\n',
    stderr: expect.stringContaining('refused to run git tag wip'),
  });
  await shell.finish();
  expect(box.snapshot()).toEqual(before);

  const decision = async (mode, alias) =>
    JSON.parse((await box.planguard(['check', '--json', '--mode', mode, '--', 'git', alias])).stdout).decision;
  expect([await decision('plan', 's'), await decision('agent', 'shove')]).toEqual(['allow', 'prompt']);
  expect((await box.guarded('git ci && git shove', { mode: 'agent' })).stderr).toMatch(/refused to run .*push --force/);
});
