// Modes, owners, times, attributes and sizes. Landlock does not cover these, so none is ever continued.
import {
  AT_EMPTY_PATH,
  AT_FDCWD,
  AT_SYMLINK_NOFOLLOW,
  emptyName,
  firstName,
  isFolder,
  O,
  ownDescriptors,
  pathThrough,
  reopen,
  secondName,
  typeOf,
} from '../../linux/files.ts';
import { fileSizeLimitOf } from '../../linux/processes.ts';
import { Block, ERRNO, NR, SIGNAL, syscall } from '../../linux/system.ts';
import type { WriteOperation } from '../../policy/types.ts';
import type { Broker, CallHandler } from '../broker.ts';
import { type Call, Park, Stop } from '../call.ts';
import { announceOpen, makeChange } from '../change.ts';
import { type Existing, mustExist, resolveDescriptor, resolvePath } from '../resolve.ts';
import { mustOwnIfUnnamed } from '../unnamed.ts';

/** How a call names its file, and the index of its first argument after that. */
type Naming = (call: Call) => [file: Existing, next: number];
type Action = (call: Call, broker: Broker, file: Existing, next: number) => number;

function find(call: Call, dirfd: number, at: number, flags: number): Existing {
  if (flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)) throw new Stop(ERRNO.EINVAL);
  const text = call.text(at);
  if (text === '' && flags & AT_EMPTY_PATH) return mustExist(resolveDescriptor(call, dirfd));
  return mustExist(resolvePath(call, dirfd, text, flags & AT_SYMLINK_NOFOLLOW ? 'no-follow' : 'follow'));
}

function descriptor(call: Call): Existing {
  if (call.args.int(0) < 0) throw new Stop(ERRNO.EBADF);
  return mustExist(resolveDescriptor(call, call.args.int(0)));
}

const byPath: Naming = (call) => [find(call, AT_FDCWD, 0, 0), 1];
const byLink: Naming = (call) => [find(call, AT_FDCWD, 0, AT_SYMLINK_NOFOLLOW), 1];
const byDescriptor: Naming = (call) => [descriptor(call), 1];
const byFolder =
  (flagsAt?: number): Naming =>
  (call) => [find(call, call.args.int(0), 1, flagsAt === undefined ? 0 : call.args.int(flagsAt)), 2];
/** The calls that set times take a null path to mean the descriptor. */
const byFolderOrDescriptor =
  (flagsAt?: number): Naming =>
  (call) =>
    call.args.address(1) === 0 && call.args.int(0) !== AT_FDCWD ? [descriptor(call), 2] : byFolder(flagsAt)(call);

function alter(
  call: Call,
  broker: Broker,
  operation: WriteOperation,
  { path, status }: Existing,
  perform: () => number,
  locksOut = false,
): number {
  return makeChange(call, broker, [{ operation, path, status, locksOut }], perform);
}

const READ_AND_ENTER = 5;
const locksOut = (ownersRights: number): boolean => (ownersRights & READ_AND_ENTER) !== READ_AND_ENTER;

const chmod: Action = (call, broker, target, next) => {
  if (typeOf(target.status) === O.S_IFLNK) return -ERRNO.EOPNOTSUPP;
  const mode = call.args.int(next);
  const perform = (): number => syscall(NR.fchmodat, ownDescriptors, firstName.setName(`${target.file}`), mode);
  return alter(call, broker, 'chmod', target, perform, locksOut(mode >> 6));
};

const chown: Action = (call, broker, target, next) =>
  alter(call, broker, 'chown', target, () =>
    syscall(NR.fchownat, target.file, emptyName.address, call.args.int(next), call.args.int(next + 1), AT_EMPTY_PATH),
  );

