import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { policyWith } from '../support/policy.js';

const decisions = (policy, ...lines) => lines.map((line) => policy.run(line).decision);

describe('the mode', () => {
  test.each(['ask', 'plan', 'edit'])('%s runs only the list', (mode) => {
    const policy = policyWith({ mode });
    expect(decisions(policy, 'git log', 'git commit', 'tickets show')).toEqual(['allow', 'deny', 'deny']);
    expect(policy.run('tickets show').rule).toBe(`mode:${mode}`);
  });

  test.each(['build', 'agent'])('%s runs anything that can work', (mode) => {
    expect(decisions(policyWith({ mode }), 'git commit', 'tickets close')).toEqual(['allow', 'allow']);
    expect(policyWith({ mode }).run('sudo ls')).toMatchObject({ decision: 'deny', final: true, reason: /privileges/ });
  });

  test("the agent's own programs run, unless a rule says otherwise", () => {
    const policy = policyWith({ rules: '[[deny]]\ncommand = "git push"' });
    expect(policy.run('git write-tree', { role: 'helper' }).decision).toBe('allow');
    expect(policy.run('git push', { role: 'helper' }).decision).toBe('deny');
  });

  test('a custom mode has the rules of those that it extends, and they lack its own', () => {
    const rules = `[modes.review]\nextends = "ask"\n[modes.deep]\nextends = "review"
      [[allow]]\ncommand = "a"\nmodes = ["ask"]\n[[allow]]\ncommand = "b"\nmodes = ["review"]`;
    expect(decisions(policyWith({ mode: 'deep', rules }), 'a x', 'b x', 'c x')).toEqual(['allow', 'allow', 'deny']);
    expect(decisions(policyWith({ mode: 'ask', rules }), 'a x', 'b x')).toEqual(['allow', 'deny']);
    expect(policyWith({ mode: 'deep', rules }).mode).toEqual({ name: 'deep', base: 'ask', restricted: true });
  });
});

