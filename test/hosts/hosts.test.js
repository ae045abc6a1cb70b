import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { findNamedHosts } from '../../src/hosts/settings.ts';
import { probe, settings } from '../support/probe.js';
import { createSandbox, until } from '../support/sandbox.js';

test("the user's settings name hosts, and the workspace's files do not", () => {
  const box = createSandbox();
  const files = {
    '.git/config':
      '[remote "a"]\r\n\turl = git@git.test:a/b\r\n\tpushurl = https://u:p@push.test/b\r\n[remote "b"]\nurl = ../near',
    '.npmrc': 'registry=https://planted.test',
    '../home/.npmrc':
      '\uFEFF@a:registry=https://NPM.test/x\n//token.test/:_authToken=x\n# https://remark.test\nhttps-proxy=http://p.test:8',
    '../home/.kube/config': 'clusters:\n- cluster:\n    server: https://10.1.1.1:6443',
    '../home/.ssh/config': 'Host work\n  HostName ssh.test\nHost *.any.test',
    '../home/.pgpass': 'pg.test:5432:*:u:p',
    '../home/.config/gh/hosts.yml': 'ghe.test:\n  user: a',
  };
  for (const [path, text] of Object.entries(files)) box.write(path, text);
  const variables = {
    DATABASE_URL: 'postgres://u:p@db.test/a',
    GOPROXY: 'https://go1.test,https://go2.test',
    http_proxy: '127.0.0.1:3128',
    HTTPS_PROXY: 'https://hidden.test',
    GIT_CONFIG_SYSTEM: '/dev/null',
    NOTE: 'https://note.test',
  };
  const { named, proxies } = findNamedHosts({ ...box, variables, gitFolders: [box.path('.git')] });
  const names = ['db', 'ghe', 'git', 'go1', 'go2', 'npm', 'pg', 'push', 'ssh', 'token'].map((name) => `${name}.test`);
  expect(named.sort()).toEqual(['10.1.1.1', ...names, 'work']);
  expect(proxies).toEqual(['localhost:3128', 'p.test:8']);
});

test('lists, quotes and included files name hosts too, but no included file of the workspace', () => {
  const box = createSandbox();
  const rewriting = (host) => `[url "https://${host}/"]\ninsteadOf = x:\n`;
  const files = {
    '../home/.ssh/config':
      'Include conf.d/* config\nHost a.test b.test !no.test # no.test\n ProxyJump u@c.test:22,d.test',
    '../home/.ssh/conf.d/work': 'HostName "e.test"',
    '../home/.gitconfig': `[include]\npath = ~/more\npath = ${box.path('planted')}\n[difftool "a"]\npath = tool`,
    '../home/tool': rewriting('no.test'),
    '../home/more': rewriting('f.test'),
    planted: rewriting('no.test'),
    '../home/.pip/pip.conf': 'extra-index-url = https://g.test/s https://h.test/s # https://no.test',
    '../home/.kube/config': "    server: 'https://i.test'",
  };
  for (const [path, text] of Object.entries(files)) box.write(path, text);
  const { named } = findNamedHosts({ ...box, variables: { GIT_CONFIG_SYSTEM: '/dev/null' }, gitFolders: [] });
  expect(named.sort()).toEqual([...'abcdefghi'].map((name) => `${name}.test`));
});

test('check tells of a host', async () => {
  const box = createSandbox();
  const check = async (host) => {
    const { stdout, stderr } = await box.planguard(['check', '--json', '--host', host], { env: { PGHOST: 'db.test' } });
    return stdout ? JSON.parse(stdout).decision : stderr;
  };
  const answers = await Promise.all(
    ['GitHub.com', 'db.test', 'a.test', 'localhost:80', '169.254.169.254', 'a/b'].map(check),
  );
  expect(answers).toEqual(['allow', 'allow', 'prompt', 'prompt', 'deny', expect.stringContaining('is not a host')]);
});

test.each(settings)('datagrams on loopback go both ways in a writing mode $name', async (setting) => {
  const box = createSandbox(setting);
  const talk = async ({ require }) => {
    const [{ createSocket }, { once }] = [require('node:dgram'), require('node:events')];
    const server = createSocket('udp4').on('message', (text, from) => server.send(`${text}!`, from.port, from.address));
    await once(server.bind(0, '127.0.0.1'), 'listening');
    const [loose, tied, { port }] = [createSocket('udp4'), createSocket('udp4'), server.address()];
    await once(tied.connect(port, '127.0.0.1') ?? tied, 'connect');
    const replies = [];
    for (let round = 0; round < 50; round++) {
      loose.send(['a', 'b'], port, '127.0.0.1');
      tied.send('c');
      replies.push(...(await Promise.all([loose, tied].map(async (one) => `${(await once(one, 'message'))[0]}`))));
    }
    return [...new Set(replies)];
  };
  expect(await probe(box, talk, { mode: 'agent' })).toEqual(['ab!', 'c!']);
});

/** It answers each datagram with the same text and a `!`. */
async function echoServer() {
  const heard = [];
  const server = createSocket('udp4').on('message', (text, from) => {
    heard.push(`${text}`);
    server.send(`${text}!`, from.port, from.address);
  });
  await once(server.bind(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  return { heard, port: server.address().port };
}

test.each(settings)('a shell’s datagrams go both ways, also with few descriptors $name', async (setting) => {
  const [box, { heard, port }] = [createSandbox(setting), await echoServer()];
  const [place, reply] = [`/dev/udp/127.0.0.1/${port}`, 'timeout 5 head -c 2'];
  const line = `ulimit -n 64; exec 3<>${place}; printf a >&3; ${reply} <&3; exec {fd}<>${place}; printf b >&$fd; ${reply} <&$fd
    printf c >${place}`;
  expect(await box.guarded(line, { mode: 'agent' })).toMatchObject({ stdout: 'a!b!', stderr: '' });
  await until(() => heard.length === 3);
  expect((await box.guarded(`printf d >${place}`)).status).toBe(1);
  expect(heard).toEqual(['a', 'b', 'c']);
});

test('a plain write works on many datagram sockets and their copies, and on a file among them', async () => {
  const [box, { port }] = [createSandbox(), await echoServer()];
  const write = ({ sys, loopback }, port) => {
    const sockets = Array.from({ length: 100 }, () => sys('socket', 2, 2, 0));
    for (const fd of sockets) sys('connect', fd, loopback(port), 16);
    const copies = [sys('dup', sockets[0]), sys('fcntl', sockets[0], 1030, 3), sys('dup3', sockets[0], 100, 0)];
    const file = sys('dup', sys('dup3', sys('openat', -100, '/dev/null', 1), 63, 0));
    return [...new Set([...sockets, ...copies, 63, file].map((fd) => sys('write', fd, 'x', 1)))];
  };
  expect(await probe(box, write, { mode: 'agent', input: port })).toEqual([1]);
});

test('a flip to plan mode pauses a shell that holds a datagram socket', async () => {
  const [box, { heard, port }] = [createSandbox(), await echoServer()];
  const shell = await box.shell({ mode: 'agent' });
  await shell.send(`(exec 3>/dev/udp/127.0.0.1/${port}; while printf x >&3; do sleep 0.02; done) >/dev/null 2>&1 &`);
  await until(() => heard.length > 0);
  const { stdout, stderr } = await box.planguard(['mode', 'plan']);
  expect(stdout + stderr).toContain(`a connection to 127.0.0.1:${port}`);
});
