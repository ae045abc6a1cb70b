// Looking at other processes.
import { listProc, readProc, readProcStart, readProcText } from './files.ts';
import { RLIMIT_LOCKS } from './filter.ts';
import { decodeList } from './names.ts';
import { Block, ERRNO, NR, syscall } from './system.ts';

export const RLIMIT_NOFILE = 7;

const limits = new Block(16);

/** The hard RLIMIT_LOCKS, which the kernel no longer enforces: children inherit it, and it can only go down. */
export function markOf(tid: number): number | undefined {
  const result = syscall(NR.prlimit64, tid, RLIMIT_LOCKS, 0, limits.address);
  if (result === 0) return limits.long(8);
  // Root without CAP_SYS_RESOURCE can't ask about a process that changed its user. No one else's run has one.
  if (result !== -ERRNO.EPERM || process.getuid?.() !== 0) return undefined;
  const hard = /^Max file locks +\S+ +(\d+)/m.exec(readProcText(`${tid}/limits`) ?? '')?.[1];
  return hard === undefined ? undefined : Number(hard);
}

/** How large the process may make a file. */
export function fileSizeLimitOf(tid: number): number {
  const soft = /^Max file size +(\d+)/m.exec(readProcText(`${tid}/limits`) ?? '')?.[1];
  return Number(soft ?? Number.POSITIVE_INFINITY);
}

export function descriptorLimitOf(tid: number): number {
  return Number(/^Max open files +(\d+)/m.exec(readProcText(`${tid}/limits`) ?? '')?.[1] ?? 0);
}

export function setMark(tid: number, mark: number): number {
  return syscall(NR.prlimit64, tid, RLIMIT_LOCKS, limits.setLong(0, mark).setLong(8, mark).address, 0);
}

/** The soft limit beside the mark, where it differs from that. Forks inherit it, and only the broker can set it. */
export function tagOf(tid: number): number | undefined {
  const isRead = syscall(NR.prlimit64, tid, RLIMIT_LOCKS, 0, limits.address) === 0;
  return isRead && limits.long(0) !== limits.long(8) ? limits.long(0) : undefined;
}

export function setTag(tid: number, tag: number | undefined): number {
  const mark = markOf(tid);
  if (mark === undefined) return -ERRNO.ESRCH;
  return syscall(NR.prlimit64, tid, RLIMIT_LOCKS, limits.setLong(0, tag ?? mark).setLong(8, mark).address, 0);
}

/** A run's processes have marks from its base up to the next multiple of this. */
const MARKS_PER_RUN = 16;

function isMarkOfRun(mark: number | undefined, base: number): boolean {
  return mark !== undefined && mark >= base && mark < base + MARKS_PER_RUN;
}

export function isInRun(tid: number, base: number): boolean {
  return isMarkOfRun(markOf(tid), base);
}

export function exists(pid: number): boolean {
  return syscall(NR.kill, pid, 0) !== -ERRNO.ESRCH;
}

function allProcesses(): number[] {
  const all = listProc('.');
  if (!all) throw new Error('/proc could not be listed');
  return all;
}

export function processesOfRun(base: number): number[] {
  return allProcesses().filter((pid) => isInRun(pid, base));
}

/**
 * Visits each process of the run that is not yet in `seen`, newest first. Returns true when there was none, and
 * none can have been missed: a process that is gone by the time we look may have left a child.
 */
export function visitNewProcesses(base: number, seen: Set<number>, visit: (pid: number) => void): boolean {
  let complete = true;
  for (const pid of allProcesses().reverse()) {
    if (seen.has(pid)) continue;
    seen.add(pid);
    const mark = markOf(pid);
    if (isMarkOfRun(mark, base)) visit(pid);
    if (isMarkOfRun(mark, base) || (mark === undefined && !exists(pid))) complete = false;
  }
  return complete;
}

export interface ProcessStat {
  name: string;
  state: string;
  parent: number;
  group: number;
  session: number;
  terminal: number;
  threads: number;
  /** When it started, in ticks since the boot. With the id, it tells one process from a later one. */
  birth: number;
}

/** Enough for the fields up to the birth, at their longest. */
const STAT_BYTES = 512;

export function statOf(tid: number): ProcessStat | undefined {
  const text = readProcStart(`${tid}/stat`, STAT_BYTES);
  if (!text) return undefined;
  const end = text.lastIndexOf(')');
  const fields = text.slice(end + 2).split(' ', 20);
  return {
    name: text.slice(text.indexOf('(') + 1, end),
    state: fields[0] as string,
    parent: Number(fields[1]),
    group: Number(fields[2]),
    session: Number(fields[3]),
    terminal: Number(fields[4]),
    threads: Number(fields[17]),
    birth: Number(fields[19]),
  };
}

/** A process whose first thread has ended looks like a zombie while the others run on. */
export function isRunning(pid: number): boolean {
  const stat = statOf(pid);
  return stat !== undefined && (!'ZX'.includes(stat.state) || stat.threads > 1);
}

export function argvOf(tid: number): string[] {
  return decodeList(readProc(`${tid}/cmdline`) ?? Buffer.alloc(0));
}

/** One line of /proc/PID/status or of an fdinfo, without its name. */
export function fieldOf(text: string, name: string): string {
  const start = text.indexOf(`\n${name}:`);
  return start < 0 ? '' : text.slice(start + name.length + 2, text.indexOf('\n', start + 1)).trim();
}

export function signalSet(status: string, name: string): bigint {
  return BigInt(`0x${fieldOf(status, name) || '0'}`);
}
