// Socket addresses, descriptor passing, and the kernel's tables of sockets.
import { close, O, readProcText } from './files.ts';
import { decodeName, encodeName } from './names.ts';
import { Block, must, NR, syscall } from './system.ts';

export const AF = { UNSPEC: 0, UNIX: 1, INET: 2, INET6: 10, NETLINK: 16 } as const;
export const SOCK = { STREAM: 1, DGRAM: 2, RAW: 3, SEQPACKET: 5, TYPE_MASK: 0xf } as const;
export const SO = {
  REUSEADDR: 2,
  TYPE: 3,
  ERROR: 4,
  BROADCAST: 6,
  SNDTIMEO: 21,
  DOMAIN: 39,
  BINDTOIFINDEX: 62,
} as const;
export const MSG_DONTWAIT = 0x40;
export const MSG_NOSIGNAL = 0x4000;
export const MAX_ADDRESS = 128;
export const MAX_SOCKET_PATH = 108;
const BACKLOG = 511;
const SOL_SOCKET = 1;
const [IPPROTO_IPV6, IPV6_V6ONLY] = [41, 26];
const [IPPROTO_TCP, TCP_CONGESTION] = [6, 13];
const SIOCOUTQ = 0x5411;
const SCM_RIGHTS = 1;
const MSG_CMSG_CLOEXEC = 0x40000000;

const option = new Block(24);

/** An option that is an int, or a negative errno. */
export function socketOption(socket: number, name: number): number {
  const result = syscall(NR.getsockopt, socket, SOL_SOCKET, name, option.address, option.setInt(16, 16).address + 16);
  return result < 0 ? result : option.int(0);
}

export function setSocketOption(socket: number, name: number, value: number): number {
  return syscall(NR.setsockopt, socket, SOL_SOCKET, name, option.setInt(0, value).address, 4);
}

/** In milliseconds; 0 for none. */
export function sendTimeout(socket: number): number {
  return socketOption(socket, SO.SNDTIMEO) < 0 ? 0 : option.long(0) * 1000 + option.long(8) / 1000;
}

export function unacknowledgedBytes(socket: number): number {
  return syscall(NR.ioctl, socket, SIOCOUTQ, option.address) < 0 ? 0 : option.int(0);
}

export function socketPair(type: number): [number, number] {
  must(syscall(NR.socketpair, AF.UNIX, type | O.O_CLOEXEC, 0, option.address), 'socketpair');
  return [option.int(0), option.int(4)];
}

/** An IPv4 address inside an IPv6 one comes out as IPv4. Undefined for any other family, or too few bytes. */
export function parseInternetAddress(bytes: Buffer, length: number): { address: string; port: number } | undefined {
  const [family, port] = [bytes.readUInt16LE(0), bytes.readUInt16BE(2)];
  if (family === AF.INET && length >= 16) return { address: bytes.subarray(4, 8).join('.'), port };
  if (family !== AF.INET6 || length < 24) return undefined;
  const hex = bytes.toString('hex', 8, 24);
  if (hex.startsWith('00000000000000000000ffff')) return { address: bytes.subarray(20, 24).join('.'), port };
  return { address: new URL(`http://[${hex.replace(/.{4}(?!$)/g, '$&:')}]`).hostname.slice(1, -1), port };
}

/** A path, or an abstract name with the NUL that begins it. Undefined for any other family, or a bad length. */
export function parseUnixAddress(bytes: Buffer, length: number): string | undefined {
  if (bytes.readUInt16LE(0) !== AF.UNIX || length <= 2 || length > MAX_SOCKET_PATH + 2) return undefined;
  const end = bytes[2] === 0 ? -1 : bytes.subarray(0, length).indexOf(0, 2);
  return decodeName(bytes, 2, end < 0 ? length : end);
}

/** Returns the address's length. */
export function setUnixAddress(block: Block, path: string): number {
  block.bytes.writeUInt16LE(AF.UNIX, 0);
  return 2 + encodeName(path).copy(block.bytes, 2);
}

/** A listening Unix socket, or a negative errno. */
export function listenAt(path: string): number {
  const [fd, address] = [syscall(NR.socket, AF.UNIX, SOCK.STREAM | O.O_CLOEXEC), new Block(MAX_ADDRESS)];
  if (fd < 0) return fd;
  const result =
    syscall(NR.bind, fd, address.address, setUnixAddress(address, path)) || syscall(NR.listen, fd, BACKLOG);
  if (result < 0) close(fd);
  return result || fd;
}

