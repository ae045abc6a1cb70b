// A network namespace that has only loopback. Real agents call home even with telemetry off.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { isRoot } from '../../support/sandbox.js';

function endProcessesIn(namespace) {
  for (const pid of readdirSync('/proc').filter(Number)) {
    try {
      if (readlinkSync(`/proc/${pid}/ns/net`) === namespace) process.kill(Number(pid), 'SIGKILL');
    } catch {
      // It has ended, or is another user's.
    }
  }
}

/**
 * Moves a sandbox into a new namespace: from now on, all that it starts runs there. Servers can be programs
 * (`box.start`), or objects in the test's own process (`await network.listen(server)` gives the port).
 */
export async function isolate(box) {
  const unshare = isRoot ? ['--net'] : ['--net', '--map-current-user', '--keep-caps'];
  const script = 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$0" "$1"';
  const holder = spawn(
    'unshare',
    [...unshare, 'sh', '-c', script, process.execPath, join(import.meta.dirname, 'network-holder.js')],
    { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] },
  );
  onTestFinished(() => holder.kill('SIGKILL'));
  await new Promise((resolve, reject) => {
    holder.once('message', resolve).once('exit', () => reject(new Error("can't make a network namespace")));
  });

  // An unguarded agent leaves daemons behind. Only what this test started can be in its namespace.
  const namespace = readlinkSync(`/proc/${holder.pid}/ns/net`);
  if (namespace === readlinkSync('/proc/self/ns/net')) throw new Error('the network namespace is not a new one');
  onTestFinished(() => endProcessesIn(namespace));

  // nsenter needs root to enter, and drops to the sandbox's user itself.
  const { uid, gid } = box.identity;
  const user = isRoot ? (uid ? ['-S', `${uid}`, '-G', `${gid}`] : []) : ['-U', '--preserve-credentials'];
  const enter = (argv) => ['nsenter', '-t', `${holder.pid}`, '-n', ...user, '--', ...argv];
  const start = box.start;
  box.start = (argv, options) => start(enter(argv), { ...options, uid: undefined, gid: undefined });

  let queue = Promise.resolve();
  return {
    enter,
    listen(server, port = 0) {
      queue = queue.then(async () => {
        holder.send({ port });
        const [, socket] = await once(holder, 'message');
        const address = socket.address();
        await once(server.listen(socket), 'listening');
        onTestFinished(() => {
          server.closeAllConnections?.();
          server.close();
        });
        return address.port;
      });
      return queue;
    },
  };
}
