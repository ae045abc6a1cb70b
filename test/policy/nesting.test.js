import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createPolicy } from '../../src/policy/policy.ts';
import { expandPath, fixedPartOf } from '../../src/policy/rule-paths.ts';
import { onlyTightens } from '../../src/policy/tightening.ts';
import { OPERATIONS, ROLES } from '../../src/policy/types.ts';
import { policyWith, shipped } from '../support/policy.js';

const NESTED = ['ask', 'plan', 'build', 'agent'];
const RUNS = Number(process.env.PLANGUARD_TEST_RUNS ?? 30);
const oneOf = (items) => fc.constantFrom(...items);
const someOf = (items, maxLength = 2) => fc.subarray(items, { maxLength });

const variables = { SSH_AUTH_SOCK: '/run/ssh.sock', XDG_RUNTIME_DIR: '/run/user/1', PLANGUARD_TMUX_SOCKET: '/run/t' };
const sample = policyWith({ places: { variables } });
const shippedRules = shipped.flatMap((file) => file.rules);
/** For each shipped glob, a path that it matches and the folder that it starts from. */
const shippedPaths = (key) => [
  ...new Set(
    shippedRules
      .flatMap((rule) => rule[key] ?? [])
      .flatMap((pattern) => expandPath(pattern, sample.input.places) ?? [])
      .flatMap((glob) => [glob.replace(/\*+|\?/g, 'x'), fixedPartOf(glob)]),
  ),
];

const inWorkspace = (paths) => paths.map((path) => `/u/work/${path}`);
const PATHS = [
  ...inWorkspace(['src', 'src/a.js', 'src/a.js.tmp', 'src/sedAb12Cd', 'src/b.js', 'src/__pycache__/a.pyc', '.env']),
  ...inWorkspace(['dist', 'dist/a.js', 'package-lock.json', 'new', 'new/c.js', 'sub/.git/hooks/a', 'sub/.git/config']),
  ...inWorkspace(['.planguard', '.planguard/plans', '.planguard/plans/p.md', '.planguard/plans/p.md.tmp']),
  ...inWorkspace(['.planguard/rules.toml', '.git', '.git/config', '.git/hooks/pre-commit', '.git/index', '.agent/s']),
  ...['/u/work', '/u', '/u/.bashrc', '/u/.agent', '/u/.agent/s', '/u/.guess/s', '/u/.local/bin/a', '/etc/a'],
  ...['/tmp/a', '/tmp/.git', '/tmp/a/b', '/tmp/run/tmp/a', '/tmp/shell/a'],
];
const GLOBS = ['**', 'src/**', 'src/a.js', '**/*.md', 'dist/', '.git/**', '~/**', '~/.agent/**', '/tmp/**', '**/.env'];
const LINES = ['git status', 'git push', 'cat a', 'rm a', 'curl http://h', 'docker ps', 'psql', 'tickets show 1'];
const WORDS = ['git', 'git push', 'cat', 'rm', 'curl', 'docker', 'psql', 'tickets', 'tickets show'];
const STORES = [{ name: 'keys', hidden: ['/u/.keys/**', '/u/.agent/**'], shown: ['/u/.keys/*.pub'] }];
const SOCKETS = ['/run/docker.sock', '/run/agent.sock', '/run/user/1/bus', '@name'];
const shippedLines = shipped.flatMap((file) => file.examples.filter(({ rule }) => rule.commands));

const role = fc.oneof(fc.constant('command'), oneOf(ROLES));
const command = fc
  .record({
    line: fc.oneof(oneOf(LINES), oneOf(shippedLines.flatMap(({ matches, misses }) => [...matches, ...misses]))),
    role,
    grammarFault: oneOf([undefined, undefined, 'it writes']),
  })
  .map(({ line, ...more }) => sample.command(line, more));