describe('a deny rule', () => {
  const policy = policyWith({
    mode: 'agent',
    rules: '[[deny]]\ncommand = ["git push", "tickets close", "rm -rf", "docker rm --force", "python", "./deploy.sh"]',
  });

  test.each([
    'git -C x -c a=b --no-pager push',
    'git --git-dir=x push origin',
    'git --unknown-option value push',
    '/usr/lib/git-core/git-push origin',
    '/lib64/ld-linux-x86-64.so.2 --library-path /lib /usr/bin/git push',
    'tickets --verbose close 1',
    'tickets --project x close 1',
    'rm -fr x',
    'rm x -rvf',
    'rm -r -f x',
    'busybox rm -rf x',
    'docker rm x --forc',
    'docker rm --force=true x',
    'python3.11 -V',
    '/u/work/deploy.sh',
  ])('stops %s', (line) => expect(policy.run(line)).toMatchObject({ decision: 'deny', rule: 'user:1' }));

  test.each(['git -C push log', 'git log push', 'git pushy', 'tickets show close', 'rm -r x', '/opt/deploy.sh'])(
    'leaves %s',
    (line) => expect(policy.run(line).decision).toBe('allow'),
  );

  test.each([
    [
      'kubectl --context prod',
      ['kubectl get pods --context prod', 'kubectl --context=prod get'],
      ['kubectl --context dev get ns prod'],
    ],
    ['kubectl --context=prod', ['kubectl get --context prod'], ['kubectl --context=dev get', 'kubectl --context dev']],
    [
      'kubectl delete -n prod*',
      ['kubectl delete pod a -nprod', 'kubectl --namespace=prod-2 delete a'],
      ['kubectl -n prod get a', 'kubectl delete a b -n dev'],
    ],
    ['kubectl delete --all=true', ['kubectl delete pods --all'], ['kubectl delete pods --all=false']],
    ['helm upgrade --force=*', ['helm upgrade a --force', 'helm upgrade --force=false'], ['helm upgrade a']],
    ['kubectl delete --wait=false', ['kubectl delete a --wait=false'], ['kubectl delete a --wait']],
    ['curl -X POST', ['curl h -sXPOST', 'curl h --request POST'], ['curl -X GET POST.example', 'curl -X']],
    ['git -C prod push', ['git -C prod push'], ['git -C dev push', 'git -C prod log']],
    ['git push --force', ['git push -uf origin'], ['git push --force-with-lease', 'git push --follow-tags']],
    ['git --no-verify', ['git commit -n', 'git push --no-verify'], ['git log -n 1']],
    ['rm -rf', ['rm --recursive --force a', 'rm -Rf a'], ['rm --force a']],
    [
      'terraform apply -auto-approve',
      ['terraform apply --auto-approve', 'terraform apply -auto-approve=true'],
      ['terraform apply'],
    ],
    ['rm -rf ~', ['rm -rf /u'], ['rm -rf /u/a', 'rm -rf /']],
    ['cat $HOME/.ssh/*', ['cat /u/.ssh/key'], ['cat .ssh/key']],
  ])('for %s knows every spelling', (command, stopped, left) => {
    const own = policyWith({ mode: 'agent', rules: `[[deny]]\ncommand = "${command}"` });
    expect([...stopped, ...left].filter((line) => own.run(line).decision === 'deny')).toEqual(stopped);
  });

  test('that is exact takes other spellings, and nothing more', () => {
    const exact = policyWith({ mode: 'agent', rules: '[[deny]]\ncommand = "rm -rf"\nexact = true' });
    expect(decisions(exact, 'rm -fr', 'rm -r --force', 'rm -rfv', 'rm -rf a')).toEqual([
      'deny',
      'deny',
      'allow',
      'allow',
    ]);
  });

  test('may except an option with its value', () => {
    const own = policyWith({ mode: 'agent', rules: '[[deny]]\ncommand = "kubectl delete"\nexcept = "-n dev"' });
    expect(decisions(own, 'kubectl delete pod a -n dev', 'kubectl delete pod dev -n prod')).toEqual(['prompt', 'deny']);
  });

  test('knows a program by argv[0], by its path and by its real path', () => {
    const other = { argv: ['x', 'push'], path: '/tmp/x', realPath: '/tmp/x' };
    for (const name of [{ argv: ['git', 'push'] }, { path: '/tmp/git' }, { realPath: '/usr/bin/git' }]) {
      expect(policy.run('x', { ...other, ...name }).decision).toBe('deny');
    }
    expect(policy.run('x', other).decision).toBe('allow');
  });

  test('yields to its exceptions only where they are beyond doubt', () => {
    const excepting = policyWith({
      mode: 'agent',
      rules: '[[deny]]\ncommand = "git push"\nexcept = ["--dry-run", "origin feature/*"]',
    });
    expect(decisions(excepting, 'git push --dry-run', 'git push origin feature/a/b')).toEqual(['allow', 'allow']);
    expect(decisions(excepting, 'git push -- --dry-run', 'git push origin main feature/a')).toEqual(['deny', 'deny']);
  });
});

