// Capabilities and ids, changed for the calling thread alone.
import { Block, must, NR, syscall } from './system.ts';

const bits = (...capabilities: number[]): number => capabilities.reduce((mask, number) => mask | (1 << number), 0);
const [CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID, NET_BIND_SERVICE] = [0, 1, 3, 4, 5, 6, 7, 10];
const [SYS_PTRACE, SYS_NICE, SYS_RESOURCE, LEASE] = [19, 23, 24, 28];

/** What root keeps inside a run. Each of these acts only through calls that the broker answers. */
export const RUN_CAPABILITIES: number = bits(
  CHOWN,
  DAC_OVERRIDE,
  FOWNER,
  FSETID,
  KILL,
  SETGID,
  SETUID,
  NET_BIND_SERVICE,
);
/** The broker acts for the run, so it has no more than that, and what it needs to inspect it. */
export const BROKER_CAPABILITIES: number = RUN_CAPABILITIES | bits(SYS_PTRACE, SYS_NICE, SYS_RESOURCE, LEASE);

/** Drops every capability but these. Returns whether the thread can still change its user or groups. */
export function keepCapabilities(kept: number): boolean {
  const block = new Block(32).setInt(0, 0x20080522);
  must(syscall(NR.capget, block.address, block.address + 8), 'capget');
  for (const offset of [8, 12, 16]) block.setInt(offset, block.int(offset) & kept).setInt(offset + 12, 0);
  must(syscall(NR.capset, block.address, block.address + 8), 'dropping capabilities');
  return (block.int(12) & bits(SETUID, SETGID)) !== 0;
}

export interface Credentials {
  uid: number;
  gid: number;
  groups: number[];
}

function setGroups({ gid, groups }: Credentials): void {
  const list = new Block(groups.length * 4 + 4);
  list.ints.set(groups);
  must(syscall(NR.setgroups, groups.length, list.address), 'setgroups');
  must(syscall(NR.setresgid, -1, gid, -1), 'setresgid');
}

export function withCredentials<Result>(other: Credentials, own: Credentials, work: () => Result): Result {
  try {
    setGroups(other);
    must(syscall(NR.setresuid, -1, other.uid, -1), 'setresuid');
    return work();
  } finally {
    must(syscall(NR.setresuid, -1, own.uid, -1), 'setresuid');
    setGroups(own);
  }
}
