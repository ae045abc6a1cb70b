// Calls that act on another process. Their target is in a register, so one inside the run can be continued.
import { procFolder, readLinkAt, readProcText } from '../../linux/files.ts';
import { readMemory, writeMemory } from '../../linux/memory.ts';
import { exists, fieldOf, isInRun, processesOfRun, signalSet } from '../../linux/processes.ts';
import { Block, ERRNO, NR, SIGNAL, syscall } from '../../linux/system.ts';
import { entryOf } from '../../runtime/describe.ts';
import type { Broker, CallHandler } from '../broker.ts';
import type { Call } from '../call.ts';
import { enforce, logCall, refuseAlways } from '../decide.ts';

/** The process that a thread belongs to. */
function processOf(tid: number): number {
  return Number(fieldOf(readProcText(`${tid}/status`) ?? '', 'Tgid')) || tid;
}

function groupMembers(broker: Broker, group: number): number[] {
  return processesOfRun(broker.config.markBase).filter((pid) => syscall(NR.getpgid, pid) === group);
}

/** A process, or a group by its negative id. The run has sessions of its own, so no group lies across its edge. */
function isInside(broker: Broker, target: number): boolean {
  const { markBase } = broker.config;
  if (target >= 0) return target === 0 || isInRun(target, markBase);
  return target !== -1 && (isInRun(-target, markBase) || groupMembers(broker, -target).length > 0);
}

function isOurs({ config }: Broker, target: number): boolean {
  if (target > 0) return config.ownPids.includes(processOf(target));
  return target === -1 || config.ownPids.some((pid) => syscall(NR.getpgid, pid) === -target);
}

function signalOutside(call: Call, broker: Broker, target: number, signal: number): number {
  // Signal 0 only asks whether the process is there.
  if (signal === 0 || !exists(target)) return call.asCaller(() => syscall(NR.kill, target, 0));
  if (isOurs(broker, target)) {
    refuseAlways(call, broker, {
      name: 'kill',
      subject: 'signal planguard',
      reason: 'only the user can stop the guard',
    });
  }
  const request = { kind: 'signal', role: call.caller.role, pid: target } as const;
  const verdict = enforce(call, broker, request, broker.policy.judge(request), ERRNO.EPERM);
  call.confirm();
  logCall(call, broker, entryOf(request, verdict));
  return call.asCaller(() => syscall(NR.kill, target, signal));
}

/** The agent's group has no shell above it in its session, so the kernel would drop a plain SIGTSTP to it. */
function suspend(call: Call, broker: Broker, target: number): number | undefined {
  const group = target < 0 ? -target : syscall(NR.getpgid, target || call.caller.tid);
  if (group !== broker.session) return undefined;
  const bit = 1n << BigInt(SIGNAL.SIGTSTP - 1);
  for (const pid of target > 0 ? [target] : groupMembers(broker, group)) {
    const status = readProcText(`${pid}/status`) ?? '';
    const isHandled = (signalSet(status, 'SigCgt') | signalSet(status, 'SigIgn')) & bit;
    syscall(NR.kill, pid, isHandled ? SIGNAL.SIGTSTP : SIGNAL.SIGSTOP);
  }
  return 0;
}

const send =
  (targetAt: number, signalAt: number, takesGroups = false): CallHandler =>
  (call, broker) => {
    const [target, signal] = [call.args.int(targetAt), call.args.int(signalAt)];
    if (target <= 0 && !takesGroups) return -ERRNO.EINVAL;
    if (!isInside(broker, target)) return signalOutside(call, broker, target, signal);
    return (signal === SIGNAL.SIGTSTP ? suspend(call, broker, target) : undefined) ?? call.letContinue();
  };

/** Another thread could swap the descriptor, so the broker sends the signal to the process that it judged. */
const sendByDescriptor: CallHandler = (call, broker) => {
  const [{ tid }, fd] = [call.caller, call.args.int(0)];
  const folder = /^\/proc\/(\d+)$/.exec(`${readLinkAt(procFolder, `${tid}/fd/${fd}`)}`)?.[1];
  const pid = Number(folder ?? fieldOf(readProcText(`${tid}/fdinfo/${fd}`) ?? '', 'Pid'));
  if (pid <= 0) return pid < 0 ? -ERRNO.ESRCH : -ERRNO.EBADF;
  if (call.args.int(3) !== 0) return -ERRNO.EINVAL;
  if (!isInside(broker, pid)) return signalOutside(call, broker, pid, call.args.int(1));
  return call.asCaller(() => syscall(NR.kill, pid, call.args.int(1)));
};

/** Limits, priorities, affinity, and the owner of a descriptor's signals. */
const adjust =
  (name: string, targetOf: (call: Call) => number): CallHandler =>
  (call, broker) => {
    const target = targetOf(call);
    if (isInside(broker, target)) return call.letContinue();
    if (target !== -1 && !exists(target)) return -ERRNO.ESRCH;
    return refuseAlways(call, broker, { name, subject: `change process ${target}`, reason: 'it is outside the run' });
  };

const first = (call: Call): number => Math.abs(call.args.int(0));
/** `which` counts from `process`: a process, a group, then all of a user's. */
const whichAndWho =
  (process: number) =>
  ({ args }: Call): number =>
    [Math.abs(args.int(1)), -Math.abs(args.int(1))][args.int(0) - process] ?? -1;

const SA_RESTART = 0x10000000;
const SIG_IGN = 1;
const action = new Block(16);

/**
 * A signal that arrives before the broker has a call fails it with EINTR, which no program expects of `mkdir`. Children
 * end all the time, so their signal is made to restart calls. The struct is the C library's own copy.
 */
const restartAfterChild: CallHandler = (call) => {
  const [{ tid }, address] = [call.args, call.args.address(1)];
  const isHandler = readMemory(tid, address, action, 16) >= 0 && action.long(0) > SIG_IGN;
  if (isHandler && (action.int(8) & SA_RESTART) === 0 && call.args.isWaiting())
    writeMemory(tid, address + 8, action.setInt(0, action.int(8) | SA_RESTART), 4);
  return call.letContinue();
};

export const signalCalls = {
  rt_sigaction: restartAfterChild,
  kill: send(0, 1, true),
  tkill: send(0, 1),
  tgkill: send(1, 2),
  rt_sigqueueinfo: send(0, 1),
  rt_tgsigqueueinfo: send(1, 2),
  pidfd_send_signal: sendByDescriptor,
  fcntl: adjust('F_SETOWN', (call) => call.args.int(2)),
  prlimit64: adjust('prlimit', first),
  setpriority: adjust('setpriority', whichAndWho(0)),
  ioprio_set: adjust('ioprio_set', whichAndWho(1)),
  sched_setparam: adjust('sched_setparam', first),
  sched_setscheduler: adjust('sched_setscheduler', first),
  sched_setaffinity: adjust('sched_setaffinity', first),
  sched_setattr: adjust('sched_setattr', first),
  migrate_pages: adjust('migrate_pages', first),
  move_pages: adjust('move_pages', first),
} satisfies Record<string, CallHandler>;