/** 127.0.0.1 as that socket can reach it. Returns the address's length. */
export function setLoopbackAddress(block: Block, { fd, domain }: { fd: number; domain: number }, port: number): number {
  block.bytes.fill(0).writeUInt16LE(domain, 0);
  block.bytes.writeUInt16BE(port, 2);
  if (domain === AF.INET) {
    block.bytes.set([127, 0, 0, 1], 4);
    return 16;
  }
  syscall(NR.setsockopt, fd, IPPROTO_IPV6, IPV6_V6ONLY, option.setInt(0, 0).address, 4);
  block.bytes.set([255, 255, 127, 0, 0, 1], 18);
  return 28;
}

/** A free TCP port of 127.0.0.1. What it accepts sends without pacing: BBR's timers would halve the speed. */
export function listenOnLoopback(): { fd: number; port: number } {
  const fd = must(syscall(NR.socket, AF.INET, SOCK.STREAM | O.O_CLOEXEC), 'socket');
  const address = new Block(MAX_ADDRESS);
  // Every kernel has Reno, and lets anyone choose it. On a connected socket it would come too late.
  syscall(NR.setsockopt, fd, IPPROTO_TCP, TCP_CONGESTION, option.setName('reno'), 4);
  const length = setLoopbackAddress(address, { fd, domain: AF.INET }, 0);
  const result =
    syscall(NR.bind, fd, address.address, length) ||
    syscall(NR.listen, fd, BACKLOG) ||
    syscall(NR.getsockname, fd, address.address, option.setInt(0, length).address);
  if (result < 0) close(fd);
  must(result, 'listening on loopback');
  return { fd, port: address.bytes.readUInt16BE(2) };
}

export function isConnected(socket: number): boolean {
  return syscall(NR.getpeername, socket, option.address, option.setInt(16, 16).address + 16) === 0;
}

export interface TcpSocket {
  port: number;
  state: 'connected' | 'connecting' | 'listening' | 'other';
  inode: bigint;
}

const TCP_STATES: Record<string, TcpSocket['state']> = { '01': 'connected', '02': 'connecting', '0A': 'listening' };

function table(name: string): string[][] {
  const lines = (readProcText(`self/net/${name}`) ?? '').split('\n').slice(1, -1);
  return lines.map((line) => line.trim().split(/ +/));
}

export function tcpSockets(): TcpSocket[] {
  return [...table('tcp'), ...table('tcp6')].map((fields) => ({
    port: Number.parseInt(fields[1]?.slice(-4) ?? '', 16),
    state: TCP_STATES[fields[3] ?? ''] ?? 'other',
    inode: BigInt(fields[9] ?? 0),
  }));
}

/** Their inodes. A name with a line break makes rows that are no sockets. */
export function unixSockets(): bigint[] {
  return table('unix').flatMap(([, , , , , , inode = '']) => (/^\d+$/.test(inode) ? BigInt(inode) : []));
}

const DATA_OFFSET = 96;
const DATA_SIZE = 8192;

/** struct msghdr, then its iovec at 56, its control message at 72, and the data. */
function message(dataLength: number): Block {
  const block = new Block(DATA_OFFSET + DATA_SIZE);
  block
    .setLong(16, block.address + 56)
    .setLong(24, 1)
    .setLong(32, block.address + 72)
    .setLong(40, 24);
  return block.setLong(56, block.address + DATA_OFFSET).setLong(64, dataLength);
}

/** `pass` is the filter's: see FilterOptions. */
export function sendDescriptor(socket: number, fd: number, pass: [number, number]): number {
  const block = message(1).setLong(72, 20).setInt(80, SOL_SOCKET).setInt(84, SCM_RIGHTS).setInt(88, fd);
  const [first, second] = pass.map((word) => BigInt.asIntN(64, BigInt(word) << 32n));
  return syscall(NR.sendmsg, socket, block.address, MSG_NOSIGNAL, 0, first, second);
}

/** A descriptor or text, whichever comes next; neither at the end of the stream. */
export function receiveMessage(socket: number): { fd?: number; text?: string } {
  const block = message(DATA_SIZE);
  const length = syscall(NR.recvmsg, socket, block.address, MSG_CMSG_CLOEXEC);
  if (length <= 0) return {};
  return block.long(40) > 0
    ? { fd: block.int(88) }
    : { text: block.bytes.toString('utf8', DATA_OFFSET, DATA_OFFSET + length) };
}
