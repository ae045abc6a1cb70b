import { describe, expect, test } from 'vitest';
import { withPushTarget } from '../../src/trust/push-target.ts';
import { policyWith, shipped } from '../support/policy.js';
import { createSandbox } from '../support/sandbox.js';
import { planguardInTerminal } from '../support/terminal.js';

const examples = shipped
  .flatMap((file) => file.examples)
  .filter(({ rule }) => rule.id.includes('irreversible') && rule.commands);

test('the writing modes ask, and the read-only modes refuse without a question', () => {
  const [ask, plan, build, agent] = ['ask', 'plan', 'build', 'agent'].map((mode) => policyWith({ mode }));
  const lines = examples.flatMap(({ matches }) => matches);
  expect(lines.length).toBeGreaterThan(20);
  for (const line of lines) {
    expect([line, build.run(line).decision, agent.run(line).decision]).toEqual([line, 'prompt', 'prompt']);
    // Python may start there, but has no network.
    if (/^(python|\.\/)/.test(line)) continue;
    for (const policy of [ask, plan])
      expect(policy.run(line, { grammarFault: 'it writes' }).decision, line).toBe('deny');
  }
});

test.each([
  ['[[exception]]\ncommand = "git push --force"', 'git -C lib push origin main -f', 'git push --delete origin a'],
  ['[[allow]]\ncommand = "kubectl delete"', 'kubectl -n shop delete pod web', 'dropdb shop'],
  ['[[allow]]\ncommand = ["git push", "npm publish"]', 'npm publish', 'git push -f'],
  ['[[exception]]\ncommand = "dropdb *_test"', 'dropdb shop_test', 'dropdb shop'],
])('a rule lifts the question that it spells out: %s', (rules, lifted, other) => {
  const policy = policyWith({ mode: 'agent', rules });
  expect([policy.run(lifted).decision, policy.run(other).decision]).toEqual(['allow', 'prompt']);
});

test("an allow rule does not lift the user's own question", () => {
  const rules = '[[allow]]\ncommand = "npm publish"\n[[prompt]]\ncommand = "npm publish"';
  expect(policyWith({ mode: 'agent', rules }).run('npm publish').decision).toBe('prompt');
});

/** The remote's `main` and `topic` each have a commit that the workspace has dropped. */
async function withRemote() {
  const box = createSandbox({ git: true });
  await box.sh(`git commit -q --allow-empty -m theirs; git branch topic; git clone -q --bare . remote
    git remote add origin remote; git fetch -q; git reset -q --hard HEAD~; git checkout -qB topic`);
  box.remote = async () => (await box.sh('git -C remote branch --format="%(refname:short) %(subject)"')).stdout;
  return box;
}

describe('a push', () => {
  test('that drops commits waits for a yes, under any name', async () => {
    const box = await withRemote();
    const before = await box.remote();
    const lines = ['push -f origin main', 'push origin +main', 'push --mirror', 'push origin :topic', 'shove'];
    await box.sh('git config alias.shove "push --force-with-lease origin HEAD:main"');
    const { stderr } = await box.guarded(lines.map((line) => `git ${line}`).join('\n'), { mode: 'agent' });
    expect([stderr.match(/refused to run .*no rewind/g).length, await box.remote()]).toEqual([lines.length, before]);
    const term = planguardInTerminal(box, ['--mode', 'agent', '--', 'bash', '-c', 'git shove']);
    await term.answer('y');
    expect([(await term.done).status, await box.remote()]).toEqual([0, 'main start\ntopic theirs\n']);
  });

  test('with a lease goes ahead on another branch than the default', async () => {
    const box = await withRemote();
    const line = 'git push --force-with-lease origin HEAD';
    expect((await box.planguard(['check', '--mode', 'agent', '-c', line])).status).toBe(0);
    expect((await box.guarded(line, { mode: 'agent' })).status).toBe(0);
    expect(await box.remote()).toBe('main theirs\ntopic start\n');
  });

  test.each([
    ['true', 'push -u origin topic', true],
    ['true', 'push -o main origin HEAD:refs/heads/other', true],
    ['true', 'push origin topic main', false],
    ['true', 'push origin topic:heads/main', false],
    ['true', 'push --all origin', false],
    ['true', 'push origin refs/heads/*:refs/heads/*', false],
    ['git checkout -q main', 'push origin', false],
    ['git remote set-head origin topic', 'push', false],
    ['git remote set-head origin topic', 'push origin main', true],
    ['git branch -qu origin/main; git config push.default current', 'push', true],
    ['git branch -qu origin/main; git config --global push.default upstream', 'push', false],
    ['git branch -qu origin/main', '-c push.default=upstream push origin topic', false],
    ['git config remote.origin.push refs/heads/topic:refs/heads/main', 'push origin topic', false],
    ['git config push.default matching', 'push origin', false],
    ['git worktree add -q ../linked main', '-C ../linked push origin', false],
    ['git worktree add -q ../linked', '-C ../linked push origin HEAD', true],
  ])('after `%s`, `git %s` spares the default branch: %s', async (setup, line, spares) => {
    const box = await withRemote();
    await box.sh(setup);
    const request = { argv: ['git', ...line.split(' ')], cwd: box.workspace };
    expect(withPushTarget(request, [`HOME=${box.home}`]).sparesDefaultBranch === true).toBe(spares);
  });
});
