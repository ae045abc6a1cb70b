import fc from 'fast-check';
import { expect, test } from 'vitest';
import shipped from '../../rules/hosts.json';
import { allowanceFor } from '../../src/policy/allowances.ts';
import { foldHost, hostPattern, parseTarget } from '../../src/policy/host-names.ts';
import { createPolicy } from '../../src/policy/policy.ts';
import { policyWith } from '../support/policy.js';

const CURL = { rule: 'curl', network: true, sockets: [], writes: [], grammar: 'curl' };
const to = (text, more, role = 'command', grant = undefined) => ({
  kind: 'network',
  role,
  grant,
  target: { ...parseTarget(text, 443), ...more },
});
const decide = (options, request) =>
  createPolicy({ ...policyWith({ mode: 'agent', ...options }).input, hosts: options.hosts }).judge(request).decision;
const allow = (...hosts) => ({ rules: `[[allow]]\nhost = ${JSON.stringify(hosts)}` });

test.each([
  ['GitHub.com.', 'github.com'],
  ['bücher.example', 'xn--bcher-kva.example'],
  ['0x7f.1', '127.0.0.1'],
  ['[::FFFF:10.0.0.1]', '10.0.0.1'],
  ['2001:DB8:0::1', '2001:db8::1'],
  ...['', 'a..b', 'a b', 'github.com/x', 'x@github.com', 'git%68ub.com', 'a\0.github.com', '[::1]:80'].map((one) => [
    one,
  ]),
])('%j folds to %s', (text, folded = undefined) => expect(foldHost(text)).toBe(folded));

test('a pattern that is accepted is in its one spelling', () => {
  const parts = fc.array(fc.constantFrom('*', '.', 'a', 'É', ':', '80', '[', ']', '::1', '1.2.3.4', '/'), {
    maxLength: 6,
  });
  const holds = (list) => {
    const pattern = hostPattern(list.join(''));
    return pattern === undefined || hostPattern(pattern) === pattern;
  };
  fc.assert(fc.property(parts, holds), { seed: 1, numRuns: 3000 });
});

test.each(['https://a.test', 'a.test/x', 'a.*.test', '*a.test', 'a.test:0', 'a.test:99999'])(
  '%s is no host',
  (text) => {
    expect(() => policyWith(allow(text))).toThrow(/is not a host/);
  },
);

test('the shipped list has no wildcard, and covers no name that anyone can own', () => {
  for (const name of Object.values(shipped.known).flat()) expect(foldHost(name)).toBe(name);
  const owned = [
    'x.github.com',
    'x.github.io',
    'sts.s3.amazonaws.com',
    'sts.s3-us-west-2.amazonaws.com',
    'github.com.a.test',
  ];
  for (const name of [...owned, 'x.s3.us-east-1.amazonaws.com', 'storage.googleapis.com'])
    expect(decide({}, to(name)), name).toBe('prompt');
  for (const name of ['pypi.org', 'bedrock-runtime.eu-west-1.amazonaws.com', 'us-east5-aiplatform.googleapis.com'])
    expect(decide({}, to(name)), name).toBe('allow');
});

test('an unknown host asks in every mode, whoever has the network', () => {
  for (const mode of ['ask', 'plan', 'agent'])
    for (const role of ['launcher', 'agent', 'server', 'command'])
      expect(['a.test', '203.0.113.1'].map((host) => decide({ mode }, to(host, {}, role, CURL)))).toEqual([
        'prompt',
        'prompt',
      ]);
});

test('a rule names a host, its domain or its port, and gives no process the network', () => {
  const rules = allow('a.test', '*.b.test', 'c.test:5432', '10.0.0.7');
  const hosts = ['a.test:1', 'x.a.test', 'x.y.b.test', 'b.test', 'c.test:5432', 'c.test', '10.0.0.7:9'];
  expect(hosts.map((host) => decide(rules, to(host)) === 'allow')).toEqual([
    true,
    false,
    true,
    false,
    true,
    false,
    true,
  ]);
  expect(decide({ ...allow('*'), mode: 'plan' }, to('a.test'))).toBe('deny');
  expect(decide({ rules: '[[prompt]]\nhost = "a.test"', mode: 'plan' }, to('a.test'))).toBe('deny');
  expect(decide({ rules: '[[deny]]\nhost = "github.com"' }, to('github.com'))).toBe('deny');
});

test('only a name that the user gave may lead to a private address', () => {
  for (const address of ['10.1.1.1', '192.168.0.1', 'fd12::1', '64:ff9b::a01:101']) {
    const request = to('pypi.org', { address });
    const named = { hosts: { named: ['pypi.org'], proxies: [] } };
    expect([{}, allow('pypi.org'), named].map((options) => decide(options, request))).toEqual([
      'prompt',
      'allow',
      'allow',
    ]);
  }
});

test.each(['169.254.169.254', '169.254.170.2', 'fe80::1', 'fd00:ec2::254', '100.100.100.200', '64:ff9b::a9fe:a9fe'])(
  '%s needs a rule that names it',
  (address) => {
    const hosts = { named: [address, 'a.test'], proxies: [] };
    for (const request of [to(address), to('a.test', { address }), to(address, { local: true }, 'server')]) {
      expect([{}, { hosts }, allow('*', 'a.test')].map((options) => decide(options, request))).toEqual(
        Array(3).fill('deny'),
      );
      expect(decide(allow(address), request)).toBe('allow');
    }
  },
);

test('in a read-only mode curl asks before a local port, and psql does not', () => {
  const [curl, psql] = ['curl', 'psql'].map((grammar) => to('127.0.0.1:3000', {}, 'command', { ...CURL, grammar }));
  const plan = { mode: 'plan' };
  expect([decide(plan, curl), decide(plan, psql), decide({}, curl)]).toEqual(['prompt', 'allow', 'allow']);
  expect(decide({ ...plan, ...allow('localhost:3000') }, curl)).toBe('allow');
  expect(decide({ ...plan, ...allow('*') }, to('127.0.0.1:3000', {}, 'agent'))).toBe('deny');
});

test('a replaced sandbox keeps its own hosts, and no others', () => {
  const replacedSandbox = { network: true, writes: false, allowedHosts: ['*.a.test'], deniedHosts: ['no.a.test'] };
  const decisions = ['x.a.test', 'no.a.test', 'github.com'].map((host) =>
    decide({ agent: { replacedSandbox } }, to(host)),
  );
  expect(decisions).toEqual(['allow', 'deny', 'prompt']);
});

test('a yes covers the host in every mode, but a local port only in this one', () => {
  const { input } = policyWith();
  const yesTo = (text, grant) => allowanceFor(to(text, {}, 'command', grant), input, ['plan']);
  expect(yesTo('a.test', CURL)).toEqual({ kind: 'host', host: 'a.test' });
  expect(yesTo('127.0.0.1:80', CURL)).toEqual({ kind: 'host', host: 'localhost:80', modes: ['plan'] });
  expect(yesTo('127.0.0.1:80')).toEqual({ kind: 'network', address: '127.0.0.1', port: 80, modes: ['plan'] });
});
