// The seccomp filter: which calls stay in the kernel, which go to the broker, and which fail flatly.
import { constants } from 'node:os';
import {
  ALLOW,
  ARCHITECTURE,
  byRange,
  type Code,
  fail,
  high,
  ifAnyBit,
  ifNull,
  ifOneOf,
  low,
  NOTIFY,
  NUMBER,
} from './bpf.ts';
import { F_DUPFD_CLOEXEC, F_SETFL, O } from './files.ts';
import { ARCHITECTURES, type Architecture, NONE, SYSCALLS, type SyscallName } from './syscalls.ts';

export interface FilterOptions {
  architecture: Architecture;
  interceptReads: boolean;
  /** Landlock keeps signals inside the run (Linux 6.12). */
  scopedSignals: boolean;
  /** The run can change its user and groups. */
  privileged: boolean;
  /** Two random words. The launcher passes them in unused registers, to send the listener before anyone listens. */
  pass: [number, number];
}

const { EBUSY, ENOSYS, EOPNOTSUPP, EPERM } = constants.errno;

/** O_WRONLY, O_RDWR, O_CREAT and O_TRUNC. O_TMPFILE needs one of the first two. */
export const WRITING_OPEN_FLAGS = 0o1103;
/** The last 8 of each 64 descriptors: the broker sees writes to these, and puts datagram sockets there. */
const WATCHED = 0x38;
export const isWatchedDescriptor = (number: number): boolean => (number & WATCHED) === WATCHED;
export const F_DUPFD = 0;
export const RLIMIT_LOCKS = 10;
export const F_SETOWN = 8;
const F_SETOWN_EX = 15;
const O_ASYNC = 0o20000;
const MSG_FASTOPEN = 0x20000000;
export const NEW_NAMESPACES = 0x7e020000;
const CLONE_FS = 0x200;
const CLONE_THREAD = 0x10000;
const NEW_TIME_NAMESPACE = 0x80;
const NEW_LISTENER = 8;
const PR_SET_DUMPABLE = 4;

const TERMINAL_IOCTLS = 0x5400;
/** NVIDIA and DRM, whose devices need a rule to be opened at all. */
const GPU_IOCTLS = [0x4600, 0x6400];
export const TIOCSTI = 0x5412;
export const TIOCLINUX = 0x541c;
const FIOASYNC = 0x5452;
/** Also TIOCCONS, TIOCSSERIAL, TIOCSETD, TIOCVHANGUP and TIOCSLCKTRMIOS. */
const UNSAFE_TERMINAL_IOCTLS = [TIOCSTI, TIOCLINUX, 0x541d, 0x541f, 0x5423, 0x5437, 0x5457];
const SAFE_IOCTLS = [
  // FIGETBSZ, FS_IOC_GETFLAGS, FS_IOC_GETVERSION, FS_IOC_FIEMAP, FS_IOC_FSGETXATTR, RNDGETENTCNT
  0x2, 0x80086601, 0x80087601, 0xc020660b, 0x801c581f, 0x80045200,
  // FICLONE and FICLONERANGE, which need a descriptor that is open for writing
  0x40049409, 0x4020940d,
  // SIOCATMARK, SIOCGSTAMP, SIOCOUTQNSD, and the SIOCGIF calls that describe an interface
  0x8905, 0x8906, 0x894b, 0x8910, 0x8912, 0x8913, 0x8915, 0x8917, 0x8919, 0x891b, 0x891d, 0x8921, 0x8927, 0x8933,
  0x8942,
];

