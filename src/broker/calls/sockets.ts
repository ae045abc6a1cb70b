// Making sockets, and serving on them.
import { AT_FDCWD, identityOf, O, pathThrough, statusAt } from '../../linux/files.ts';
import { writeMemory } from '../../linux/memory.ts';
import { encodeName } from '../../linux/names.ts';
import {
  AF,
  MAX_ADDRESS,
  MAX_SOCKET_PATH,
  parseInternetAddress,
  parseUnixAddress,
  SO,
  SOCK,
  setSocketOption,
  setUnixAddress,
  socketPair,
} from '../../linux/sockets.ts';
import { Block, ERRNO, NR, syscall } from '../../linux/system.ts';
import { isLoopback } from '../../policy/host-names.ts';
import { canCopyDescriptors } from '../borrow.ts';
import type { Broker, CallHandler } from '../broker.ts';
import { ANSWERED, type Call, check } from '../call.ts';
import { makeChange } from '../change.ts';
import { resolvePath } from '../resolve.ts';
import type { Socket } from '../socket-book.ts';
import { address, copyAddress, hasNetwork, LOOPBACK_INTERFACE } from './addresses.ts';
import { provideDatagrams } from './datagrams.ts';

/** NETLINK_ROUTE and NETLINK_SOCK_DIAG, which without capabilities only describe the network. */
const READING_NETLINK = new Set([0, 4]);
const TCP = 6;
const UDP = 17;

/** Makes the socket and hands it over. */
function provide(call: Call, broker: Broker, kind: [number, number, number]): number {
  const [domain, type, protocol] = kind;
  const fd = call.keep(call.asCaller(() => syscall(NR.socket, domain, type | O.O_CLOEXEC, protocol)));
  const inode = statusAt(fd)?.inode ?? 0n;
  const { pid } = call.caller;
  const number = check<number>(call.args.addDescriptor(fd, (type & O.O_CLOEXEC) !== 0, true));
  broker.sockets.hold(inode, fd, pid, number);
  return ANSWERED;
}

const socket: CallHandler = (call, broker) => {
  const [domain, typeAndFlags, protocol] = [call.args.int(0), call.args.int(1), call.args.int(2)];
  const [type, flags] = [typeAndFlags & SOCK.TYPE_MASK, typeAndFlags & ~SOCK.TYPE_MASK];
  const asAsked = (): number =>
    canCopyDescriptors ? call.letContinue() : provide(call, broker, [domain, typeAndFlags, protocol]);
  if (domain === AF.NETLINK) return READING_NETLINK.has(protocol) ? asAsked() : -ERRNO.EPROTONOSUPPORT;
  if (domain === AF.UNIX) {
    if (type === SOCK.STREAM || type === SOCK.SEQPACKET) return asAsked();
    // A datagram can go to any socket with no `connect`. Packets keep their bounds too, and reach only a peer.
    return type === SOCK.DGRAM ? provide(call, broker, [domain, SOCK.SEQPACKET | flags, protocol]) : -ERRNO.EACCES;
  }
  if (domain !== AF.INET && domain !== AF.INET6) return -ERRNO.EAFNOSUPPORT;
  if (type === SOCK.STREAM) return protocol === 0 || protocol === TCP ? asAsked() : -ERRNO.EPROTONOSUPPORT;
  const isUdp = type === SOCK.DGRAM && (protocol === 0 || protocol === UDP);
  return isUdp ? provideDatagrams(call, broker, domain, typeAndFlags) : -ERRNO.EPERM;
};

const socketpair: CallHandler = (call) => {
  const type = call.args.int(1);
  if ((type & SOCK.TYPE_MASK) !== SOCK.DGRAM) return -ERRNO.EACCES;
  const numbers = new Block(8);
  check(writeMemory(call.caller.tid, call.args.address(3), numbers, 8));
  const pair = socketPair(SOCK.SEQPACKET | (type & O.O_NONBLOCK)).map((fd) => call.keep(fd));
  numbers.ints.set(pair.map((fd) => check<number>(call.args.addDescriptor(fd, (type & O.O_CLOEXEC) !== 0, false))));
  return Math.min(0, writeMemory(call.caller.tid, call.args.address(3), numbers, 8));
};

function bindToPath(call: Call, broker: Broker, socket: Socket, text: string): number {
  const { folder, name, path, status, endsWithSlash } = resolvePath(call, AT_FDCWD, text, 'entry');
  if (status) return -ERRNO.EADDRINUSE;
  if (endsWithSlash) return -ERRNO.ENOENT;
  return makeChange(call, broker, [{ operation: 'mknod', path, status }], () => {
    // The real path where it fits, as this is the name that the server reads back and tells its clients.
    const bound = encodeName(path).length < MAX_SOCKET_PATH ? path : `${pathThrough(folder)}/${name}`;
    const result = call.withUmask(() => syscall(NR.bind, socket.fd, address.address, setUnixAddress(address, bound)));
    const made = result === 0 ? statusAt(folder, name) : undefined;
    if (made) broker.sockets.noteServer(identityOf(made), socket.inode, call.caller.role);
    return result;
  });
}

const bind: CallHandler = (call, broker) => {
  broker.sockets.releaseClosed();
  const socket = broker.sockets.borrow(call, call.args.int(0));
  if (!socket) return -ERRNO.EINVAL;
  const length = copyAddress(call, call.args.address(1), call.args.int(2));
  const name = socket.domain === AF.UNIX ? parseUnixAddress(address.bytes, length) : undefined;
  if (name !== undefined && name[0] !== '\0') return bindToPath(call, broker, socket, name);
  call.confirm();
  const result = call.asCaller(() => syscall(NR.bind, socket.fd, address.address, length));
  if (result === 0 && name !== undefined) broker.sockets.noteServer(name, socket.inode, call.caller.role);
  return result;
};

function boundAddress(fd: number): { address: string; port: number } {
  syscall(NR.getsockname, fd, address.address, address.setInt(MAX_ADDRESS, MAX_ADDRESS).address + MAX_ADDRESS);
  return parseInternetAddress(address.bytes, address.int(MAX_ADDRESS)) ?? { address: '', port: 0 };
}

const listen: CallHandler = (call, broker) => {
  const socket = broker.sockets.borrow(call, call.args.int(0));
  // The broker lets go of its copy once a socket listens or connects; a second `listen` only sets the backlog.
  if (!socket) return 0;
  const isInternet = socket.domain === AF.INET || socket.domain === AF.INET6;
  call.confirm();
  if (isInternet && !isLoopback(boundAddress(socket.fd).address)) {
    // A test's server works without the network, but other machines can't reach it.
    if (!hasNetwork(call, broker)) check(setSocketOption(socket.fd, SO.BINDTOIFINDEX, LOOPBACK_INTERFACE));
  }
  check(call.asCaller(() => syscall(NR.listen, socket.fd, call.args.int(1))));
  if (isInternet) {
    broker.sockets.noteServer(`${socket.inode}`, socket.inode, call.caller.role);
    broker.sockets.servedPorts.add(boundAddress(socket.fd).port);
  }
  broker.sockets.release(socket.inode);
  return 0;
};

export const socketCalls = { socket, socketpair, bind, listen } satisfies Record<string, CallHandler>;
