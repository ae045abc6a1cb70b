import { expect, test } from 'vitest';
import { findNamedHosts } from '../../src/hosts/settings.ts';
import { probe, settings } from '../support/probe.js';
import { createSandbox } from '../support/sandbox.js';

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