function argumentRules(options: FilterOptions): Partial<Record<SyscallName, Code>> {
  const { interceptReads, scopedSignals, privileged, pass } = options;
  const open = (flags: number): Code =>
    ifAnyBit(
      low(flags),
      O.O_PATH,
      ALLOW,
      ifAnyBit(
        low(flags),
        WRITING_OPEN_FLAGS,
        NOTIFY,
        interceptReads ? ifAnyBit(low(flags), O.O_DIRECTORY, ALLOW, NOTIFY) : ALLOW,
      ),
    );
  // TCP Fast Open connects without `connect`.
  const send = (flags: number, otherwise: Code): Code =>
    ifAnyBit(low(flags), MSG_FASTOPEN, fail(EOPNOTSUPP), otherwise);
  const onDatagrams = ifOneOf(low(0), [WATCHED], NOTIFY, ALLOW, WATCHED);
  const threadSignal = (signal: number): Code =>
    scopedSignals ? ifOneOf(low(signal), [constants.signals.SIGTSTP], NOTIFY, ALLOW) : NOTIFY;
  // O_ASYNC on a terminal signals its foreground group, whoever that is.
  const asyncSignals = scopedSignals ? ALLOW : fail(EPERM);
  const onOwnProcess = ifOneOf(low(0), [0], ALLOW, NOTIFY);
  const credentials = privileged ? NOTIFY : ALLOW;
  const terminalIoctl = ifOneOf(
    low(1),
    UNSAFE_TERMINAL_IOCTLS,
    NOTIFY,
    ifOneOf(low(1), [FIOASYNC], asyncSignals, ALLOW),
  );
  const otherIoctl = ifOneOf(low(1), GPU_IOCTLS, ALLOW, ifOneOf(low(1), SAFE_IOCTLS, ALLOW, NOTIFY), 0xff00);
  const copies = ifOneOf(low(1), [F_DUPFD, F_DUPFD_CLOEXEC], onDatagrams, ALLOW);
  const statusFlags = ifOneOf(low(1), [F_SETFL], ifAnyBit(low(2), O_ASYNC, asyncSignals, ALLOW), copies);
  return {
    open: open(1),
    openat: open(2),
    ioctl: ifOneOf(low(1), [TERMINAL_IOCTLS], terminalIoctl, otherIoctl, 0xff00),
    fcntl: ifOneOf(low(1), [F_SETOWN], NOTIFY, ifOneOf(low(1), [F_SETOWN_EX], asyncSignals, statusFlags)),
    // Streams and packets of AF_UNIX reach only their twin.
    socketpair: ifOneOf(low(0), [1], ifOneOf(low(1), [1, 5], ALLOW, NOTIFY, 0xf), fail(EOPNOTSUPP)),
    dup: onDatagrams,
    dup2: onDatagrams,
    dup3: onDatagrams,
    write: onDatagrams,
    writev: onDatagrams,
    recvfrom: ifNull(4, ALLOW, onDatagrams),
    recvmsg: onDatagrams,
    sendto: send(3, ifNull(4, onDatagrams, NOTIFY)),
    sendmsg: send(2, ifOneOf(high(4), [pass[0]], ifOneOf(high(5), [pass[1]], ALLOW, NOTIFY), NOTIFY)),
    sendmmsg: send(3, NOTIFY),
    rt_sigaction: ifOneOf(low(0), [constants.signals.SIGCHLD], ifNull(1, ALLOW, NOTIFY), ALLOW),
    // A failure. The launcher's own statuses stay out, as no one may listen yet, and so do those that tell of a signal.
    exit_group: byRange(low(0), [
      { from: 0, code: ALLOW },
      { from: 1, code: NOTIFY },
      { from: 125, code: ALLOW },
      { from: 128, code: NOTIFY },
      { from: 129, code: ALLOW },
      { from: 160, code: NOTIFY },
    ]),
    tkill: threadSignal(1),
    tgkill: threadSignal(2),
    // A process that shares its current folder could move a granted command after the grant was confirmed.
    clone: ifAnyBit(
      low(0),
      NEW_NAMESPACES,
      NOTIFY,
      ifOneOf(low(0), [CLONE_FS], NOTIFY, ALLOW, CLONE_FS | CLONE_THREAD),
    ),
    unshare: ifAnyBit(low(0), NEW_NAMESPACES | NEW_TIME_NAMESPACE, NOTIFY, ALLOW),
    // The broker can't read the arguments of a process that is not dumpable. The call succeeds and does nothing.
    prctl: ifOneOf(low(0), [PR_SET_DUMPABLE], ifOneOf(low(1), [0], fail(0), ALLOW), ALLOW),
    // A listener of its own could continue what ours would refuse, once ours has closed.
    seccomp: ifAnyBit(low(1), NEW_LISTENER, fail(EBUSY), ALLOW),
    // RLIMIT_LOCKS holds the mark of the run and the role.
    setrlimit: ifOneOf(low(0), [RLIMIT_LOCKS], fail(EPERM), ALLOW),
    prlimit64: ifNull(2, ALLOW, ifOneOf(low(1), [RLIMIT_LOCKS], fail(EPERM), onOwnProcess)),
    setpriority: ifOneOf(low(0), [0], ifOneOf(low(1), [0], ALLOW, NOTIFY), NOTIFY),
    ioprio_set: ifOneOf(low(0), [1], ifOneOf(low(1), [0], ALLOW, NOTIFY), NOTIFY),
    sched_setparam: onOwnProcess,
    sched_setscheduler: onOwnProcess,
    sched_setaffinity: onOwnProcess,
    sched_setattr: onOwnProcess,
    migrate_pages: onOwnProcess,
    move_pages: onOwnProcess,
    setuid: credentials,
    setgid: credentials,
    setreuid: credentials,
    setregid: credentials,
    setresuid: credentials,
    setresgid: credentials,
    setfsuid: credentials,
    setfsgid: credentials,
    setgroups: credentials,
  };
}

export function buildFilter(options: FilterOptions): Code {
  const { column, audit } = ARCHITECTURES[options.architecture];
  const absent = fail(ENOSYS);
  const rules = argumentRules(options);
  const byClass = { free: ALLOW, brokered: NOTIFY, refused: NOTIFY, absent, 'by-argument': undefined };
  const byNumber: (Code | undefined)[] = [];
  for (const [name, row] of Object.entries(SYSCALLS)) {
    if (row[column] !== NONE) byNumber[row[column]] = byClass[row[2]] ?? rules[name as SyscallName];
  }
  // The last range takes all newer calls, and those of the x32 ABI.
  const ranges: { from: number; code: Code }[] = [];
  for (let from = 0; from <= byNumber.length; from++) {
    const code = byNumber[from] ?? absent;
    if (ranges.at(-1)?.code !== code) ranges.push({ from, code });
  }
  return ifOneOf(ARCHITECTURE, [audit], byRange(NUMBER, ranges), absent);
}
