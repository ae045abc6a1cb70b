// The run's sockets: which serve inside it, which reach outside, and the broker's own copy of each to act on.
import {
  AT_FDCWD,
  close,
  F_DUPFD_CLOEXEC,
  identityOf,
  listProc,
  O,
  procFolder,
  statusAt,
  typeOf,
} from '../linux/files.ts';
import { processesOfRun } from '../linux/processes.ts';
import { SO, socketOption, tcpSockets, unixSockets } from '../linux/sockets.ts';
import { ERRNO, NR, syscall } from '../linux/system.ts';
import type { NetworkRequest, Role, SocketRequest } from '../policy/types.ts';
import { canCopyDescriptors, copyDescriptor } from './borrow.ts';
import { type Call, check, Stop } from './call.ts';
import { isMoreTrusted } from './caller.ts';
import { subjectKey } from './prompts.ts';
import type { BrokerConfig } from './protocol.ts';

export interface Socket {
  fd: number;
  inode: bigint;
  domain: number;
}

export type Destination = NetworkRequest | SocketRequest;

export interface DatagramState {
  /** The address that it is connected to, and the resolver that it last asked, as the caller gave them. */
  peer?: Buffer;
  resolver?: Buffer;
  openQueries: number;
}

const MAX_DESTINATIONS = 32;
const SWEEP_MS = 1000;
const CARRY_MS = 5;
/** The records of closed sockets are dropped once there are this many more than after the last time. */
const MAX_STALE = 4096;

function socketAt(pid: number, fd: number): bigint | undefined {
  const status = statusAt(procFolder, `${pid}/fd/${fd}`, 0);
  return typeOf(status) === O.S_IFSOCK ? status?.inode : undefined;
}

export class SocketBook {
  private readonly markBase: number;
  /** Where descriptors can't be copied: the sockets that the broker made, until they connect, listen or close. */
  private readonly held = new Map<bigint, { fd: number; pid: number; number: number }>();
  /** By a file's identity, an abstract name, or a TCP socket's inode. */
  private readonly servers = new Map<string, { inode?: bigint; role: Role }>();
  /** The TCP ports on which the run has listened at some time. */
  readonly servedPorts = new Set<number>();
  readonly datagrams = new Map<bigint, DatagramState>();
  /** For each copy of a datagram socket that the broker carries for: passes data on, and is false once it has closed. */
  readonly carriers = new Set<() => boolean>();
  /** All that each socket was allowed to reach: a later `connect` may have failed and left it as it was. */
  readonly destinations = new Map<bigint, Destination[]>();
  private pruneAt = MAX_STALE;
  private lastSweep = 0;

  constructor({ markBase, insideSocket }: BrokerConfig) {
    this.markBase = markBase;
    const status = statusAt(AT_FDCWD, insideSocket);
    if (status) this.servers.set(identityOf(status), { role: 'command' });
  }

  inodeOf(call: Call, fd: number): bigint {
    const status = statusAt(procFolder, `${call.caller.tid}/fd/${fd}`, 0);
    if (!status || typeOf(status) !== O.S_IFSOCK) throw new Stop(status ? ERRNO.ENOTSOCK : ERRNO.EBADF);
    return status.inode;
  }

  /** The caller's socket as a descriptor of ours. Undefined for one that the broker no longer holds. */
  borrow(call: Call, number: number): Socket | undefined {
    const fd = canCopyDescriptors
      ? call.keep(copyDescriptor(call.caller.pid, number))
      : this.held.get(this.inodeOf(call, number))?.fd;
    if (fd === undefined) return undefined;
    const domain = check<number>(socketOption(fd, SO.DOMAIN));
    return { fd, domain, inode: statusAt(fd)?.inode ?? 0n };
  }

  /** What a second `connect` would say. Programs call it to learn how the first one went. */
  stateOfReleased(call: Call, number: number): number {
    const inode = this.inodeOf(call, number);
    const state = tcpSockets().find((row) => row.inode === inode)?.state;
    if (state === 'connecting') return -ERRNO.EALREADY;
    return state || unixSockets().includes(inode) ? -ERRNO.EISCONN : -ERRNO.ECONNREFUSED;
  }

