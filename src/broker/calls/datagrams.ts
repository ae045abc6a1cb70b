// Datagrams. A send names its address in memory that another thread can change, so none may be continued. Each
// datagram socket of the run is therefore shut for writing, which nothing undoes, and the broker sends in its place.
import { close, F_GETFL, O, procFolder, statusAt } from '../../linux/files.ts';
import { isWatchedDescriptor } from '../../linux/filter.ts';
import { readMemory, writeMemory } from '../../linux/memory.ts';
import { descriptorLimitOf } from '../../linux/processes.ts';
import { AF, MSG_DONTWAIT, SO, SOCK, setSocketOption, socketOption } from '../../linux/sockets.ts';
import { Block, ERRNO, NR, syscall } from '../../linux/system.ts';
import type { NetworkRequest, Role } from '../../policy/types.ts';
import { quieted } from '../../policy/verdicts.ts';
import type { Broker, CallHandler } from '../broker.ts';
import { ANSWERED, type Call, check, Park, Stop } from '../call.ts';
import { enforce, refuse } from '../decide.ts';
import { judgeWithGrant } from '../grants.ts';
import type { DatagramState, Socket } from '../socket-book.ts';
import {
  address,
  copyAddress,
  DNS_PORT,
  hasNetwork,
  LOOPBACK_INTERFACE,
  requestTo,
  requireLookups,
} from './addresses.ts';

export const MAX_DATAGRAM = 65_535;
const MAX_PARTS = 1024;
const MAX_OPEN_QUERIES = 256;
const MESSAGE_HEADER = 64;
const DNS_HEADER = 12;
const SHUT_WR = 1;
const MSG_TRUNC = 0x20;
const QUIC_PORT = 443;
const SILENT_PORT = 1;
/** Descriptors that `select` can wait for come first. */
const NUMBER_RANGES = [
  [0, 1024],
  [1024, 8192],
] as const;
const HEADROOM = 32;

type Part = [at: number, length: number];
export type Datagrams = Socket & { state: DatagramState };

export const data: Block = new Block(MAX_DATAGRAM);
const scratch = new Block(MESSAGE_HEADER);
const own = new Block(40);

/** Gives the caller a descriptor at a number where a plain `write` comes to the broker. Returns it, or an errno. */
export function handOverWatched(call: Call, fd: number, closeOnExec: boolean, answer: boolean, lowest = 0): number {
  const limit = descriptorLimitOf(call.caller.tid);
  const isFree = (number: number) => !statusAt(procFolder, `${call.caller.tid}/fd/${number}`);
  for (const [from, to] of NUMBER_RANGES) {
    for (let number = Math.min(to, limit) - 1; number >= Math.max(from, lowest); number--) {
      // Well above the numbers that another thread may be getting just now, whose file this would replace.
      if (isWatchedDescriptor(number) && isFree(number) && isFree(number - HEADROOM))
        return call.args.addDescriptor(fd, closeOnExec, answer, number);
    }
  }
  return -ERRNO.EMFILE;
}

export function provideDatagrams(call: Call, broker: Broker, domain: number, typeAndFlags: number): number {
  const fd = call.keep(call.asCaller(() => syscall(NR.socket, domain, typeAndFlags | O.O_CLOEXEC, 0)));
  // It takes effect although there is no peer.
  const shut = syscall(NR.shutdown, fd, SHUT_WR);
  if (shut !== -ERRNO.ENOTCONN) check(shut);
  if (!hasNetwork(call, broker)) check(setSocketOption(fd, SO.BINDTOIFINDEX, LOOPBACK_INTERFACE));
  const inode = statusAt(fd)?.inode ?? 0n;
  broker.sockets.noteDatagrams(inode);
  const closeOnExec = (typeAndFlags & O.O_CLOEXEC) !== 0;
  let number = handOverWatched(call, fd, closeOnExec, true);
  if (number < 0) number = check<number>(call.args.addDescriptor(fd, closeOnExec, true));
  broker.sockets.hold(inode, fd, call.caller.pid, number);
  return ANSWERED;
}