describe('an allow rule', () => {
  const policy = policyWith({
    rules: `[[allow]]\ncommand = "tickets {show,list}"\nnetwork = true\nwrite = "~/.tickets/token"\nexcept = "--edit"
      [[allow]]\ncommand = "wiki read"\nnetwork = true\n[programs.wiki]\nflags = ["--json"]\noptions = ["--space"]
      [[allow]]\ncommand = "report now"\nexact = true`,
  });

  test('grants what it names', () => {
    expect(policy.run('tickets show 12').grant).toMatchObject({ network: true, writes: ['/u/.tickets/token'] });
    expect(policy.run('git log').grant).toBeUndefined();
  });

  test('with a grant does not guess what an option takes', () => {
    expect(decisions(policy, 'tickets --project show close 1', 'wiki --space read delete')).toEqual(['deny', 'deny']);
    expect(decisions(policy, 'tickets --project=x show', 'wiki --json --space x read')).toEqual(['allow', 'allow']);
  });

  test('misses its exceptions in any spelling, and more words when exact', () => {
    expect(decisions(policy, 'tickets show 1 --edit=x', 'tickets list --edi', 'report now -x')).toEqual([
      'deny',
      'deny',
      'deny',
    ]);
    expect(policy.run('report now').decision).toBe('allow');
  });

  test('goes by the invoked file, not by argv[0]', () => {
    expect(policy.run('ls', { path: '/usr/bin/reboot', realPath: '/usr/bin/reboot' }).decision).toBe('deny');
    expect(policy.run('-bash', { path: '/bin/bash', realPath: '/usr/bin/bash' }).decision).toBe('allow');
    expect(policy.run('node -v', { path: '/proc/self/exe', realPath: '/usr/bin/node' }).decision).toBe('allow');
  });

  test('goes by argv[0] for a multi-call binary, without a grant', () => {
    const binary = { path: '/u/.local/share/claude/versions/2.1.0', realPath: '/u/.local/share/claude/versions/2.1.0' };
    expect(policy.run('ugrep -r x', binary).decision).toBe('allow');
    expect(policy.run('claude -p go', binary).decision).toBe('deny');
    expect(policy.run('tickets show', binary).grant).toBeUndefined();
    expect(decisions(policy, 'busybox ls', 'busybox reboot')).toEqual(['allow', 'deny']);
  });

  test('keeps its grant behind a prompt', () => {
    const rules = '[[allow]]\ncommand = "tickets"\nnetwork = true\n[[prompt]]\ncommand = "tickets close"';
    expect(policyWith({ rules }).run('tickets close')).toMatchObject({ decision: 'prompt', grant: { network: true } });
  });
});

test("a user's account of a program hides nothing from the machine's rules", () => {
  const policy = policyWith({
    mode: 'agent',
    machine: '[[deny]]\ncommand = "tickets close"',
    rules: '[programs.tickets]\noptions = ["--verbose"]\n[[exception]]\ncommand = "tickets close"',
  });
  expect(policy.run('tickets --verbose close')).toMatchObject({ decision: 'deny', rule: 'machine:1', final: true });
});

test('the strictest rule that matches alone decides among all, in any order', () => {
  const word = fc.constantFrom('a', 'b', 'c', '*', 'a*', '-f', '--force');
  const rule = fc.tuple(
    fc.constantFrom('allow', 'prompt', 'deny'),
    fc.constantFrom('t', 'u', 't*'),
    fc.array(word, { maxLength: 2 }),
  );
  const toml = (rules) =>
    rules.map(([effect, name, words]) => `[[${effect}]]\ncommand = "${[name, ...words].join(' ')}"`).join('\n');
  const args = fc.array(fc.constantFrom('a', 'b', 'ab', '-f', '-xf', '--force', '--'), { maxLength: 4 });
  fc.assert(
    fc.property(fc.array(rule, { maxLength: 5 }), args, (rules, words) => {
      const judge = (list) => policyWith({ rules: toml(list) }).run(['t', ...words].join(' '));
      const alone = rules.map((one) => judge([one])).filter(({ rule }) => rule.startsWith('user:'));
      const expected = ['deny', 'prompt', 'allow'].find((one) => alone.some(({ decision }) => decision === one));
      expect(judge(rules).decision).toBe(expected ?? 'deny');
      expect(judge(rules.toReversed()).decision).toBe(expected ?? 'deny');
    }),
    { seed: 5, numRuns: 120 },
  );
});

test('a command with 100,000 arguments gets its verdict', () => {
  const policy = policyWith({ rules: '[[deny]]\ncommand = "git push --force"' });
  for (const word of ['-x', 'log']) {
    expect(policy.run('git', { argv: ['git', ...Array(100_000).fill(word), 'log'] }).decision).toBe('allow');
  }
});
