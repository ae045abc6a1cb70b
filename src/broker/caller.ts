// Who is calling. Each fact is read when first needed, and soon forgotten.
import type { Credentials } from '../linux/credentials.ts';
import { close, O, openAt, procFolder, readLinkAt, readProcText, rereadProc } from '../linux/files.ts';
import { argvOf, fieldOf, markOf, statOf } from '../linux/processes.ts';
import { ROLES, type Role } from '../policy/types.ts';
import { roleOfMark } from '../runtime/marks.ts';
import type { Caller } from './plugin.ts';

const MEMORY_MS = 100;
const STATUS_HEAD = 256;

let heldStatus: { thread: Thread; fd: number } | undefined;

export function isMoreTrusted(role: Role, than: Role): boolean {
  return ROLES.indexOf(role) < ROLES.indexOf(than);
}

export class Thread implements Caller {
  readonly tid: number;
  readonly markBase: number;
  /** How many files it has opened for reading, and what `searches.ts` made of that. */
  reads = 0;
  isCoveredSearch = false;
  private knownRole?: Role;
  private knownIds?: { pid: number; ppid: number };
  private knownProgram?: string;
  private knownArgv?: string[];

  constructor(tid: number, markBase: number) {
    this.tid = tid;
    this.markBase = markBase;
  }

  /** Always read anew: the ids and signals in it change unseen. */
  status(): string {
    return readProcText(`${this.tid}/status`) ?? '';
  }

  /** The first lines of that, which hold the umask and the process's ids. Every new file needs them. */
  private statusHead(): string {
    if (heldStatus?.thread !== this) {
      if (heldStatus) close(heldStatus.fd);
      heldStatus = { thread: this, fd: openAt(procFolder, `${this.tid}/status`, O.O_RDONLY) };
    }
    const head = rereadProc(heldStatus.fd, STATUS_HEAD);
    this.knownIds ??= { pid: Number(fieldOf(head, 'Tgid')) || this.tid, ppid: Number(fieldOf(head, 'PPid')) };
    return head;
  }

  /** NaN if the thread has gone. To remember it, the broker would have to see `umask`, which a signal could then fail. */
  umask(): number {
    return Number.parseInt(fieldOf(this.statusHead(), 'Umask'), 8);
  }

  private get ids(): { pid: number; ppid: number } {
    if (!this.knownIds) this.statusHead();
    return this.knownIds as { pid: number; ppid: number };
  }

  get pid(): number {
    return this.ids.pid;
  }

  get ppid(): number {
    return this.ids.ppid;
  }

  /** When its process started. For a process of one thread, the same look gives the ids. */
  readBirth(): number | undefined {
    const stat = statOf(this.tid);
    if (stat?.threads !== 1) return statOf(this.pid)?.birth;
    this.knownIds = { pid: this.tid, ppid: stat.parent };
    return stat.birth;
  }

  /** As it was when the call came. */
  get role(): Role {
    this.knownRole ??= roleOfMark(markOf(this.tid) ?? 0, this.markBase) ?? 'command';
    return this.knownRole;
  }

  /** Only the lowest role is carried over to the next call, so that a reused thread id can gain nothing. */
  beginCall(): this {
    if (this.knownRole !== 'command') this.knownRole = undefined;
    return this;
  }

  get program(): string {
    if (this.knownProgram === undefined) {
      const link = readLinkAt(procFolder, `${this.tid}/exe`);
      this.knownProgram = typeof link === 'string' ? link : '';
    }
    return this.knownProgram;
  }

  get argv(): string[] {
    this.knownArgv ??= argvOf(this.tid);
    return this.knownArgv;
  }

  /** Reads what a record needs while the caller still waits: once answered, it may be gone. */
  identify(): void {
    if (!this.knownIds) this.statusHead();
    this.knownArgv ??= argvOf(this.tid);
  }

  /** The ids that files are checked against. */
  credentials(): Credentials {
    const status = this.status();
    const numbers = (name: string): number[] => fieldOf(status, name).split(/\s+/).filter(Boolean).map(Number);
    const [uid, gid] = [numbers('Uid')[3], numbers('Gid')[3]];
    if (uid === undefined || gid === undefined) throw new Error('the caller has gone');
    return { uid, gid, groups: numbers('Groups') };
  }
}

export class Threads {
  private readonly known = new Map<number, Thread>();
  private readonly markBase: number;
  private since = 0;

  constructor(markBase: number) {
    this.markBase = markBase;
  }

  get(tid: number, now: number): Thread {
    if (Math.abs(now - this.since) > MEMORY_MS) {
      this.known.clear();
      this.since = now;
    }
    let thread = this.known.get(tid);
    if (!thread) {
      thread = new Thread(tid, this.markBase);
      this.known.set(tid, thread);
    }
    return thread.beginCall();
  }

  /** An exec changes the program, argv and role of a whole process. */
  forgetAll(): void {
    this.known.clear();
  }
}