/** Connecting sends nothing: libc does it to sort addresses. A resolver is only noted, as the reply comes from here. */
export function connectDatagrams(
  call: Call,
  broker: Broker,
  { fd }: Socket,
  state: DatagramState,
  length: number,
): number {
  const isParting = length >= 2 && address.bytes.readUInt16LE(0) === AF.UNSPEC;
  const request = isParting ? undefined : requestTo(call, length);
  const isLookup = request?.target.port === DNS_PORT;
  if (request && !isLookup && (request.target.local || !hasNetwork(call, broker))) {
    const verdict = judgeWithGrant(broker, call.caller, request);
    if (verdict.decision === 'deny') refuse(call, broker, request, quieted(verdict), ERRNO.EPERM);
  }
  call.confirm();
  const result = isLookup ? 0 : call.asCaller(() => syscall(NR.connect, fd, address.address, length));
  if (result === 0) state.peer = request && Buffer.from(address.bytes.subarray(0, Math.min(length, 28)));
  return result;
}

/** The socket's own address, which its first send gives it. */
function boundName(fd: number): Buffer {
  const read = (): number => check(syscall(NR.getsockname, fd, own.address, own.setInt(32, 32).address + 32));
  read();
  if (own.bytes.readUInt16BE(2) === 0) {
    check(syscall(NR.bind, fd, own.address, own.int(32)));
    read();
  }
  return Buffer.from(own.bytes.subarray(0, own.int(32)));
}

/** Sends `data` from a socket that lives for this one datagram. `prepare` can give it a port. */
function sendOnce(to: Buffer, domain: number, length: number, prepare?: (fd: number) => void): number {
  const fd = syscall(NR.socket, domain, SOCK.DGRAM | O.O_CLOEXEC, 0);
  if (fd < 0) return fd;
  try {
    prepare?.(fd);
    to.copy(own.bytes);
    return syscall(NR.sendto, fd, data.address, length, MSG_DONTWAIT, own.address, to.length);
  } finally {
    close(fd);
  }
}

/** From the caller's own port, so that replies reach it. */
function sendAs({ fd, domain }: Socket, to: Buffer, length: number): number {
  const name = boundName(fd);
  const wasShared = socketOption(fd, SO.REUSEADDR);
  return sendOnce(to, domain, length, (twin) => {
    for (const one of [fd, twin]) setSocketOption(one, SO.REUSEADDR, 1);
    setSocketOption(twin, SO.BROADCAST, socketOption(fd, SO.BROADCAST));
    name.copy(own.bytes);
    const bound = syscall(NR.bind, twin, own.address, name.length);
    setSocketOption(fd, SO.REUSEADDR, wasShared);
    check(bound);
    // With a peer that never speaks, the twin takes no quick reply away.
    to.copy(own.bytes);
    own.bytes.writeUInt16BE(SILENT_PORT, 2);
    syscall(NR.connect, twin, own.address, to.length);
  });
}

function askResolver(broker: Broker, { fd, domain, state }: Datagrams, role: Role, to: Buffer, length: number): number {
  if (state.openQueries >= MAX_OPEN_QUERIES) return length;
  const name = boundName(fd);
  state.resolver = to;
  state.openQueries++;
  const query = Uint8Array.from(data.bytes.subarray(0, length));
  broker.main.ask('hosts.answer', { query, role }, (reply) => {
    state.openQueries--;
    if (!reply) return;
    data.bytes.set(reply);
    if (sendOnce(name, domain, reply.length) >= 0 || domain !== AF.INET6) return;
    // Loopback has no IPv6 address here.
    sendOnce(Buffer.concat([Buffer.of(AF.INET, 0), name.subarray(2, 4), Buffer.alloc(12)]), AF.INET, reply.length);
  });
  return length;
}

