// Opens, for the caller, the very file that was judged.
import { F_SETFL, O, reopen, statusAt, typeOf } from '../../linux/files.ts';
import { statOf } from '../../linux/processes.ts';
import { ERRNO, NR, syscall } from '../../linux/system.ts';
import type { Broker } from '../broker.ts';
import { type Call, check, Park, Stop } from '../call.ts';
import { announceOpen } from '../change.ts';
import { CURRENT_TERMINAL, TERMINAL_MAKER } from '../devices.ts';
import type { Existing } from '../resolve.ts';

export const closesOnExec = (flags: number): boolean => (flags & O.O_CLOEXEC) !== 0;
export const has = (flags: number, bits: number): boolean => (flags & bits) === bits;

/** Never blocks: a FIFO with no reader, or a file under a lease, parks the call. */
export function openExisting(call: Call, broker: Broker, { file, status }: Existing, flags: number): number {
  const blocks = !has(flags, O.O_NONBLOCK);
  // A caller with no descriptor to spare must get its error before the content is gone.
  const canWrite = has(flags, O.O_WRONLY) !== has(flags, O.O_RDWR);
  const truncatesLate = canWrite && has(flags, O.O_TRUNC) && typeOf(status) === O.S_IFREG && status.size > 0;
  const dropped = O.O_CREAT | O.O_EXCL | O.O_NOFOLLOW | (truncatesLate ? O.O_TRUNC : 0);
  const fd = reopen(file, (flags & ~dropped) | O.O_NONBLOCK | O.O_NOCTTY);
  if (blocks && (fd === -ERRNO.EAGAIN || (fd === -ERRNO.ENXIO && typeOf(status) === O.S_IFIFO))) throw new Park();
  call.keep(fd);
  if (canWrite && typeOf(status) === O.S_IFREG) announceOpen(broker, fd, status, flags);
  if (blocks) syscall(NR.fcntl, fd, F_SETFL, flags & ~O.O_NONBLOCK);
  if (typeOf(status) === O.S_IFCHR && status.rdev === TERMINAL_MAKER) broker.devices.addMaster(fd);
  if (!truncatesLate) return call.handOver(fd, closesOnExec(flags));
  const number = check<number>(call.args.addDescriptor(fd, closesOnExec(flags), false));
  check(syscall(NR.ftruncate, fd, 0));
  return number;
}

/** /dev/tty means the caller's terminal, not the broker's. */
export function asCallerSees(call: Call, broker: Broker, target: Existing): Existing {
  if (typeOf(target.status) !== O.S_IFCHR || target.status.rdev !== CURRENT_TERMINAL) return target;
  const encoded = statOf(call.caller.tid)?.terminal ?? 0;
  const number = ((encoded >> 8) & 0xfff) * 2 ** 20 + ((encoded & 0xff) | ((encoded >> 12) & 0xfff00));
  const file = broker.devices.ownTerminal(number);
  const status = file === undefined ? undefined : statusAt(file);
  if (file === undefined || !status) throw new Stop(ERRNO.ENXIO);
  return { ...target, file, status };
}
