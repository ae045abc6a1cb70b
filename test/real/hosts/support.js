// Network and mount namespaces with a resolver and servers of their own, and no way out.
import { execFileSync, spawn } from 'node:child_process';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { createSandbox, installed, isRoot, planguardBin, toolsFolder, until } from '../../support/sandbox.js';

export const resolvers = join(toolsFolder, 'resolvers');

/** `heard()` gives what the servers have heard since the last call. */
export async function createWorld({ hosts = 'files dns', resolvConf = '', nscd = false, ...setting } = {}) {
  const box = createSandbox(setting);
  const [key, cert] = [box.path('../key.pem'), box.path('../cert.pem')];
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=world -addext';
  const names = 'subjectAltName=DNS:github.com,DNS:other.test,DNS:named.test';
  execFileSync('openssl', [...request.split(' '), names, '-keyout', key, '-out', cert], { stdio: 'ignore' });
  const files = {
    'resolv.conf': `nameserver 203.0.113.53\n${resolvConf}\n`,
    'nsswitch.conf': `passwd: files\ngroup: files\nhosts: ${hosts}\n`,
    hosts: '127.0.0.1 localhost\n203.0.113.11 listed.test\n',
  };
  const script = [
    'PATH=$PATH:/usr/sbin:/sbin; ip link set lo up',
    // Routes alone, so that these are not the addresses of an interface.
    'ip route add local 203.0.113.0/24 dev lo; ip route add local 10.9.9.0/24 dev lo',
    ...Object.entries(files).map(([name, text]) => `mount --bind ${box.write(`../${name}`, text)} /etc/${name}`),
    'mount -t tmpfs none /run; mkdir -p /run/nscd /run/systemd/resolve',
    'exec "$@"',
  ].join('\n');
  const unshare = ['--net', '--mount', ...(isRoot ? [] : ['--map-root-user'])];
  const servers = [process.execPath, join(import.meta.dirname, 'world.js'), key, cert];
  const world = spawn('unshare', [...unshare, 'sh', '-ec', script, 'sh', ...servers], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => world.kill('SIGKILL'));
  let log = '';
  world.stdout.on('data', (text) => (log += text));
  await until(() => log.includes('ready') || world.exitCode !== null);
  if (world.exitCode !== null) throw new Error("can't make the namespaces");

  const inside = ['nsenter', '-t', `${world.pid}`, '-n', '-m', ...(isRoot ? [] : ['-U', '--preserve-credentials'])];
  const { uid, gid } = box.identity;
  const user = uid ? ['-S', `${uid}`, '-G', `${gid}`] : [];
  const enter = (argv) => [...inside, ...user, `--wd=${box.workspace}`, '--', ...argv];
  const { start } = box;
  const asContainer = setting.container ? [process.execPath, join(installed, 'test/support/as-container.cjs')] : [];
  box.start = (argv, options) =>
    start(enter(argv[0] === planguardBin ? [...asContainer, ...argv] : argv), {
      ...options,
      uid: undefined,
      gid: undefined,
    });
  Object.assign(box.env, { CURL_CA_BUNDLE: cert, NODE_EXTRA_CA_CERTS: cert, SSL_CERT_FILE: cert });
  if (nscd) {
    const config = box.write('../nscd.conf', 'enable-cache hosts yes\nshared hosts no\npersistent hosts no\n');
    const daemon = spawn(inside[0], [...inside.slice(1), join(resolvers, 'usr/sbin/nscd'), '-F', '-f', config]);
    onTestFinished(() => daemon.kill('SIGKILL'));
    await until(async () => (await box.sh('test -S /run/nscd/socket')).status === 0);
  }
  let marks = 0;
  async function heard() {
    const mark = `mark${++marks}`;
    await box.sh(`echo -n ${mark} >/dev/udp/203.0.113.10/4000`);
    await until(() => log.includes(mark));
    const text = log.replace(/^.*("mark\d+"|"ready")\n/gm, '');
    log = '';
    return text;
  }
  return { box, heard };
}
