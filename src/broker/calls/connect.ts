// Reaching out. The broker connects the caller's socket itself, to its own copy of the address.
import { networkInterfaces } from 'node:os';
import { posix } from 'node:path';
import { AT_FDCWD, F_GETFL, F_SETFL, identityOf, O, pathThrough, typeOf } from '../../linux/files.ts';
import {
  AF,
  parseInternetAddress,
  parseUnixAddress,
  SO,
  SOCK,
  sendTimeout,
  setUnixAddress,
  socketOption,
  tcpSockets,
} from '../../linux/sockets.ts';
import { Block, ERRNO, NR, syscall } from '../../linux/system.ts';
import type { NetworkRequest, SocketRequest, Verdict } from '../../policy/types.ts';
import { entryOf } from '../../runtime/describe.ts';
import { CONTROL_SOCKET } from '../../runtime/names.ts';
import type { Broker, CallHandler } from '../broker.ts';
import { type Call, Park } from '../call.ts';
import { enforce, logCall, refuse } from '../decide.ts';
import { judgeWithGrant } from '../grants.ts';
import { mustExist, resolvePath } from '../resolve.ts';
import type { Socket } from '../socket-book.ts';
import { address, copyAddress, isLoopback } from './sockets.ts';

const DNS_PORT = 53;
const MAX_MESSAGES = 1024;
const CONTROL_REFUSED: Verdict = {
  decision: 'deny',
  source: 'guard',
  rule: 'protected',
  reason: 'only the user can control a run',
  final: true,
};

function isLocal(host: string): boolean {
  if (isLoopback(host) || host.startsWith('0.') || host === '::') return true;
  return Object.values(networkInterfaces()).some((list) => list?.some((own) => own.address === host));
}

function networkRequest(call: Call, length: number): NetworkRequest | undefined {
  const target = parseInternetAddress(address.bytes, length);
  return target && { kind: 'network', role: call.caller.role, target: { ...target, local: isLocal(target.address) } };
}

function permit(
  call: Call,
  broker: Broker,
  socket: Socket,
  request: NetworkRequest | SocketRequest,
  word: Verdict,
): void {
  const verdict = enforce(call, broker, request, word, ERRNO.EPERM);
  if (broker.sockets.noteDestination(socket.inode, request)) return;
  // The agent talks to its model all the time.
  logCall(call, broker, { ...entryOf(request, verdict), quiet: request.role !== 'command' || undefined });
}

/** The socket is ours too, and the broker never blocks: a connection that takes time parks the call. */
function connectTo(call: Call, broker: Broker, socket: Socket, length: number): number {
  call.confirm();
  const flags = syscall(NR.fcntl, socket.fd, F_GETFL);
  const blocks = !(flags & O.O_NONBLOCK);
  const attempt = (): number => call.asCaller(() => syscall(NR.connect, socket.fd, address.address, length));
  if (blocks) syscall(NR.fcntl, socket.fd, F_SETFL, flags | O.O_NONBLOCK);
  let result = attempt();
  // On loopback it is done already.
  if (blocks && result === -ERRNO.EINPROGRESS) result = attempt();
  if (blocks) syscall(NR.fcntl, socket.fd, F_SETFL, flags);
  if (blocks && (result === -ERRNO.EALREADY || result === -ERRNO.EAGAIN)) {
    const timeout = sendTimeout(socket.fd);
    if (timeout === 0 || Date.now() - call.since < timeout) throw new Park();
    return result === -ERRNO.EALREADY ? -ERRNO.EINPROGRESS : result;
  }
  const isUnderWay = result === 0 || result === -ERRNO.EINPROGRESS;
  if (isUnderWay && socketOption(socket.fd, SO.TYPE) !== SOCK.DGRAM) broker.sockets.release(socket.inode);
  return result;
}

function connectUnix(call: Call, broker: Broker, socket: Socket, length: number): number {
  const text = parseUnixAddress(address.bytes, length);
  if (text === undefined) return -ERRNO.EINVAL;
  const { role } = call.caller;
  if (text[0] === '\0') {
    const request = { kind: 'socket', role, path: `@${text.slice(1)}` } as const;
    if (!broker.sockets.servesAbstract(text, role))
      permit(call, broker, socket, request, judgeWithGrant(broker, call.caller, request));
    return connectTo(call, broker, socket, length);
  }
  const { path, file, status } = mustExist(resolvePath(call, AT_FDCWD, text, 'follow'));
  if (typeOf(status) !== O.S_IFSOCK) return -ERRNO.ECONNREFUSED;
  const request = { kind: 'socket', role, path } as const;
  if (posix.basename(path) === CONTROL_SOCKET) refuse(call, broker, request, CONTROL_REFUSED, ERRNO.EPERM);
  if (!broker.sockets.serves(identityOf(status), role)) {
    permit(call, broker, socket, request, judgeWithGrant(broker, call.caller, request));
  }
  return connectTo(call, broker, socket, setUnixAddress(address, pathThrough(file)));
}

