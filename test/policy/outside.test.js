import { expect, test } from 'vitest';
import { policyWith } from '../support/policy.js';

const remote = { host: 'github.com', address: '203.0.113.1', port: 443, local: false };
const local = (port) => ({ address: '127.0.0.1', port, local: true });
const network = (role, target, grant) => ({ kind: 'network', role, target, grant });
const socket = (role, path, grant) => ({ kind: 'socket', role, path, grant });
const tool = (name, readOnlyHint) => ({ kind: 'mcp', server: 'a/b c', tool: name, readOnlyHint });

const options = {
  agent: { localPorts: [8080], sockets: ['/run/ide/*'] },
  places: { variables: { SSH_AUTH_SOCK: '/nowhere/ssh' } },
  rules: `[[allow]]\naddress = "127.0.0.1:5432"\nsocket = "@x11*"\nmcp = "*/search"
    [[deny]]\naddress = "*:25"\nmcp = "a/b c/drop*"`,
};

test.each([
  [network('command', remote), 'deny', 'allow'],
  [network('command', undefined), 'deny', 'allow'],
  [network('command', local(8080)), 'deny', 'allow'],
  [network('command', local(5432)), 'allow', 'allow'],
  [network('command', remote, { network: true }), 'allow', 'allow'],
  [network('command', { ...remote, port: 25 }, { network: true }), 'deny', 'deny'],
  [network('agent', remote), 'allow', 'allow'],
  [network('agent', local(8080)), 'allow', 'allow'],
  [network('agent', local(2375)), 'deny', 'allow'],
  [network('server', local(2375)), 'allow', 'allow'],
  [socket('agent', '/run/docker.sock'), 'deny', 'prompt'],
  [socket('command', '/run/docker.sock', { sockets: ['/run/docker.sock'] }), 'allow', 'allow'],
  [socket('agent', '/run/ide/1'), 'allow', 'allow'],
  [socket('command', '/run/ide/1'), 'deny', 'prompt'],
  [socket('command', '/nowhere/ssh'), 'deny', 'allow'],
  [socket('command', '/run/systemd/userdb/io.systemd.Home'), 'allow', 'allow'],
  [socket('command', '@x11-0'), 'allow', 'allow'],
  [{ kind: 'signal', role: 'agent', pid: 7 }, 'deny', 'prompt'],
  [tool('get', true), 'allow', 'allow'],
  [tool('put', false), 'deny', 'allow'],
  [tool('odd', undefined), 'prompt', 'allow'],
  [tool('search', false), 'allow', 'allow'],
  [tool('drop_all', true), 'deny', 'deny'],
])('%j: %s in plan mode, %s in agent mode', (request, ...expected) => {
  expect(['plan', 'agent'].map((mode) => policyWith({ ...options, mode }).judge(request).decision)).toEqual(expected);
});

test('the question about a socket says that it reaches past the guard', () => {
  expect(policyWith({ mode: 'agent' }).judge(socket('command', '/run/docker.sock')).reason).toMatch(
    /Docker.*past the guard/,
  );
});

test('an address may be the first group of an IPv6 one and a star', () => {
  const policy = policyWith({ mode: 'agent', rules: '[[deny]]\naddress = "fd00:*"' });
  const decisionOn = (address) => policy.judge(network('command', { address, port: 443, local: true })).decision;
  expect(['fd00::1', 'fd01::1'].map(decisionOn)).toEqual(['deny', 'allow']);
});

test.each(['[::1]:5432', '::1:5432', '{[::1],127.0.0.1}:*'])('the address %s names an IPv6 one', (address) => {
  const policy = policyWith({ mode: 'agent', rules: `[[deny]]\naddress = "${address}"` });
  const decisionOn = (one) => policy.judge(network('command', { ...local(5432), address: one })).decision;
  expect(['::1', '::2'].map(decisionOn)).toEqual(['deny', 'allow']);
});
