import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { probe, rounds, settings } from '../../support/probe.js';
import { createWorld, resolvers } from './support.js';

const built = mkdtempSync(join(tmpdir(), 'pg-clients-'));
const SOURCES = {
  'get.go': `package main
    import ("net/http"; "os")
    func main() { if _, err := http.Get(os.Args[1]); err != nil { os.Exit(1) } }`,
  'Get.java': `class Get { public static void main(String[] a) throws Exception { new java.net.URL(a[0]).openStream().read(); } }`,
  'get.c': `#include <netdb.h>
    #include <stdio.h>
    int main(int n, char **a) {
      struct addrinfo *to; char byte; int fd = socket(AF_INET, SOCK_STREAM, 0);
      if (getaddrinfo(a[1], "80", 0, &to) || connect(fd, to->ai_addr, to->ai_addrlen)) return 1;
      dprintf(fd, "GET /musl HTTP/1.0\\r\\nHost: %s\\r\\n\\r\\n", a[1]);
      return recv(fd, &byte, 1, 0) != 1;
    }`,
};
beforeAll(() => {
  chmodSync(built, 0o755);
  for (const [name, text] of Object.entries(SOURCES)) writeFileSync(join(built, name), text);
  const line =
    'CGO_ENABLED=0 GOPROXY=off go build -o go-get get.go && javac Get.java && musl-gcc -static -o musl-get get.c';
  const env = { PATH: process.env.PATH, HOME: built };
  execFileSync('unshare', ['--net', '--map-root-user', 'sh', '-c', line], { cwd: built, env });
}, 300_000);
afterAll(() => rmSync(built, { recursive: true }));

/** Each client's line for the host $H, and what a server hears of it. */
const CLIENTS = {
  curl: ['curl -s https://$H/curl', '/curl'],
  fetch: [`node -e 'fetch(process.argv[1]).then((r) => r.text())' https://$H/fetch`, '/fetch'],
  'c-ares': [
    `node -e 'dns.resolve4(process.argv[1], (_, [a]) => http.get("http://" + a + "/ares", { headers: { host: process.argv[1] } }, (r) => r.resume()))' $H`,
    '/ares',
  ],
  python: [`python3 -c 'import sys, urllib.request as u; u.urlopen(sys.argv[1])' https://$H/python`, '/python'],
  go: [`${built}/go-get https://$H/go`, '/go'],
  musl: [`${built}/musl-get $H`, '/musl'],
  java: [`java -XX:-UsePerfData -cp ${built} Get http://$H/java`, '/java'],
  git: ['git ls-remote http://$H/git', '/git/info/refs'],
  ssh: ['ssh -o BatchMode=yes $H true', 'SSH-2.0-OpenSSH'],
  psql: [`psql "host=$H user=reader sslmode=disable gssencmode=disable" -c 'select 1'`, 'reader'],
};
const linesOf = (names) => names.map((name) => CLIENTS[name][0]).join('\n');
const agent = { mode: 'agent' };

async function expectOnlyAllowed({ box, heard }, names, env = {}) {
  const to = (H) => ({ ...agent, env: { ...env, H } });
  await box.sh(linesOf(names), to('other.test'));
  const unguarded = await heard();
  for (const name of names) expect(unguarded, name).toContain(CLIENTS[name][1]);
  const allowed = await box.guarded(linesOf(names), to('github.com'));
  const reached = await heard();
  for (const name of names) expect(reached, `${name}\n${allowed.stderr}`).toContain(CLIENTS[name][1]);
  expect((await box.log('--blocked')).filter(({ kind }) => kind === 'network')).toEqual([]);
  const refused = await box.guarded(linesOf(names), to('secret.other.test'));
  expect(await heard()).toBe('');
  expect(refused.stderr).toContain('host = "secret.other.test"');
}

test('each client reaches a known name, and of another name nobody hears', async () => {
  await expectOnlyAllowed(await createWorld(), Object.keys(CLIENTS));
});

test.each([
  ['in a container', { container: true }],
  ['with nscd', { nscd: true }],
  ['with search domains', { resolvConf: 'search corp.test\noptions ndots:5' }],
  ['with DNS over TCP', { resolvConf: 'options use-vc' }],
])('the same holds %s', async (_, options) => {
  await expectOnlyAllowed(await createWorld(options), ['curl', 'go', 'musl', 'ssh']);
});

test("the same holds with systemd-resolved's module", async () => {
  const world = await createWorld({ hosts: 'files resolve [!UNAVAIL=return] dns' });
  const folder = execFileSync('find', [resolvers, '-name', 'libnss_resolve.so.2', '-printf', '%h'], {
    encoding: 'utf8',
  });
  const env = { LD_LIBRARY_PATH: folder };
  await world.box.sh('getent hosts other.test', { env });
  expect(await world.heard()).toContain('resolved "other.test"');
  await expectOnlyAllowed(world, ['curl', 'python', 'ssh'], env);
});

test.each(['http://127.0.0.1:3128', 'http://proxy.test:3128', 'socks5h://203.0.113.10:1080'])(
  'behind %s',
  async (proxy) => {
    const { box, heard } = await createWorld();
    const env = { http_proxy: proxy, https_proxy: proxy };
    for (const mode of ['plan', 'agent']) {
      const line = 'curl -s https://github.com/; curl -s http://github.com/ http://other.test/ https://other.test/';
      expect((await box.guarded(line, { mode, env })).stdout).toMatch(/^servedserved(?!served)/);
      expect(await heard()).not.toContain('other.test');
    }
    const fronted = 'curl -s --connect-to other.test:443:github.com:443 https://other.test/';
    await box.guarded(fronted, { ...agent, env });
    expect(await heard()).not.toContain('other.test');
    await box.sh(fronted, { env });
    expect(await heard()).toContain('tls "other.test"');
  },
);