function refuseDatagram(call: Call, broker: Broker, request: NetworkRequest, quiet: boolean): never {
  const verdict = judgeWithGrant(broker, call.caller, request);
  const reason =
    verdict.decision === 'allow' ? 'this socket was made while the command had no network' : verdict.reason;
  return refuse(
    call,
    broker,
    request,
    { ...verdict, decision: 'deny', reason, quiet: quiet || verdict.quiet },
    ERRNO.EPERM,
  );
}

/** Changes our copy of the address, which is then judged like any other. */
function leadToStandIn({ caller }: Call, broker: Broker, length: number): void {
  const ports = broker.input.agent.standInPorts;
  const target = ports && caller.role === 'agent' ? parseInternetAddress(address.bytes, length) : undefined;
  const port = target && isLoopback(target.address) && ports?.[target.port];
  if (port) address.bytes.writeUInt16BE(port, 2);
}

function connectInternet(call: Call, broker: Broker, socket: Socket, length: number): number {
  if (length >= 2 && address.bytes.readUInt16LE(0) === AF.UNSPEC)
    return syscall(NR.connect, socket.fd, address.address, length);
  leadToStandIn(call, broker, length);
  const request = networkRequest(call, length);
  if (!request?.target) return length < 16 ? -ERRNO.EINVAL : -ERRNO.EAFNOSUPPORT;
  const { port, local } = request.target;
  if (broker.sockets.isStandIn(socket.inode)) refuseDatagram(call, broker, request, port !== DNS_PORT);
  const verdict = judgeWithGrant(broker, call.caller, request);
  const isRefused = verdict.decision !== 'allow';
  const isDatagram = local && socketOption(socket.fd, SO.TYPE) === SOCK.DGRAM;
  // libc connects a datagram socket to sort addresses, and sends nothing.
  if (isDatagram && isRefused) refuseDatagram(call, broker, request, port !== DNS_PORT);
  // A connection to a server of the run is no way out, so no later flip needs to end it.
  if (local && !isDatagram && (isRefused || broker.sockets.servedPorts.has(port))) {
    const listeners = tcpSockets().filter((row) => row.state === 'listening' && row.port === port);
    if (isRefused && listeners.length === 0 && isLoopback(request.target.address)) return -ERRNO.ECONNREFUSED;
    if (listeners.length > 0 && listeners.every(({ inode }) => broker.sockets.serves(`${inode}`, request.role))) {
      return connectTo(call, broker, socket, length);
    }
  }
  permit(call, broker, socket, request, verdict);
  return connectTo(call, broker, socket, length);
}

const connect: CallHandler = (call, broker) => {
  const socket = broker.sockets.borrow(call, call.args.int(0));
  if (!socket) return broker.sockets.stateOfReleased(call, call.args.int(0));
  const length = copyAddress(call, call.args.address(1), call.args.int(2));
  if (socket.domain === AF.UNIX) return connectUnix(call, broker, socket, length);
  if (socket.domain === AF.INET || socket.domain === AF.INET6) return connectInternet(call, broker, socket, length);
  return socket.domain === AF.NETLINK ? connectTo(call, broker, socket, length) : -ERRNO.EAFNOSUPPORT;
};

function checkDestination(call: Call, broker: Broker, at: number, length: number): void {
  if (at === 0 || length <= 0) return;
  copyAddress(call, at, Math.min(length, 28));
  // An IPv4 socket takes this family for its own.
  if (address.bytes.readUInt16LE(0) === AF.UNSPEC) address.bytes.writeUInt16LE(AF.INET, 0);
  const request = networkRequest(call, length);
  if (!request) return;
  const inode = broker.sockets.inodeOf(call, call.args.int(0));
  if (broker.sockets.isStandIn(inode)) refuseDatagram(call, broker, request, false);
  enforce(call, broker, request, judgeWithGrant(broker, call.caller, request), ERRNO.EPERM);
}

const header = new Block(16);

/**
 * A send is continued, so this check is no boundary. It need not be: a process without network has no socket that
 * can send to an address. For the others it keeps datagrams from the ports of this machine that they may not reach.
 */
const send =
  (eachDestination: (call: Call, visit: (at: number, length: number) => void) => void): CallHandler =>
  (call, broker) => {
    eachDestination(call, (at, length) => checkDestination(call, broker, at, length));
    return call.letContinue();
  };

const inHeaders =
  (countOf: (call: Call) => number): Parameters<typeof send>[0] =>
  (call, visit) => {
    for (let index = 0; index < Math.min(countOf(call) >>> 0, MAX_MESSAGES); index++) {
      call.copy(call.args.address(1) + index * 64, header, 16);
      visit(header.long(0), header.int(8));
    }
  };

export const connectCalls = {
  connect,
  sendto: send(({ args }, visit) => visit(args.address(4), args.int(5))),
  sendmsg: send(inHeaders(() => 1)),
  sendmmsg: send(inHeaders(({ args }) => args.int(2))),
} satisfies Record<string, CallHandler>;
