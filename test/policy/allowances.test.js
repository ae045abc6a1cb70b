import fc from 'fast-check';
import { expect, test } from 'vitest';
import { allowanceFor } from '../../src/policy/allowances.ts';
import { ruleText } from '../../src/rules/format.ts';
import { policyWith } from '../support/policy.js';

function afterYes(options, requestOf, modes) {
  const before = policyWith(options);
  const allowance = allowanceFor(requestOf(before), before.input, modes);
  return { allowance, ...policyWith({ ...options, allowances: [allowance] }) };
}

test.each([
  ['tickets show 12', 'tickets show'],
  ['gh issue comment 3 --body hi', 'gh issue comment'],
  ['git -C src commit -m text', 'git commit'],
  ['tickets --project x show 12', 'tickets --project x show'],
  ['./deploy.sh', 'deploy.sh'],
])('a yes to %s is one to %s', (line, words) => {
  const policy = afterYes({}, (before) => before.command(line));
  expect(policy.allowance.words.join(' ')).toBe(words);
  expect(policy.run(line).decision).toBe('allow');
});

test('a yes lifts only the rules that it spells out, and never a final one', () => {
  const options = { mode: 'agent', rules: '[[prompt]]\ncommand = "git push"\n[[deny]]\ncommand = "git push --force"' };
  const plain = afterYes(options, (before) => before.command('git push origin'));
  expect([plain.run('git push origin').decision, plain.run('git push origin --force').decision]).toEqual([
    'allow',
    'deny',
  ]);
  expect(
    afterYes(options, (before) => before.command('git push origin --force')).run('git push origin --force').decision,
  ).toBe('allow');
  const machine = afterYes({ mode: 'agent', machine: options.rules }, (before) => before.command('git push'));
  expect(machine.run('git push')).toMatchObject({ decision: 'prompt', final: true });
});

test('a yes to a new folder covers its tree, but not what a rule protects there', () => {
  const policy = afterYes({ rules: '[[deny]]\nwrite = "**/.env"' }, (before) =>
    before.change('out', { operation: 'mkdir' }),
  );
  expect(['out/a/b', 'out/.env', 'outer'].map((path) => policy.write(path).decision)).toEqual([
    'allow',
    'deny',
    'deny',
  ]);
});

test('a yes to a temp file covers its rename', () => {
  const policy = afterYes({ mode: 'agent' }, (before) => before.change('/opt/a.conf.tmp.12.ab'));
  expect(policy.write('/opt/a.conf.tmp.12.ab').provisional).toBe(true);
  expect(policy.write('/opt/a.conf', { operation: 'rename-to' }).decision).toBe('allow');
  expect(policy.write('/opt/b.conf').decision).toBe('prompt');
});

test("a yes to the agent's state is not for its commands", () => {
  const policy = afterYes({ agent: { likelyState: ['/u/.pi/**'] } }, (before) =>
    before.change('/u/.pi/a/b', { role: 'agent' }),
  );
  expect([policy.write('/u/.pi/c', { role: 'agent' }).decision, policy.write('/u/.pi/c').decision]).toEqual([
    'allow',
    'deny',
  ]);
});

test('a yes holds only in its modes', () => {
  const signal = { kind: 'signal', role: 'command', pid: 7 };
  const { allowance, judge } = afterYes({ mode: 'agent' }, () => signal, ['agent']);
  expect([judge(signal).decision, judge({ ...signal, pid: 8 }).decision]).toEqual(['allow', 'prompt']);
  expect(policyWith({ allowances: [allowance] }).judge(signal).decision).toBe('deny');
});

test('a yes allows its request, and so does the rule that records it, whatever the names hold', () => {
  const text = fc.string({
    unit: fc.constantFrom(...'aB-*?[]{},\\()!|$"\'`~@#=+ \n\x1b\u202e\u00a0\u200b—é😀'),
    minLength: 1,
    maxLength: 5,
  });
  const role = 'command';
  const requests = fc.oneof(
    fc
      .array(text, { maxLength: 3 })
      .map((args) => (policy) => policy.command('tool', { argv: ['tool', ...args, 'go'] })),
    text.map((name) => (policy) => policy.command('x go', { path: `/opt/${name}`, realPath: `/opt/${name}` })),
    fc.tuple(fc.constantFrom('', '/u/', '/opt/'), text).map(
      ([top, name]) =>
        (policy) =>
          policy.change(top + name),
    ),
    text.map((name) => () => ({ kind: 'socket', role, path: `/run/${name}` })),
    fc.tuple(text, text).map(([server, tool]) => () => ({ kind: 'mcp', server, tool, readOnlyHint: false })),
    fc.constantFrom(undefined, { address: '::1', port: 80 }).map((target) => () => ({ kind: 'network', role, target })),
  );
  fc.assert(
    fc.property(requests, (requestOf) => {
      const policy = afterYes({}, requestOf);
      const [request, rules] = [requestOf(policy), ruleText(policy.allowance, policy.input.places)];
      expect(policy.judge(request).decision, JSON.stringify(request)).toBe('allow');
      expect(rules).not.toMatch(/[\x1b\u202e]/);
      expect(policyWith({ rules }).judge(request).decision, rules).toBe('allow');
    }),
    { seed: 5, numRuns: 500 },
  );
});