const truncate: Action = (call, broker, target, next) => {
  if (isFolder(target.status)) return -ERRNO.EISDIR;
  if (typeOf(target.status) !== O.S_IFREG) return -ERRNO.EINVAL;
  mustOwnIfUnnamed(call, target);
  const { pid, tid } = call.caller;
  if (call.args.long(next) > Math.max(target.status.size, fileSizeLimitOf(tid))) {
    call.confirm();
    syscall(NR.tgkill, pid, tid, SIGNAL.SIGXFSZ);
    return -ERRNO.EFBIG;
  }
  return alter(call, broker, 'truncate', target, () => {
    // By path, a lease on the file would block the broker.
    const fd = reopen(target.file, O.O_WRONLY | O.O_NONBLOCK);
    if (fd === -ERRNO.EAGAIN) throw new Park();
    announceOpen(broker, call.keep(fd), target.status, O.O_WRONLY);
    return syscall(NR.ftruncate, fd, call.args.long(next));
  });
};

const times = new Block(32);
const UTIME_OMIT = 2 ** 30 - 2;

/** Each of the three forms is brought into that of utimensat. */
const setTimes =
  (unit: 'seconds' | 'microseconds' | 'nanoseconds'): Action =>
  (call, broker, target, next) => {
    const address = call.args.address(next);
    if (address !== 0) call.copy(address, times, unit === 'seconds' ? 16 : 32);
    if (address !== 0 && unit === 'seconds') {
      times.bytes.copyWithin(16, 8, 16);
      times.setLong(8, 0).setLong(24, 0);
    }
    if (address !== 0 && unit === 'microseconds') {
      if (times.long(8) >= 1e6 || times.long(24) >= 1e6) return -ERRNO.EINVAL;
      times.setLong(8, times.long(8) * 1000).setLong(24, times.long(24) * 1000);
    }
    if (address !== 0 && times.long(8) === UTIME_OMIT && times.long(24) === UTIME_OMIT) return 0;
    return alter(call, broker, 'times', target, () =>
      syscall(NR.utimensat, target.file, emptyName.address, address && times.address, AT_EMPTY_PATH),
    );
  };

const MAX_ATTRIBUTE = 65536;
const attribute = new Block(MAX_ATTRIBUTE);

const setAttribute: Action = (call, broker, target, next) => {
  const [name, size] = [call.text(next), call.args.address(next + 2)];
  if (size > MAX_ATTRIBUTE) return -ERRNO.E2BIG;
  if (size > 0) call.copy(call.args.address(next + 1), attribute, size);
  const perform = (): number => {
    const path = firstName.setName(pathThrough(target.file));
    return syscall(NR.setxattr, path, secondName.setName(name), attribute.address, size, call.args.int(next + 3));
  };
  // An ACL begins with the owner's rights.
  const isAcl = name === 'system.posix_acl_access' && size >= 8;
  return alter(call, broker, 'xattr', target, perform, isAcl && locksOut(attribute.bytes.readUInt16LE(6)));
};

const removeAttribute: Action = (call, broker, target, next) => {
  const name = call.text(next);
  return alter(call, broker, 'xattr', target, () =>
    syscall(NR.removexattr, firstName.setName(pathThrough(target.file)), secondName.setName(name)),
  );
};

const handler =
  (naming: Naming, action: Action): CallHandler =>
  (call, broker) => {
    const named = naming(call);
    return action(call, broker, named[0], named[1]);
  };

export const metadataCalls = {
  chmod: handler(byPath, chmod),
  fchmod: handler(byDescriptor, chmod),
  fchmodat: handler(byFolder(), chmod),
  fchmodat2: handler(byFolder(3), chmod),
  chown: handler(byPath, chown),
  lchown: handler(byLink, chown),
  fchown: handler(byDescriptor, chown),
  fchownat: handler(byFolder(4), chown),
  truncate: handler(byPath, truncate),
  utime: handler(byPath, setTimes('seconds')),
  utimes: handler(byPath, setTimes('microseconds')),
  futimesat: handler(byFolderOrDescriptor(), setTimes('microseconds')),
  utimensat: handler(byFolderOrDescriptor(3), setTimes('nanoseconds')),
  setxattr: handler(byPath, setAttribute),
  lsetxattr: handler(byLink, setAttribute),
  fsetxattr: handler(byDescriptor, setAttribute),
  removexattr: handler(byPath, removeAttribute),
  lremovexattr: handler(byLink, removeAttribute),
  fremovexattr: handler(byDescriptor, removeAttribute),
} satisfies Record<string, CallHandler>;