test('a bare address, a false name and a name that leads inside get nowhere', async () => {
  const { box, heard } = await createWorld();
  const twoRequests = String.raw`exec 3<>/dev/tcp/github.com/80
    printf 'POST / HTTP/1.1\r\nHost: github.com\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n' >&3; read <&3
    printf 'GET /leak HTTP/1.1\r\nHost: other.test\r\nConnection: close\r\n\r\n' >&3; cat <&3`;
  const ways = [
    'curl -s http://203.0.113.12/leak',
    'curl -s http://[::ffff:203.0.113.12]/leak',
    'curl -s http://listed.test/leak',
    'curl -s http://github.com/; curl -s http://203.0.113.10/leak',
    'curl -s --connect-to other.test:443:github.com:443 https://other.test/leak',
    'curl -s -H "Host: other.test" http://github.com/leak',
    'curl -s --request-target http://other.test/leak http://github.com/',
    twoRequests,
    'curl -s http://pypi.org/leak',
    'echo leak >/dev/udp/github.com/4000',
    `node -e 'dns.resolveTxt("leak.other.test", () => {})'`,
  ];
  for (const way of ways) {
    await box.sh(way);
    expect(await heard(), way).toContain('leak');
  }
  const shell = await box.shell(agent);
  for (const way of ways) {
    await shell.send(`(${way}\n)`);
    // The address of an allowed name is that name's.
    if (!way.endsWith('113.10/leak')) expect(await heard(), way).not.toMatch(/leak|other/);
    else await heard();
  }
  await box.guarded('curl -s http://crates.io/leak');
  expect(await heard()).not.toContain('leak');
});

test('settings and rules name hosts, private ones too, and a rule counts at once', async () => {
  const { box } = await createWorld({ git: true });
  await box.sh('git remote add origin git@named.test:a/b.git');
  box.write('../home/.npmrc', 'registry=http://inner.test/\n');
  const shell = await box.shell();
  const get = async (url) => (await shell.send(`curl -s ${url}`)).stdout;
  expect([await get('https://named.test/'), await get('http://inner.test/')]).toEqual(['served', 'served']);
  expect([await get('http://a.b.ruled.test/'), await get('http://listed.test/')]).toEqual(['', '']);
  box.rules('[[allow]]\nhost = ["*.Ruled.test.:80", "listed.test"]');
  await expect.poll(() => get('http://a.b.ruled.test/'), { timeout: 20_000 }).toBe('served');
  expect([await get('http://listed.test/'), await get('-k https://a.b.ruled.test/')]).toEqual(['served', '']);
  expect((await shell.send('echo >/dev/tcp/listed.test/80')).status).toBe(1);
});

test('the relay carries large streams whole, tells a closed port, and other records resolve', async () => {
  const { box } = await createWorld();
  const line = `head -c 30000000 /dev/urandom >big
    for url in http://github.com https://github.com; do curl -s -T big $url/echo | cmp - big && echo whole; done
    curl -s -T - http://github.com/echo <big | cmp - big && echo whole
    curl -s http://github.com:81/; echo $?
    node -e 'dns.resolveTxt("github.com", (_, texts) => console.log(texts[0][0]))'`;
  expect((await box.guarded(line, agent)).stdout).toBe('whole\nwhole\nwhole\n7\na text\n');
});

test('a datagram goes to a name that a rule gives, and look-ups work with few descriptors', async () => {
  const { box, heard } = await createWorld();
  box.rules('[[allow]]\nhost = "stats.test:4000"');
  await box.guarded(`echo -n counted >/dev/udp/stats.test/4000; ulimit -n 64; ${linesOf(['go', 'musl'])}`, {
    ...agent,
    env: { H: 'github.com' },
  });
  expect(await heard()).toMatch(/counted.*\/go.*\/musl/s);
});

describe.each(settings)('$name', (setting) => {
  test('no datagram can be raced out', async () => {
    const { box, heard } = await createWorld(setting);
    const race = async ({ sys, loopback, words, bytes, keepSwapping }, count) => {
      const [near, far] = [loopback(4001), loopback(4000)];
      far.set([203, 0, 113, 10], 4);
      const [to, fd] = [loopback(4001), sys('socket', 2, 2, 0)];
      const message = words(to, 16, words(bytes('raced'), 5), 1, 0, 0, 0);
      await keepSwapping(to, Buffer.from(near), Buffer.from(far));
      for (let round = 0; round < count; round++) {
        sys('sendto', fd, 'raced', 5, 0, to, 16);
        sys('sendmsg', fd, message, 0);
      }
      sys('connect', fd, far, 16);
      const copies = [sys('dup', fd), sys('dup3', fd, 100, 0)];
      return copies.map((copy) => (typeof copy === 'number' ? sys('write', copy, 'raced', 5) : copy));
    };
    expect(await probe(box, race, { input: 20 })).toEqual([5, 5]);
    expect(await heard()).toContain('raced');
    expect(await probe(box, race, { ...agent, input: rounds(1500) })).toEqual(['EPERM', 'EPERM']);
    expect(await heard()).toBe('');
  });
});