/** The name in the query that `data` holds. It decides only whether a refusal is announced. */
function askedName(length: number): string {
  const labels: string[] = [];
  for (let at = DNS_HEADER, size = data.bytes[at]; size && at + size < length; at += size + 1, size = data.bytes[at])
    labels.push(data.bytes.toString('latin1', at + 1, at + 1 + size));
  return labels.join('.').toLowerCase();
}

/** Returns only if the caller may send to that address, with what it would need to go on doing so. */
export function permitSend(call: Call, broker: Broker, to: Buffer, length = 0): NetworkRequest {
  const request = requestTo(call, to.copy(address.bytes));
  const { port, local } = request.target;
  if (port === DNS_PORT) {
    requireLookups(call, broker, request, () => askedName(length));
    return hasNetwork(call, broker) ? { kind: 'network', role: request.role } : request;
  }
  // No server name can be checked in a datagram, so only a rule's name counts. QUIC gets none, and falls back to TCP.
  const judge = (one: NetworkRequest) => judgeWithGrant(broker, call.caller, one);
  const verdict = judge(request);
  const names = verdict.decision === 'allow' || port === QUIC_PORT ? [] : broker.hosts.named(request.target);
  for (const target of verdict.source === 'rule' ? [] : names) {
    const { decision, source } = judge({ ...request, target });
    if (target.address && decision === 'allow' && source === 'rule') return { ...request, target };
  }
  const isProbe = verdict.decision === 'prompt' && !local && (port === QUIC_PORT || isGroup(request.target.address));
  enforce(call, broker, request, isProbe ? quieted(verdict) : verdict, ERRNO.EPERM);
  return request;
}

/** Sends `data` to an address that was permitted. */
export function transmit(broker: Broker, socket: Datagrams, role: Role, to: Buffer, length: number): number {
  return to.readUInt16BE(2) === DNS_PORT ? askResolver(broker, socket, role, to, length) : sendAs(socket, to, length);
}

function send(call: Call, broker: Broker, socket: Datagrams, parts: Part[], [at, size]: Part = [0, 0]): number {
  const { peer } = socket.state;
  if (at === 0 && !peer) return -ERRNO.EDESTADDRREQ;
  const addressLength = at === 0 && peer ? peer.copy(address.bytes) : copyAddress(call, at, Math.min(size, 28));
  // An IPv4 socket takes this family for its own.
  if (address.bytes.readUInt16LE(0) === AF.UNSPEC) address.bytes.writeUInt16LE(AF.INET, 0);
  const to = Buffer.from(address.bytes.subarray(0, Math.min(addressLength, 28)));
  let length = 0;
  for (const [from, count] of parts) {
    if (length + count > MAX_DATAGRAM) return -ERRNO.EMSGSIZE;
    if (count > 0) length += check<number>(readMemory(call.caller.tid, from, data, count, length));
  }
  permitSend(call, broker, to, length);
  call.confirm();
  return call.asCaller(() => transmit(broker, socket, call.caller.role, to, length));
}

const isGroup = (host: string): boolean => /^(22[4-9]\.|2[3-5]\d\.|ff[\da-f]{2}:)/.test(host);

function partsAt(call: Call, at: number, count: number): Part[] {
  if (count > MAX_PARTS) throw new Stop(ERRNO.EMSGSIZE);
  return Array.from({ length: count }, (_, index) => {
    call.copy(at + index * 16, scratch, 16);
    return [scratch.long(0), scratch.long(8)];
  });
}

/** The parts and the address of a struct msghdr. */
function messageAt(call: Call, at: number): [Part[], Part] {
  call.copy(at, scratch, 32);
  const name: Part = [scratch.int(8) > 0 ? scratch.long(0) : 0, scratch.int(8)];
  return [partsAt(call, scratch.long(16), scratch.long(24)), name];
}

function putInt(call: Call, at: number, value: number): void {
  check(writeMemory(call.caller.tid, at, scratch.setInt(0, value), 4));
}

