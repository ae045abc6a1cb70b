// The handler of each call that the filter sends to the broker.
import { NEW_NAMESPACES, TIOCLINUX, TIOCSTI } from '../../linux/filter.ts';
import type { SyscallName } from '../../linux/syscalls.ts';
import { ERRNO, NR } from '../../linux/system.ts';
import type { WriteOperation } from '../../policy/types.ts';
import type { CallHandler } from '../broker.ts';
import { orSubstitute } from '../change.ts';
import { announceCause, refuseAlways } from '../decide.ts';
import { wayRoundSandbox } from '../failures.ts';
import { connectCalls } from './connect.ts';
import { datagramCopyCalls } from './datagram-copies.ts';
import { datagramCalls } from './datagrams.ts';
import { entryCalls } from './entries.ts';
import { execCalls } from './exec.ts';
import { metadataCalls } from './metadata.ts';
import { openCalls } from './open.ts';
import { renameCalls } from './rename.ts';
import { sharedObjectCalls } from './shared-objects.ts';
import { signalCalls } from './signals.ts';
import { socketCalls } from './sockets.ts';

/** FS_IOC_SETFLAGS and FS_IOC_FSSETXATTR. */
const ATTRIBUTE_IOCTLS = new Set([0x40086602, 0x401c5820]);

const ioctl: CallHandler = (call, broker) => {
  const request = call.args.int(1) >>> 0;
  const name = `ioctl 0x${request.toString(16)}`;
  if (request === TIOCSTI || request === TIOCLINUX) {
    refuseAlways(call, broker, { name, subject: 'push keys into a terminal', reason: 'only the user types there' });
  }
  if (ATTRIBUTE_IOCTLS.has(request)) {
    refuseAlways(call, broker, {
      name,
      subject: "change a file's flags",
      reason: 'the guard has no safe way to do that',
    });
  }
  // Programs probe with these, and take ENOTTY to mean that the file can't do it.
  return refuseAlways(
    call,
    broker,
    { name, subject: name, reason: 'it is not known to be harmless', quiet: true },
    ERRNO.ENOTTY,
  );
};

const namespaces: CallHandler = (call, broker) => {
  const round = wayRoundSandbox(call.caller);
  return refuseAlways(call, broker, {
    name: 'unshare',
    subject: 'create a namespace',
    reason: "another sandbox can't start under the guard",
    next: round && `${round.way}. planguard's own guard still holds.`,
    // An agent probes for its own sandbox.
    quiet: call.caller.role !== 'command' || round?.isProbe,
  });
};

/** The filter sends only a failure. Whatever happens here, the process must end. */
const failing: CallHandler = (call, broker) => {
  try {
    announceCause(call, broker, call.args.int(0) & 0xff);
  } catch {
    // Only the line is lost.
  }
  return call.letContinue();
};

/** The filter also sends the kind of clone with which a leak check starts its tracer. */
const tracer: CallHandler = (call, broker) =>
  refuseAlways(call, broker, {
    name: 'clone',
    subject: 'start a tracer',
    reason: "a sanitizer's leak check can't work under the guard; ASAN_OPTIONS=detect_leaks=0 leaves it out",
  });

/** From here on the broker looks at each caller's ids before it acts. */
const changeIds: CallHandler = (call, broker) => {
  broker.ownCredentials ??= {
    uid: process.geteuid?.() ?? 0,
    gid: process.getegid?.() ?? 0,
    groups: process.getgroups?.() ?? [],
  };
  return call.letContinue();
};

const ID_CALLS = [
  'setuid',
  'setgid',
  'setreuid',
  'setregid',
  'setresuid',
  'setresgid',
  'setfsuid',
  'setfsgid',
  'setgroups',
];

export const HANDLERS: Partial<Record<SyscallName, CallHandler>> = {
  ...openCalls,
  ...entryCalls,
  ...renameCalls,
  ...metadataCalls,
  ...execCalls,
  ...socketCalls,
  ...connectCalls,
  ...datagramCalls,
  ...signalCalls,
  ...datagramCopyCalls,
  ...sharedObjectCalls,
  ...Object.fromEntries(ID_CALLS.map((name) => [name, changeIds])),
  ioctl,
  exit_group: failing,
  clone: (call, broker) => (call.args.int(0) & NEW_NAMESPACES ? namespaces : tracer)(call, broker),
  unshare: namespaces,
};

const DEBUGGING = /^(ptrace|process_vm|pidfd_getfd|perf_event)/;

const refused =
  (name: string): CallHandler =>
  (call, broker) => {
    const reason = DEBUGGING.test(name)
      ? "debuggers and tracers can't work under the guard"
      : 'that call reaches past the guard';
    return refuseAlways(call, broker, { name, subject: `call ${name}`, reason });
  };

const SUBSTITUTED: [RegExp, WriteOperation][] = [
  [/^(open|creat)/, 'open'],
  [/^mkdir/, 'mkdir'],
  [/^rename/, 'rename-from'],
  [/^(unlink|rmdir)/, 'unlink'],
  [/chmod/, 'chmod'],
];

const byNumber = new Map<number, CallHandler>();

/** A call with no handler is refused. */
export function handlerOf(number: number): CallHandler {
  let handler = byNumber.get(number);
  if (!handler) {
    const name = (Object.keys(NR) as SyscallName[]).find((known) => NR[known] === number);
    handler = (name && HANDLERS[name]) ?? refused(name ?? `system call ${number}`);
    const operation = SUBSTITUTED.find(([names]) => names.test(name ?? ''))?.[1];
    if (operation) handler = orSubstitute(operation, handler);
    byNumber.set(number, handler);
  }
  return handler;
}
