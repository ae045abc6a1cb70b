// Calls that add or remove one name in a folder.
import {
  AT_EMPTY_PATH,
  AT_FDCWD,
  AT_REMOVEDIR,
  AT_SYMLINK_FOLLOW,
  firstName,
  identityOf,
  isFolder,
  O,
  ownDescriptors,
  secondName,
} from '../../linux/files.ts';
import { ERRNO, NR, syscall } from '../../linux/system.ts';
import { entryOf } from '../../runtime/describe.ts';
import type { Broker, CallHandler } from '../broker.ts';
import { type Call, Stop } from '../call.ts';
import { makeChange } from '../change.ts';
import { logCall, refuseAlways } from '../decide.ts';
import { mustStayHidden } from '../read-verdict.ts';
import { type Existing, isDots, mustExist, resolveDescriptor, resolvePath, type Target } from '../resolve.ts';
import { mustOwnIfUnnamed } from '../unnamed.ts';
import { judgeChange } from '../write-verdict.ts';

/** Where a new entry would go. */
function newEntry(call: Call, dirfd: number, text: string): Target {
  const target = resolvePath(call, dirfd, text, 'entry');
  if (target.status) throw new Stop(ERRNO.EEXIST);
  if (target.endsWithSlash) throw new Stop(ERRNO.ENOENT);
  return target;
}

function mkdir(call: Call, broker: Broker, dirfd: number, at: number): number {
  const target = resolvePath(call, dirfd, call.text(at), 'entry');
  // Before any refusal, so that `mkdir -p` works in every mode. npm tries twice for each file.
  if (target.status) return -ERRNO.EEXIST;
  const [{ folder, name, path }, mode] = [target, call.args.int(at + 1)];
  const modeOfSpare = () => mode & 0o1777 & ~call.caller.umask();
  return makeChange(call, broker, [{ operation: 'mkdir', path, status: undefined }], () =>
    !call.mayHaveOtherIds && broker.floor?.placeSpare(broker.policy, target, modeOfSpare)
      ? 0
      : call.withUmask(() => syscall(NR.mkdirat, folder, firstName.setName(name), mode)),
  );
}

function mknod(call: Call, broker: Broker, dirfd: number, at: number): number {
  const mode = call.args.int(at + 1);
  const { folder, name, path } = newEntry(call, dirfd, call.text(at));
  if ((mode & O.S_IFMT) === O.S_IFCHR || (mode & O.S_IFMT) === O.S_IFBLK) {
    refuseAlways(call, broker, {
      name: 'mknod',
      subject: 'create a device',
      reason: 'a device reaches past the guard',
    });
  }
  return makeChange(call, broker, [{ operation: 'mknod', path, status: undefined }], () =>
    call.withUmask(() => syscall(NR.mknodat, folder, firstName.setName(name), mode, 0)),
  );
}

function symlink(call: Call, broker: Broker, dirfd: number, at: number): number {
  const content = call.text(0);
  if (content === '') return -ERRNO.ENOENT;
  const { folder, name, path } = newEntry(call, dirfd, call.text(at));
  return makeChange(call, broker, [{ operation: 'symlink', path, status: undefined, target: content }], () =>
    syscall(NR.symlinkat, secondName.setName(content), folder, firstName.setName(name)),
  );
}

function remove(call: Call, broker: Broker, dirfd: number, at: number, flags: number): number {
  if (flags & ~AT_REMOVEDIR) return -ERRNO.EINVAL;
  const target = resolvePath(call, dirfd, call.text(at), 'entry');
  if (isDots(target) && flags)
    return target.name === '' ? -ERRNO.EBUSY : target.name === '.' ? -ERRNO.EINVAL : -ERRNO.ENOTEMPTY;
  const { folder, name, path, status } = mustExist(target);
  if (isDots(target)) return -ERRNO.EISDIR;
  const perform = (): number => syscall(NR.unlinkat, folder, firstName.setName(name), flags);
  return makeChange(call, broker, [{ operation: flags ? 'rmdir' : 'unlink', path, status }], perform);
}

/** A second name would let the run change the first. EXDEV makes git, cp and package managers copy instead. */
function checkLinkSource(call: Call, broker: Broker, { path, status }: Existing): void {
  if (path === '') return;
  const { request, verdict } = judgeChange(broker, call.caller, { operation: 'open', path, status });
  if (verdict.decision === 'allow') return;
  // As in a local git clone. A change under the new name is then judged under the old one.
  const isInert = (status.mode & 0o222) === 0 || path.endsWith('/objects/info/packs');
  if (verdict.decision === 'prompt' && verdict.source === 'mode' && isInert) {
    broker.ledger.borrowed.set(identityOf(status), path);
    return;
  }
  logCall(call, broker, { ...entryOf(request, { ...verdict, quiet: true }), operation: 'link' });
  throw new Stop(ERRNO.EXDEV);
}

function link(call: Call, broker: Broker, from: [number, number], to: [number, number], flags: number): number {
  if (flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)) return -ERRNO.EINVAL;
  const text = call.text(from[1]);
  const source = mustExist(
    text === '' && flags & AT_EMPTY_PATH
      ? resolveDescriptor(call, from[0])
      : resolvePath(call, from[0], text, flags & AT_SYMLINK_FOLLOW ? 'follow' : 'no-follow'),
  );
  const { folder, name, path } = newEntry(call, to[0], call.text(to[1]));
  mustOwnIfUnnamed(call, source);
  mustStayHidden(call, broker, source.path, path);
  const result = makeChange(
    call,
    broker,
    [{ operation: 'link', path, status: undefined, other: source.path }],
    () =>
      syscall(
        NR.linkat,
        ownDescriptors,
        secondName.setName(`${source.file}`),
        folder,
        firstName.setName(name),
        AT_SYMLINK_FOLLOW,
      ),
    () => isFolder(source.status) || checkLinkSource(call, broker, source),
  );
  if (result === 0 && broker.policy.mode.restricted && source.status.links < 2) {
    broker.ledger.safelyLinked.add(identityOf(source.status));
  }
  return result;
}

export const entryCalls = {
  mkdir: (call, broker) => mkdir(call, broker, AT_FDCWD, 0),
  mkdirat: (call, broker) => mkdir(call, broker, call.args.int(0), 1),
  mknod: (call, broker) => mknod(call, broker, AT_FDCWD, 0),
  mknodat: (call, broker) => mknod(call, broker, call.args.int(0), 1),
  symlink: (call, broker) => symlink(call, broker, AT_FDCWD, 1),
  symlinkat: (call, broker) => symlink(call, broker, call.args.int(1), 2),
  unlink: (call, broker) => remove(call, broker, AT_FDCWD, 0, 0),
  rmdir: (call, broker) => remove(call, broker, AT_FDCWD, 0, AT_REMOVEDIR),
  unlinkat: (call, broker) => remove(call, broker, call.args.int(0), 1, call.args.int(2)),
  link: (call, broker) => link(call, broker, [AT_FDCWD, 0], [AT_FDCWD, 1], 0),
  linkat: (call, broker) => link(call, broker, [call.args.int(0), 1], [call.args.int(2), 3], call.args.int(4)),
} satisfies Record<string, CallHandler>;
