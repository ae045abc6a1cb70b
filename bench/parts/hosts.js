// A download through the relay that checks server names, in a network namespace of its own.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const title = 'Hosts';

const MEGABYTES = 1000;
const ROUNDS = 7;
const SERVER = `const block = Buffer.alloc(1e6);
  require('node:http').createServer(async ({ url }, response) => {
    response.setHeader('content-length', url.slice(1) * 1e6);
    for (let left = url.slice(1); left > 0; left--)
      if (!response.write(block)) await require('node:events').once(response, 'drain');
    response.end();
  }).listen(8080);`;

export function run(tools) {
  const [hosts, rules] = [join(tools.scratch, 'hosts'), join(tools.scratch, 'rules.toml')];
  writeFileSync(hosts, '203.0.113.10 files.test\n');
  writeFileSync(rules, 'version = 1\n[[allow]]\nhost = "files.test"\n');
  const get = (size) => `curl -sf -o /dev/null -w '%{time_total} ' http://files.test:8080/${size}`;
  // The first request of a run loads the relay.
  const line = [0, 0, MEGABYTES].map(get).join(' && ');
  const script = `PATH=$PATH:/usr/sbin:/sbin
    ip link set lo up; ip route add local 203.0.113.0/24 dev lo; mount --bind ${hosts} /etc/hosts
    node -e "$1" >/dev/null & trap "kill $!" EXIT
    until ${get(0)} >/dev/null; do sleep 0.1; done
    for _ in $(seq ${ROUNDS}); do
      bash -c "$2"; ${tools.planguard} --mode agent --rules ${rules} -- bash -c "$2"; echo
    done`;
  const output = tools.run([
    'unshare',
    '--net',
    '--mount',
    '--map-root-user',
    'bash',
    '-ec',
    script,
    'bash',
    SERVER,
    line,
  ]);
  const rounds = output.trim().split('\n');
  const [, small, plain, , relayedSmall, relayed] = [0, 1, 2, 3, 4, 5].map((at) =>
    tools.median(rounds.map((round) => round.split(' ')[at] * 1000)),
  );
  const speed = (ms) => `${((MEGABYTES / ms) * 1000).toFixed(0)} MB/s`;
  return [
    {
      name: 'a download on loopback',
      value: `${speed(relayed)} of ${speed(plain)} (${tools.ratio(plain, relayed)})`,
      target: '0.5x',
    },
    { name: 'a connection to a name', value: `+${tools.ms(relayedSmall - small)}`, target: '' },
  ];
}