const flags = { exists: fc.boolean(), isFolder: fc.boolean(), truncates: fc.boolean() };
const seldom = oneOf([false, false, false, true]);
const request = fc.oneof(
  command,
  ...[PATHS, PATHS, shippedPaths('writes')].map((paths) =>
    fc.record({
      kind: fc.constant('write'),
      role,
      path: oneOf(paths),
      operation: fc.oneof(oneOf(['open', 'mkdir']), oneOf(OPERATIONS)),
      ...flags,
      ownTemp: seldom,
      provisional: seldom,
    }),
  ),
  fc.record({
    kind: fc.constant('network'),
    role,
    target: fc.option(
      fc.record({
        host: oneOf([undefined, 'github.com', 'a.test']),
        address: oneOf(['127.0.0.1', '10.0.0.1', '169.254.0.1', '']),
        port: oneOf([53, 443, 5432]),
        local: fc.boolean(),
      }),
      { nil: undefined },
    ),
  }),
  fc.record({ kind: fc.constant('socket'), role, path: fc.oneof(oneOf(SOCKETS), oneOf(shippedPaths('sockets'))) }),
  fc.record({
    kind: fc.constant('read'),
    role,
    path: oneOf(['/u/.keys/key', '/u/.keys/key.pub', '/u/.agent/s', '/u/work/.env', '/u/work/src/a.js']),
    owns: someOf(['keys'], 1),
    commands: fc.array(command, { maxLength: 1 }),
    isIncidental: seldom,
  }),
  fc.record({ kind: fc.constant('signal'), role, pid: oneOf([7, 8]) }),
  fc.record({
    kind: fc.constant('mcp'),
    server: oneOf(['s', 't']),
    tool: oneOf(['get', 'put']),
    readOnlyHint: oneOf([true, false, undefined]),
  }),
);
/** Each is a request, and the command that makes it, whose grant it has. */
const ATTEMPTS = fc.sample(fc.tuple(request, command), { seed: 1, numRuns: 4000 });
const EACH_RUN = 250;
const attempts = fc.noBias(fc.nat(ATTEMPTS.length - EACH_RUN));
const from = (first) => ATTEMPTS.slice(first, first + EACH_RUN);

const subject = fc.oneof(
  oneOf(GLOBS).map((glob) => `write = "${glob}"`),
  oneOf(GLOBS).map((glob) => `read = "${glob}"`),
  oneOf(WORDS).map((words) => `command = "${words}"`),
  oneOf([
    'socket = "/run/**"',
    'address = "127.0.0.1:*"',
    'address = "*:443"',
    'host = "*"',
    'host = ["a.test", "localhost:443"]',
    'mcp = "s/*"',
    'mcp = "*/put"',
  ]),
);
const grant = fc
  .tuple(
    oneOf(WORDS),
    fc.subarray(['network = true', 'socket = "/run/**"', 'write = "~/**"', 'read = "~/**"', 'grammar = "curl"'], {
      minLength: 1,
    }),
  )
  .map(([words, keys]) => `[[allow]]\ncommand = "${words}"\n${keys.join('\n')}`);
const rule = fc.oneof(
  {
    weight: 3,
    arbitrary: fc
      .tuple(oneOf(['allow', 'prompt', 'deny', 'exception']), subject)
      .map(([effect, text]) => `[[${effect}]]\n${text}`),
  },
  { weight: 1, arbitrary: grant },
);
const ANSWERS = [
  { kind: 'signal', pid: 7 },
  { kind: 'write', glob: '/u/work/src/**' },
  { kind: 'write', glob: '/u/.bashrc' },
  { kind: 'command', words: ['git', 'push'] },
  { kind: 'socket', path: '/run/docker.sock' },
];
const settings = (rules, allowances) =>
  fc.record({
    rules: fc.array(rules, { maxLength: 4 }).map((tables) => tables.join('\n')),
    allowances,
    places: fc.constant({ variables, stores: STORES }),
    agent: fc.record({
      state: someOf(['/u/.agent/**', '/u/work/.agent/**']),
      likelyState: someOf(['/u/.guess/**'], 1),
      scratch: someOf(['/tmp/shell/**'], 1),
      sockets: someOf(['/run/agent.sock'], 1),
      localPorts: someOf([443], 1),
      replacedSandbox: fc.option(fc.record({ network: fc.boolean(), writes: fc.boolean() }), {
        nil: undefined,
        freq: 2,
      }),
    }),
    scope: fc.record({
      only: someOf(inWorkspace(['src/a.js', '**'])),
      plan: fc.record({
        files: someOf(inWorkspace(['src/**', 'src/a.js', 'new/c.js', 'package.json', '**'])),
        except: someOf(inWorkspace(['src/**', 'src/b.js', '**/*.md', 'dist/**', '.agent/**'])),
        output: someOf([{ glob: '/u/work/dist/**', ignored: true }], 1),
      }),
    }),
  });