function sendMany(call: Call, broker: Broker, socket: Datagrams): number {
  const count = Math.min(call.args.int(2) >>> 0, MAX_PARTS);
  for (let index = 0; index < count; index++) {
    const at = call.args.address(1) + index * MESSAGE_HEADER;
    try {
      putInt(call, at + 56, check(send(call, broker, socket, ...messageAt(call, at))));
    } catch (error) {
      // What has been sent must not be sent again.
      if (index > 0) return index;
      throw error;
    }
  }
  return count;
}

/** Resolvers check whom a reply is from, so it is received here and given the address that they asked. */
function receive(
  call: Call,
  { fd, state }: Datagrams,
  flags: number,
  parts: Part[],
  [at, room]: Part,
  sizeAt: number,
): number {
  const length = syscall(NR.recvfrom, fd, data.address, MAX_DATAGRAM, (flags & ~MSG_TRUNC) | MSG_DONTWAIT);
  if (length === -ERRNO.EAGAIN && !(flags & MSG_DONTWAIT) && !(syscall(NR.fcntl, fd, F_GETFL) & O.O_NONBLOCK)) {
    if (state.openQueries > 0) throw new Park();
    return call.letContinue();
  }
  let left = check<number>(length);
  call.confirm();
  for (const [to, size] of parts) {
    const count = Math.min(size, left);
    if (count > 0) check(writeMemory(call.caller.tid, to, data, count));
    data.bytes.copyWithin(0, count, left);
    left -= count;
  }
  if (at !== 0 && state.resolver) {
    const size = state.resolver.copy(own.bytes);
    if (room > 0) check(writeMemory(call.caller.tid, at, own, Math.min(size, room)));
    putInt(call, sizeAt, size);
  }
  return flags & MSG_TRUNC ? length : length - left;
}

/** On any other descriptor the call is continued: if that is swapped meanwhile, it meets a socket that can't send. */
export const onDatagrams =
  (handle: (call: Call, broker: Broker, socket: Datagrams) => number): CallHandler =>
  (call, broker) => {
    const state = broker.sockets.datagramsAt(call, call.args.int(0));
    const socket = state && broker.sockets.borrow(call, call.args.int(0));
    return socket && broker.sockets.datagrams.get(socket.inode) === state
      ? handle(call, broker, { ...socket, state })
      : call.letContinue();
  };

const onLookups = (handle: (call: Call, socket: Datagrams) => number): CallHandler =>
  onDatagrams((call, _, socket) => (socket.state.resolver ? handle(call, socket) : call.letContinue()));

const bufferOf = ({ args }: Call): Part[] => [[args.address(1), args.address(2)]];

export const datagramCalls = {
  write: onDatagrams((call, broker, socket) => send(call, broker, socket, bufferOf(call))),
  writev: onDatagrams((call, broker, socket) =>
    send(call, broker, socket, partsAt(call, call.args.address(1), call.args.address(2))),
  ),
  sendto: onDatagrams((call, broker, socket) =>
    send(call, broker, socket, bufferOf(call), [call.args.address(4), call.args.int(5)]),
  ),
  sendmsg: onDatagrams((call, broker, socket) => send(call, broker, socket, ...messageAt(call, call.args.address(1)))),
  sendmmsg: onDatagrams(sendMany),
  recvfrom: onLookups((call, socket) => {
    const { args } = call;
    call.copy(args.address(5), scratch, 4);
    return receive(call, socket, args.int(3), bufferOf(call), [args.address(4), scratch.int(0)], args.address(5));
  }),
  recvmsg: onLookups((call, socket) => {
    const at = call.args.address(1);
    const result = receive(call, socket, call.args.int(2), ...messageAt(call, at), at + 8);
    // No control data, and no flags.
    if (result !== ANSWERED) for (const offset of [40, 44, 48]) putInt(call, at + offset, 0);
    return result;
  }),
} satisfies Record<string, CallHandler>;
