// Reaching out. The broker connects the caller's socket itself, to its own copy of the address.
import { posix } from 'node:path';
import { AT_FDCWD, F_GETFL, F_SETFL, identityOf, O, pathThrough, typeOf } from '../../linux/files.ts';
import {
  AF,
  isConnected,
  parseInternetAddress,
  parseUnixAddress,
  SO,
  SOCK,
  sendTimeout,
  setLoopbackAddress,
  setUnixAddress,
  socketOption,
  tcpSockets,
} from '../../linux/sockets.ts';
import { ERRNO, NR, syscall } from '../../linux/system.ts';
import { isLoopback } from '../../policy/host-names.ts';
import { isAmongHosts } from '../../policy/hosts.ts';
import type { AimedRequest, NetworkRequest, SocketRequest, Verdict } from '../../policy/types.ts';
import { entryOf } from '../../runtime/describe.ts';
import { CONTROL_SOCKET } from '../../runtime/names.ts';
import type { Broker, CallHandler } from '../broker.ts';
import { type Call, Park } from '../call.ts';
import { enforce, logCall, refuse } from '../decide.ts';
import { explain } from '../explain.ts';
import { grantOf, judgeWithGrant } from '../grants.ts';
import { subjectKey } from '../prompts.ts';
import { mustExist, resolvePath } from '../resolve.ts';
import type { Socket } from '../socket-book.ts';
import { address, copyAddress, DNS_PORT, requestTo, requireLookups } from './addresses.ts';
import { connectDatagrams } from './datagrams.ts';

const MAX_ROUTES = 4096;
const CONTROL_REFUSED: Verdict = {
  decision: 'deny',
  source: 'guard',
  rule: 'protected',
  reason: 'only the user can control a run',
  final: true,
};

function permit(
  call: Call,
  broker: Broker,
  socket: Socket,
  request: NetworkRequest | SocketRequest,
  word: Verdict,
): void {
  const verdict = enforce(call, broker, request, word, ERRNO.EPERM);
  if (broker.sockets.noteDestination(socket.inode, { ...request, grant: undefined })) return;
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

/** Has the main thread make the real connection, and connects the caller to its relay. */
function connectThroughRelay(
  call: Call,
  broker: Broker,
  socket: Socket,
  request: AimedRequest,
  isLookup = false,
): number {
  const { routes } = broker.hosts;
  const [key, asked] = [subjectKey(request), routes.get(socket.inode)];
  if (asked?.key !== key) {
    if (routes.size >= MAX_ROUTES) routes.clear();
    const caller = { pid: call.caller.pid, argv: call.caller.argv.slice(0, request.role === 'server' ? 1 : undefined) };
    const ticket: number = broker.main.ask('hosts.route', { request, caller, isLookup }, (route) => {
      if (routes.get(socket.inode)?.ticket === ticket)
        routes.set(socket.inode, { key, ticket, route: route ?? { errno: ERRNO.ENETUNREACH } });
    });
    routes.set(socket.inode, { key, ticket });
    throw new Park(ticket);
  }
  if (!asked.route) throw new Park(asked.ticket);
  if ('errno' in asked.route) {
    routes.delete(socket.inode);
    if (asked.route.line) explain(call, broker, asked.route.line);
    return -asked.route.errno;
  }
  const result = connectTo(call, broker, socket, setLoopbackAddress(address, socket, asked.route.port));
  routes.delete(socket.inode);
  return result;
}

/** The request under the name that it was most likely made by, with its verdict. */
function judgeByName(call: Call, broker: Broker, bare: AimedRequest): { request: AimedRequest; verdict: Verdict } {
  const named = broker.hosts.named(bare.target).map((target) => ({ ...bare, target }));
  const judged = (named.length > 0 ? named : [bare]).map((request) => ({
    request,
    verdict: judgeWithGrant(broker, call.caller, request),
  }));
  const chosen = judged.find(({ verdict }) => verdict.decision === 'allow') ?? (judged[0] as (typeof judged)[number]);
  // The names of loopback tell nothing, unless a rule goes by one.
  return bare.target.local && chosen.verdict.source !== 'rule' ? { ...chosen, request: bare } : chosen;
}

/** Changes our copy of the address, which is then judged like any other. */
function leadToStandIn({ caller }: Call, broker: Broker, length: number): void {
  const ports = broker.input.agent.standInPorts;
  const target = ports && caller.role === 'agent' ? parseInternetAddress(address.bytes, length) : undefined;
  const port = target && isLoopback(target.address) && ports?.[target.port];
  if (port) address.bytes.writeUInt16BE(port, 2);
}

function connectInternet(call: Call, broker: Broker, socket: Socket, length: number): number {
  const datagrams = broker.sockets.datagrams.get(socket.inode);
  if (datagrams) return connectDatagrams(call, broker, socket, datagrams, length);
  if (length >= 2 && address.bytes.readUInt16LE(0) === AF.UNSPEC)
    return syscall(NR.connect, socket.fd, address.address, length);
  leadToStandIn(call, broker, length);
  const bare = requestTo(call, length);
  const { port, local } = bare.target;
  // Programs call `connect` again to learn how the first one went. No address counts then, and none is passed on.
  if (isConnected(socket.fd)) return connectTo(call, broker, socket, setLoopbackAddress(address, socket, 0));
  if (port === DNS_PORT) {
    requireLookups(call, broker, bare);
    return connectThroughRelay(call, broker, socket, bare, true);
  }
  const judged = judgeByName(call, broker, bare);
  const { verdict } = judged;
  const isRefused = verdict.decision !== 'allow';
  // A connection to a server of the run is no way out, so no later flip needs to end it.
  if (local && (isRefused || broker.sockets.servedPorts.has(port))) {
    const listeners = tcpSockets().filter((row) => row.state === 'listening' && row.port === port);
    if (isRefused && listeners.length === 0 && isLoopback(bare.target.address)) return -ERRNO.ECONNREFUSED;
    if (listeners.length > 0 && listeners.every(({ inode }) => broker.sockets.serves(`${inode}`, bare.role))) {
      return connectTo(call, broker, socket, length);
    }
  }
  const request = { ...judged.request, grant: grantOf(broker, call.caller) };
  // A yes must outlast a slow look-up.
  const hasItsYes = verdict.decision === 'prompt' && broker.hosts.routes.get(socket.inode)?.key === subjectKey(request);
  if (!hasItsYes) permit(call, broker, socket, request, verdict);
  // Where the address is allowed by itself, no name that the client sends can matter.
  const { host, address: real } = request.target;
  const isDirect =
    !isAmongHosts(request.target, broker.input.hosts?.proxies) &&
    (host === undefined || (real !== '' && judgeWithGrant(broker, call.caller, bare).decision === 'allow'));
  return isDirect ? connectTo(call, broker, socket, length) : connectThroughRelay(call, broker, socket, request);
}

const connect: CallHandler = (call, broker) => {
  const socket = broker.sockets.borrow(call, call.args.int(0));
  if (!socket) return broker.sockets.stateOfReleased(call, call.args.int(0));
  const length = copyAddress(call, call.args.address(1), call.args.int(2));
  if (socket.domain === AF.UNIX) return connectUnix(call, broker, socket, length);
  if (socket.domain === AF.INET || socket.domain === AF.INET6) return connectInternet(call, broker, socket, length);
  return socket.domain === AF.NETLINK ? connectTo(call, broker, socket, length) : -ERRNO.EAFNOSUPPORT;
};

export const connectCalls = { connect } satisfies Record<string, CallHandler>;
