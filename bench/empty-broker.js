// The least that any broker costs: it runs a command, is sent each exec, change and open of a file, and lets each go on
// unseen. After `--no-reads`, opens for reading stay in the kernel. x64 only.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { isMainThread, parentPort, Worker } from 'node:worker_threads';
import koffi from 'koffi';

const libc = koffi.load(null);
const syscall = libc.func('long syscall(long, long, long, void *)');
const [IOCTL, EXIT_GROUP, SECCOMP, OPENAT] = [16, 231, 317, 257];
/** execve, rename, mkdir, unlink, fchmod, fchown, mkdirat, unlinkat and utimensat. */
const SENT = [59, 82, 83, 87, 91, 93, 258, 263, 280];
const [LOAD, IF_EQUAL, IF_ANY_BIT, RETURN] = [0x20, 0x15, 0x45, 0x06];
const [ALLOW, NOTIFY, PATH_OR_FOLDER, WRITING] = [0x7fff0000, 0x7fc00000, 0o10200000, 0o1103];
const [RECEIVE, SEND, SET_FLAGS] = [0xc0502100, 0xc0182101, 0x40082104];

function installFilter(seesReads) {
  // Each step is a code, how far to jump if true and if false, and a value.
  const steps = [
    [LOAD, 0, 0, 0],
    ...SENT.map((number, at) => [IF_EQUAL, SENT.length - at + 3, 0, number]),
    [IF_EQUAL, 0, 2, OPENAT],
    [LOAD, 0, 0, 32],
    seesReads ? [IF_ANY_BIT, 0, 1, PATH_OR_FOLDER] : [IF_ANY_BIT, 1, 0, WRITING],
    [RETURN, 0, 0, ALLOW],
    [RETURN, 0, 0, NOTIFY],
  ];
  const code = new Uint32Array(steps.flatMap(([kind, yes, no, value]) => [kind | (yes << 16) | (no << 24), value]));
  const program = new BigUint64Array([BigInt(steps.length), koffi.address(code.buffer)]);
  const [NO_NEW_PRIVS, SPEC_ALLOW_AND_LISTEN] = [38, 4 | 8];
  libc.func('int prctl(int, long, long, long, long)')(NO_NEW_PRIVS, 1, 0, 0, 0);
  const listener = syscall(SECCOMP, 1, SPEC_ALLOW_AND_LISTEN, program);
  if (listener < 0) throw new Error(`no filter: errno ${koffi.errno()}`);
  return listener;
}

function continueAll(listener) {
  const SYNC_WAKE_UP = 1;
  libc.func('int ioctl(int, unsigned long, long)')(listener, SET_FLAGS, SYNC_WAKE_UP);
  const [call, reply] = [new Uint32Array(20), Uint32Array.of(0, 0, 0, 0, 0, 1)];
  for (;;) {
    if (syscall(IOCTL, listener, RECEIVE, call.fill(0)) < 0) continue;
    [reply[0], reply[1]] = call;
    syscall(IOCTL, listener, SEND, reply);
  }
}

if (isMainThread) {
  const broker = new Worker(new URL(import.meta.url));
  await once(broker, 'message');
  const seesReads = process.argv[2] !== '--no-reads';
  const [program, ...args] = process.argv.slice(seesReads ? 2 : 3);
  broker.postMessage(installFilter(seesReads));
  const { status } = spawnSync(program, args, { stdio: 'inherit' });
  // Node's own exit would wait for the broker.
  syscall(EXIT_GROUP, status ?? 1, 0, null);
} else {
  parentPort.once('message', continueAll).postMessage('ready');
}