  hold(inode: bigint, fd: number, pid: number, number: number): void {
    if (canCopyDescriptors) return;
    if (this.held.size % 256 === 255) this.releaseClosed();
    const copy = syscall(NR.fcntl, fd, F_DUPFD_CLOEXEC, 0);
    if (copy >= 0) this.held.set(inode, { fd: copy, pid, number });
  }

  /** Our copy would keep the socket open after the caller has closed it. */
  release(inode: bigint): void {
    const held = this.held.get(inode);
    if (held) close(held.fd);
    this.held.delete(inode);
  }

  private openInRun(): Map<bigint | undefined, { pid: number; number: number }> {
    return new Map(
      processesOfRun(this.markBase).flatMap((pid) =>
        (listProc(`${pid}/fd`) ?? []).map((number) => [socketAt(pid, number), { pid, number }] as const),
      ),
    );
  }

  releaseClosed(): void {
    let open: ReturnType<SocketBook['openInRun']> | undefined;
    for (const [inode, held] of this.held) {
      if (socketAt(held.pid, held.number) === inode) continue;
      open ??= this.openInRun();
      if (open.has(inode)) Object.assign(held, open.get(inode));
      else this.release(inode);
    }
  }

  /** Returns the milliseconds until it must be called again. */
  sweepIfDue(now: number): number {
    if (this.held.size + this.carriers.size === 0) return Number.POSITIVE_INFINITY;
    for (const carry of this.carriers) if (!carry()) this.carriers.delete(carry);
    if (Math.abs(now - this.lastSweep) >= SWEEP_MS) {
      this.lastSweep = now;
      this.releaseClosed();
    }
    return this.carriers.size > 0 ? CARRY_MS : SWEEP_MS;
  }

  private prune(): void {
    if (this.destinations.size + this.datagrams.size + this.servers.size < this.pruneAt) return;
    const open = this.openInRun();
    for (const inode of this.datagrams.keys()) if (!open.has(inode)) this.datagrams.delete(inode);
    for (const [key, { inode }] of this.servers) if (inode !== undefined && !open.has(inode)) this.servers.delete(key);
    // A socket in flight between processes shows in no descriptor table, but it does in the kernel's.
    const known = new Set([...open.keys(), ...tcpSockets().map(({ inode }) => inode), ...unixSockets()]);
    for (const inode of this.destinations.keys()) if (!known.has(inode)) this.destinations.delete(inode);
    this.pruneAt = this.destinations.size + this.datagrams.size + this.servers.size + MAX_STALE;
  }

  noteServer(key: string, inode: bigint, role: Role): void {
    this.prune();
    this.servers.set(key, { inode, role });
  }

  /** A server that is trusted with more than the caller could act for it, so it counts as outside. */
  serves(key: string, caller: Role): boolean {
    const server = this.servers.get(key);
    return server !== undefined && !isMoreTrusted(server.role, caller);
  }

  /** Once its socket has closed, an abstract name is free for anyone. */
  servesAbstract(name: string, caller: Role): boolean {
    return this.serves(name, caller) && unixSockets().includes(this.servers.get(name)?.inode ?? -1n);
  }

  noteDatagrams(inode: bigint): void {
    this.prune();
    this.datagrams.set(inode, { openQueries: 0 });
  }

  datagramsAt(call: Call, fd: number): DatagramState | undefined {
    return this.datagrams.size > 0 ? this.datagrams.get(socketAt(call.caller.tid, fd) ?? -1n) : undefined;
  }

  /** Returns whether that was known already, as it is when a parked `connect` is tried again. */
  noteDestination(inode: bigint, destination: Destination): boolean {
    this.prune();
    const earlier = this.destinations.get(inode) ?? [];
    if (earlier.some((one) => subjectKey(one) === subjectKey(destination))) return true;
    // Past the limit, only a mode with the whole network keeps it.
    if (earlier.length < MAX_DESTINATIONS) this.destinations.set(inode, [...earlier, destination]);
    else earlier[MAX_DESTINATIONS] = { kind: 'network', role: 'command' };
    return false;
  }
}
