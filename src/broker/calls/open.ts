// open, openat and creat. The broker opens the file and hands the descriptor over.
import {
  AT_FDCWD,
  F_SETFL,
  firstName,
  identityOf,
  isFolder,
  O,
  openAt,
  reopen,
  statusAt,
  typeOf,
} from '../../linux/files.ts';
import { WRITING_OPEN_FLAGS } from '../../linux/filter.ts';
import { statOf } from '../../linux/processes.ts';
import { ERRNO, NR, syscall } from '../../linux/system.ts';
import type { Broker, CallHandler } from '../broker.ts';
import { type Call, check, Park, Stop } from '../call.ts';
import { makeChange } from '../change.ts';
import { CURRENT_TERMINAL, TERMINAL_MAKER } from '../devices.ts';
import { type Existing, isDots, mustExist, resolveLeniently, resolvePath, type Target } from '../resolve.ts';
import { mustOwnIfUnnamed } from '../unnamed.ts';

const closesOnExec = (flags: number): boolean => (flags & O.O_CLOEXEC) !== 0;
const has = (flags: number, bits: number): boolean => (flags & bits) === bits;

function create(call: Call, { folder, name }: Target, flags: number, mode: number): number {
  // O_EXCL, so that nothing that appeared since the verdict is opened.
  const fd = call.withUmask(() => openAt(folder, name, flags | O.O_EXCL, mode));
  if (fd === -ERRNO.EEXIST && !has(flags, O.O_EXCL)) throw new Park();
  const result = call.handOver(call.keep(fd), closesOnExec(flags));
  if (result < 0) syscall(NR.unlinkat, folder, firstName.setName(name), 0);
  return result;
}

/** Never blocks: a FIFO with no reader, or a file under a lease, parks the call. */
function openExisting(call: Call, broker: Broker, { file, status }: Existing, flags: number): number {
  const blocks = !has(flags, O.O_NONBLOCK);
  // A caller with no descriptor to spare must get its error before the content is gone.
  const canWrite = has(flags, O.O_WRONLY) !== has(flags, O.O_RDWR);
  const truncatesLate = canWrite && has(flags, O.O_TRUNC) && typeOf(status) === O.S_IFREG && status.size > 0;
  const dropped = O.O_CREAT | O.O_EXCL | O.O_NOFOLLOW | (truncatesLate ? O.O_TRUNC : 0);
  const fd = reopen(file, (flags & ~dropped) | O.O_NONBLOCK | O.O_NOCTTY);
  if (blocks && (fd === -ERRNO.EAGAIN || (fd === -ERRNO.ENXIO && typeOf(status) === O.S_IFIFO))) throw new Park();
  call.keep(fd);
  if (blocks) syscall(NR.fcntl, fd, F_SETFL, flags & ~O.O_NONBLOCK);
  if (typeOf(status) === O.S_IFCHR && status.rdev === TERMINAL_MAKER) broker.devices.addMaster(fd);
  if (!truncatesLate) return call.handOver(fd, closesOnExec(flags));
  const number = check<number>(call.args.addDescriptor(fd, closesOnExec(flags), false));
  check(syscall(NR.ftruncate, fd, 0));
  return number;
}

/** /dev/tty means the caller's terminal, not the broker's. */
function callersTerminal(call: Call, broker: Broker, target: Existing): Existing {
  const encoded = statOf(call.caller.tid)?.terminal ?? 0;
  const number = ((encoded >> 8) & 0xfff) * 2 ** 20 + ((encoded & 0xff) | ((encoded >> 12) & 0xfff00));
  const file = broker.devices.ownTerminal(number);
  const status = file === undefined ? undefined : statusAt(file);
  if (file === undefined || !status) throw new Stop(ERRNO.ENXIO);
  return { ...target, file, status };
}

/** The file has no name and changes no folder. Giving it one is a link, which is judged. */
function openUnnamed(call: Call, target: Target, flags: number, mode: number): number {
  const { file } = mustExist(target);
  call.confirm();
  const fd = call.asCaller(() => call.withUmask(() => openAt(file, '.', flags, mode)));
  return call.handOver(call.keep(fd), closesOnExec(flags));
}

function observeRead(call: Call, broker: Broker, dirfd: number, argument: number): number {
  try {
    const { path, status } = resolvePath(call, dirfd, call.text(argument), 'follow');
    if (path && typeOf(status) === O.S_IFREG) for (const plugin of broker.plugins) plugin.onRead?.(call.caller, path);
  } catch (error) {
    if (!(error instanceof Stop)) throw error;
  }
  return call.letContinue();
}

function open(call: Call, broker: Broker, dirfd: number, argument: number, flags: number, mode: number): number {
  if ((flags & WRITING_OPEN_FLAGS) === 0) return observeRead(call, broker, dirfd, argument);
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
    return makeChange(call, broker, [change], () => create(call, target, flags, mode));
  }
  let existing = mustExist(target);
  if (exclusive) return -ERRNO.EEXIST;
  if (isFolder(existing.status)) return -ERRNO.EISDIR;
  if (has(flags, O.O_DIRECTORY)) return -ERRNO.ENOTDIR;
  if (typeOf(existing.status) === O.S_IFLNK) return -ERRNO.ELOOP;
  if (typeOf(existing.status) === O.S_IFSOCK) return -ERRNO.ENXIO;
  // The registers ask only to read, and the floor stops it from creating anything.
  if ((flags & WRITING_OPEN_FLAGS) === O.O_CREAT) return call.letContinue();
  if (typeOf(existing.status) === O.S_IFCHR && existing.status.rdev === CURRENT_TERMINAL) {
    existing = callersTerminal(call, broker, existing);
  }
  const { status } = existing;
  const isGivenStream = existing.folder < 0 && broker.devices.streams.has(identityOf(status));
  if (!isGivenStream) mustOwnIfUnnamed(call, existing);
  const change = { operation: 'open', path: isGivenStream ? '' : existing.path, status, flags } as const;
  return makeChange(call, broker, [change], () => openExisting(call, broker, existing, flags));
}

export const openCalls = {
  open: (call, broker) => open(call, broker, AT_FDCWD, 0, call.args.int(1), call.args.int(2)),
  openat: (call, broker) => open(call, broker, call.args.int(0), 1, call.args.int(2), call.args.int(3)),
  creat: (call, broker) => open(call, broker, AT_FDCWD, 0, O.O_CREAT | O.O_WRONLY | O.O_TRUNC, call.args.int(1)),
} satisfies Record<string, CallHandler>;
