// Copies of a datagram socket, which must send like the original. One that may have any number gets a watched one.
// One at a number of the caller's choice, as in a shell's redirection, is a packet socket that the broker carries for.
import { close, F_DUPFD_CLOEXEC, F_GETFL, O, statusAt } from '../../linux/files.ts';
import { F_DUPFD, isWatchedDescriptor } from '../../linux/filter.ts';
import { MSG_DONTWAIT, MSG_NOSIGNAL, SOCK, socketPair } from '../../linux/sockets.ts';
import { ERRNO, NR, syscall } from '../../linux/system.ts';
import type { Role } from '../../policy/types.ts';
import type { Broker, CallHandler } from '../broker.ts';
import { type Call, check, Stop } from '../call.ts';
import { type Datagrams, data, handOverWatched, MAX_DATAGRAM, onDatagrams, permitSend, transmit } from './datagrams.ts';
import { signalCalls } from './signals.ts';

const MAX_CARRIED = 64;
const MAX_IN_A_ROW = 512;
const STDERR = 2;

interface Carried {
  /** Our end of the packet socket. */
  end: number;
  socket: Datagrams;
  to: Buffer;
  role: Role;
  takesReplies: boolean;
}

/** Passes on what is waiting, both ways. False once the run has closed its end. */
function carry(broker: Broker, { end, socket, to, role, takesReplies }: Carried): boolean {
  const receive = (fd: number) => syscall(NR.recvfrom, fd, data.address, MAX_DATAGRAM, MSG_DONTWAIT);
  for (let count = 0, length = receive(end); length !== -ERRNO.EAGAIN; length = receive(end)) {
    // A reset tells of unread replies, and comes before the last packets.
    if (length <= 0 && length !== -ERRNO.ECONNRESET) {
      for (const fd of [end, socket.fd]) close(fd);
      return false;
    }
    try {
      if (length > 0) transmit(broker, socket, role, to, length);
    } catch (error) {
      if (!(error instanceof Stop)) throw error;
    }
    if (++count === MAX_IN_A_ROW) break;
  }
  for (let count = 0; takesReplies && count < MAX_IN_A_ROW; count++) {
    const length = receive(socket.fd);
    if (length < 0) break;
    syscall(NR.sendto, end, data.address, length, MSG_DONTWAIT | MSG_NOSIGNAL);
  }
  return true;
}

function copyTo(call: Call, broker: Broker, socket: Datagrams, closeOnExec: boolean): number {
  const [number, { peer }, { carriers }] = [call.args.int(1), socket.state, broker.sockets];
  if (!peer || isWatchedDescriptor(number)) return call.letContinue();
  if (carriers.size >= MAX_CARRIED) return -ERRNO.EMFILE;
  // Judged now, like a connection, and so a change of policy finds it.
  const destination = permitSend(call, broker, peer);
  const flags = syscall(NR.fcntl, socket.fd, F_GETFL) & O.O_NONBLOCK;
  const [theirs, ours] = socketPair(SOCK.SEQPACKET | flags).map((fd) => call.keep(fd)) as [number, number];
  check(call.args.addDescriptor(theirs, closeOnExec, false, number));
  broker.sockets.noteDestination(statusAt(theirs)?.inode ?? 0n, destination);
  const [end, fd] = [ours, socket.fd].map((one) => syscall(NR.fcntl, one, F_DUPFD_CLOEXEC, 0)) as [number, number];
  // A shell's `>&N` lasts for one command, and must leave the reply to the next.
  const takesReplies = number === 0 || number > STDERR;
  const carried = { end, socket: { ...socket, fd }, to: peer, role: call.caller.role, takesReplies };
  carriers.add(() => carry(broker, carried));
  return number;
}

const copyFrom = (lowest: (call: Call) => number, closeOnExec: (call: Call) => boolean): CallHandler =>
  onDatagrams((call, _, { fd }) => {
    const number = handOverWatched(call, fd, closeOnExec(call), false, lowest(call));
    return number < 0 ? call.letContinue() : number;
  });

const copyByFcntl = copyFrom(
  ({ args }) => args.int(2),
  ({ args }) => args.int(1) === F_DUPFD_CLOEXEC,
);

export const datagramCopyCalls = {
  dup: copyFrom(
    () => 0,
    () => false,
  ),
  dup2: onDatagrams((call, broker, socket) => copyTo(call, broker, socket, false)),
  dup3: onDatagrams((call, broker, socket) =>
    call.args.int(2) & ~O.O_CLOEXEC ? -ERRNO.EINVAL : copyTo(call, broker, socket, call.args.int(2) !== 0),
  ),
  fcntl: (call, broker) =>
    ([F_DUPFD, F_DUPFD_CLOEXEC].includes(call.args.int(1)) ? copyByFcntl : signalCalls.fcntl)(call, broker),
} satisfies Record<string, CallHandler>;
