// open, openat and creat. The broker opens the file and hands the descriptor over.
import { AT_FDCWD, firstName, identityOf, isFolder, O, openAt, typeOf } from '../../linux/files.ts';
import { WRITING_OPEN_FLAGS } from '../../linux/filter.ts';
import { ERRNO, NR, syscall } from '../../linux/system.ts';
import { isShell } from '../../trust/runtimes.ts';
import type { Broker, CallHandler } from '../broker.ts';
import { type Call, Park, Stop } from '../call.ts';
import { announceOpen, makeChange } from '../change.ts';
import { afresh } from '../grants.ts';
import type { Change } from '../plugin.ts';
import { mustBeShown } from '../read-verdict.ts';
import { isDots, mustExist, resolveLeniently, resolvePath, type Target } from '../resolve.ts';
import { mustOwnIfUnnamed } from '../unnamed.ts';
import { openForReading } from './read.ts';
import { asCallerSees, closesOnExec, has, openExisting } from './reopen.ts';

function create(call: Call, broker: Broker, { folder, name }: Target, flags: number, mode: number): number {
  // O_EXCL, so that nothing that appeared since the verdict is opened.
  const fd = call.withUmask(() => openAt(folder, name, flags | O.O_EXCL, mode));
  if (fd === -ERRNO.EEXIST && !has(flags, O.O_EXCL)) throw new Park();
  announceOpen(broker, call.keep(fd), undefined, flags);
  const result = call.handOver(fd, closesOnExec(flags));
  if (result < 0) syscall(NR.unlinkat, folder, firstName.setName(name), 0);
  return result;
}

/** The file has no name and changes no folder. Giving it one is a link, which is judged. */
function openUnnamed(call: Call, target: Target, flags: number, mode: number): number {
  const { file } = mustExist(target);
  call.confirm();
  const fd = call.asCaller(() => call.withUmask(() => openAt(file, '.', flags, mode)));
  return call.handOver(call.keep(fd), closesOnExec(flags));
}

/** A hook's refused redirection or log leads to /dev/null. The refusal is told and logged as ever. */
function openOrDrop(call: Call, broker: Broker, change: Change & { flags: number }, perform: () => number): number {
  try {
    return makeChange(call, broker, [change], perform);
  } catch (error) {
    const [{ flags, path }, { hooks }] = [change, broker.trust];
    if (!hooks || !(error instanceof Stop) || error.errno !== ERRNO.EROFS) throw error;
    const isOutput = has(flags, O.O_APPEND) || (isShell(call.caller.program) && !has(flags, O.O_EXCL));
    if (!isOutput || !hooks.dropsOutput(afresh(call.caller), path)) throw error;
    return call.handOver(call.keep(openAt(AT_FDCWD, '/dev/null', O.O_WRONLY)), closesOnExec(flags));
  }
}

function open(call: Call, broker: Broker, dirfd: number, argument: number, flags: number, mode: number): number {
  if ((flags & WRITING_OPEN_FLAGS) === 0) return openForReading(call, broker, dirfd, argument, flags);
  const creates = has(flags, O.O_CREAT);
  if (creates && has(flags, O.O_DIRECTORY)) return -ERRNO.EINVAL;
  const exclusive = creates && has(flags, O.O_EXCL);
  const follows = !exclusive && !has(flags, O.O_NOFOLLOW);
  const text = call.text(argument);
  if (creates && text.endsWith('/')) {
    // The kernel refuses to create `name/` before it looks at the name.
    return isDots(resolveLeniently(call, dirfd, text, 'entry')) && exclusive ? -ERRNO.EEXIST : -ERRNO.EISDIR;
  }
  const target = resolvePath(call, dirfd, text, follows ? (creates ? 'create' : 'follow') : 'no-follow');
  if (has(flags, O.O_TMPFILE_BIT)) return openUnnamed(call, target, flags, mode);
  if (creates && !target.status) {
    const newMode = () => mode & ~call.caller.umask();
    const change = { operation: 'open', path: target.path, status: undefined, flags, newMode } as const;
    return openOrDrop(call, broker, change, () => create(call, broker, target, flags, mode));
  }
  let existing = mustExist(target);
  if (exclusive) return -ERRNO.EEXIST;
  if (isFolder(existing.status)) return -ERRNO.EISDIR;
  if (has(flags, O.O_DIRECTORY)) return -ERRNO.ENOTDIR;
  if (typeOf(existing.status) === O.S_IFLNK) return -ERRNO.ELOOP;
  if (typeOf(existing.status) === O.S_IFSOCK) return -ERRNO.ENXIO;
  // The registers ask only to read, and the floor stops it from creating anything.
  if ((flags & WRITING_OPEN_FLAGS) === O.O_CREAT)
    return broker.floor ? openForReading(call, broker, dirfd, argument, flags) : call.letContinue();
  if (!has(flags, O.O_WRONLY) || has(flags, O.O_RDWR)) mustBeShown(call, broker, existing);
  existing = asCallerSees(call, broker, existing);
  const { status } = existing;
  const isGivenStream = existing.folder < 0 && broker.devices.streams.has(identityOf(status));
  if (!isGivenStream) mustOwnIfUnnamed(call, existing);
  const change = { operation: 'open', path: isGivenStream ? '' : existing.path, status, flags } as const;
  return openOrDrop(call, broker, change, () => openExisting(call, broker, existing, flags));
}

export const openCalls = {
  open: (call, broker) => open(call, broker, AT_FDCWD, 0, call.args.int(1), call.args.int(2)),
  openat: (call, broker) => open(call, broker, call.args.int(0), 1, call.args.int(2), call.args.int(3)),
  creat: (call, broker) => open(call, broker, AT_FDCWD, 0, O.O_CREAT | O.O_WRONLY | O.O_TRUNC, call.args.int(1)),
} satisfies Record<string, CallHandler>;