function allows(policy, [made, by]) {
  if (made.kind === 'command' || made.kind === 'mcp') return policy.judge(made).decision === 'allow';
  return policy.judge({ ...made, grant: policy.judge(by).grant }).decision === 'allow';
}

const onlyAllowedBy = (tight, loose, all) => all.find((attempt) => allows(tight, attempt) && !allows(loose, attempt));

test.each([
  ['the shipped rules', fc.constant('')],
  ['rules that name no mode', rule],
])('each mode allows all that the one before it does, under %s', (_, rules) => {
  const widened = new Set();
  const nests = fc.property(settings(rules, someOf(ANSWERS)), attempts, (options, first) => {
    const all = from(first);
    const { input } = policyWith(options);
    const policies = NESTED.map((mode) => createPolicy({ ...input, mode }));
    for (const [index, loose] of policies.slice(1).entries())
      expect(onlyAllowedBy(policies[index], loose, all), `${NESTED[index]} in ${loose.mode.name}`).toBeUndefined();
    for (const one of all)
      if (!widened.has(one[0].kind) && onlyAllowedBy(policies[3], policies[0], [one])) widened.add(one[0].kind);
  });
  fc.assert(nests, { seed: 1, numRuns: RUNS, endOnFailure: true });
  // No mode allows a signal or a hidden file by itself.
  expect([...widened].sort()).toEqual(['command', 'mcp', 'network', 'socket', 'write']);
});

test('a change of mode that is said only to tighten does, whatever modes the rules and answers name', () => {
  const modes = [...NESTED, 'edit', 'careful'];
  const named = fc.subarray(modes, { minLength: 1, maxLength: 3 });
  const rules = fc.tuple(rule, named).map(([table, names]) => `${table}\nmodes = ${JSON.stringify(names)}`);
  const answers = fc.array(
    fc.tuple(oneOf(ANSWERS), named).map(([answer, names]) => ({ ...answer, modes: names })),
    { maxLength: 2 },
  );
  let tightenings = 0;
  const isSound = fc.property(settings(rules, answers), attempts, (options, first) => {
    const all = from(first);
    const { input } = policyWith({ ...options, rules: `[modes.careful]\nextends = "agent"\n${options.rules}` });
    const plan = createPolicy({ ...input, mode: 'plan' });
    for (const mode of modes.filter((one) => onlyTightens({ ...input, mode: one }, 'plan'))) {
      tightenings++;
      expect(onlyAllowedBy(plan, createPolicy({ ...input, mode }), all), mode).toBeUndefined();
    }
  });
  fc.assert(isSound, { seed: 1, numRuns: RUNS, endOnFailure: true });
  expect(tightenings).toBeGreaterThan(RUNS / 2);
});

test.each([
  ['agent', '', true],
  ['build', '[[deny]]\ncommand = "curl"', true],
  ['agent', '[[allow]]\ncommand = "npm test"\nmodes = ["plan"]', true],
  ['agent', '[[allow]]\ncommand = "tickets"\nnetwork = true\nmodes = ["plan"]', true],
  ['edit', '', false],
  ['ask', '', false],
  ['agent', '[[prompt]]\ncommand = "curl"\nmodes = ["agent"]', false],
  ['build', '[[allow]]\nwrite = "notes/**"\nmodes = ["plan"]', false],
])('from %s mode, under %j, plan mode only tightens: %s', (mode, rules, expected) => {
  expect(onlyTightens(policyWith({ mode, rules }).input, 'plan')).toBe(expected);
});
