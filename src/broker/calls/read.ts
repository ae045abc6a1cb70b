// An open for reading, in a run that hides files or watches reads. It is continued only where the floor is under it.
import { close, F_SETFL, isFolder, O, reopen, typeOf } from '../../linux/files.ts';
import { isInRun } from '../../linux/processes.ts';
import { Block, ERRNO, NR, syscall } from '../../linux/system.ts';
import type { Broker } from '../broker.ts';
import { type Call, check, Park, Stop } from '../call.ts';
import { isMoreTrusted, Thread } from '../caller.ts';
import { mustBeShown } from '../read-verdict.ts';
import { type Existing, isAlikeForAll, mustExist, resolvePath, resolveProgram } from '../resolve.ts';
import { asCallerSees, openExisting } from './reopen.ts';

/** What the kernel shows of any process, with no right to trace it. */
const PUBLIC_IN_PROC =
  /^(stat|statm|status|cmdline|comm|limits|cgroup|cpuset|mounts|mountinfo|net\/.*|oom_\w+|wchan|sched\w*|loginuid|sessionid|[ug]id_map|children|attr\/current)$/;
const SPLICE_F_NONBLOCK = 2;

/** The broker could open any process's files in /proc. The caller gets no other's memory, and no owner's secrets. */
function mustBePublic({ caller }: Call, { trust }: Broker, path: string): void {
  const [, id, name = ''] = /^\/proc\/(\d+)(?:\/task\/\d+)?\/(.*)$/s.exec(path) ?? [];
  const other = Number(id);
  if (!id || other === caller.pid || other === caller.tid || PUBLIC_IN_PROC.test(name)) return;
  const isAgents = name === 'environ' && isMoreTrusted(new Thread(other, caller.markBase).role, caller.role);
  if (name === 'mem' || isAgents || !isInRun(other, caller.markBase) || trust.owners.isOwner(other))
    throw new Stop(ERRNO.EACCES);
}

/** Whether a FIFO has a writer or data, or has had one since we opened it. Nothing is taken out of it. */
function hasMetWriter(fd: number): boolean {
  const block = new Block(32).setInt(0, fd).setInt(4, 1);
  if (syscall(NR.ppoll, block.address, 1, block.address + 16) > 0) return true;
  check(syscall(NR.pipe2, block.address, O.O_CLOEXEC));
  const result = syscall(NR.tee, fd, block.int(4), 1, SPLICE_F_NONBLOCK);
  for (const at of [0, 4]) close(block.int(at));
  return result !== 0;
}

/** The open waits for a writer, who in turn waits for a reader: so our descriptor lasts while the call is parked. */
function openFifo(call: Call, { file }: Existing, flags: number): number {
  call.held ??= check<number>(call.asCaller(() => reopen(file, O.O_RDONLY | O.O_NONBLOCK)));
  if (!hasMetWriter(call.held)) throw new Park();
  syscall(NR.fcntl, call.held, F_SETFL, flags);
  return call.handOver(call.held, (flags & O.O_CLOEXEC) !== 0);
}

function read(call: Call, broker: Broker, dirfd: number, text: string, flags: number): number {
  const { floor, policy, plugins } = broker;
  const isBacked = floor?.backs(policy) ?? true;
  call.named = { dirfd, text };
  const target = flags & O.O_NOFOLLOW ? resolvePath(call, dirfd, text, 'no-follow') : resolveProgram(call, dirfd, text);
  const existing = mustExist(target);
  const { path, status } = existing;
  if (typeOf(status) === O.S_IFLNK) return -ERRNO.ELOOP;
  mustBeShown(call, broker, existing);
  if (path && typeOf(status) === O.S_IFREG) for (const plugin of plugins) plugin.onRead?.(call.caller, path);
  // Landlock has no say about folders, pipes and other files with no name.
  const passesFloor =
    !floor || isFolder(status) || (path ? floor.covers(path, call.since) : typeOf(status) !== O.S_IFREG);
  if (isBacked && passesFloor) {
    // Not a path through /proc or /dev, which leads elsewhere for each process.
    if (path && isAlikeForAll(call, text) && target.folder < 0 && !target.fdinfo && !policy.hiding().mayHide(text))
      floor?.noteLetThrough(text, path, call.since);
    return call.letContinue();
  }

  if (!isFolder(status)) mustBePublic(call, broker, path);
  call.confirm();
  if (path && typeOf(status) === O.S_IFIFO && !(flags & O.O_NONBLOCK)) return openFifo(call, existing, flags);
  return call.asCaller(() => openExisting(call, broker, asCallerSees(call, broker, existing), flags));
}

export function openForReading(call: Call, broker: Broker, dirfd: number, argument: number, flags: number): number {
  try {
    return read(call, broker, dirfd, call.text(argument), flags);
  } catch (error) {
    // As a result, so that no plugin stands in for a missing file.
    if (error instanceof Stop) return broker.floor ? -error.errno : call.letContinue();
    throw error;
  }
}
