// Who is calling. Each fact is read when first needed, and forgotten before a thread id could be reused.
import type { Credentials } from '../linux/credentials.ts';
import { procFolder, readLinkAt, readProcText } from '../linux/files.ts';
import { argvOf, fieldOf, markOf } from '../linux/processes.ts';
import { ROLES, type Role } from '../policy/types.ts';
import { roleOfMark } from '../runtime/marks.ts';
import type { Caller } from './plugin.ts';

const MEMORY_MS = 100;

export function isMoreTrusted(role: Role, than: Role): boolean {
  return ROLES.indexOf(role) < ROLES.indexOf(than);
}

export class Thread implements Caller {
  readonly tid: number;
  readonly markBase: number;
  private knownRole?: Role;
  private knownIds?: { pid: number; ppid: number };
  private knownProgram?: string;
  private knownArgv?: string[];

  constructor(tid: number, markBase: number) {
    this.tid = tid;
    this.markBase = markBase;
  }

  /** Always read anew: the umask, ids and signals in it change unseen. */
  status(): string {
    const status = readProcText(`${this.tid}/status`) ?? '';
    this.knownIds ??= { pid: Number(fieldOf(status, 'Tgid')) || this.tid, ppid: Number(fieldOf(status, 'PPid')) };
    return status;
  }

  private get ids(): { pid: number; ppid: number } {
    if (!this.knownIds) this.status();
    return this.knownIds as { pid: number; ppid: number };
  }

  get pid(): number {
    return this.ids.pid;
  }

  get ppid(): number {
    return this.ids.ppid;
  }

  get role(): Role {
    this.knownRole ??= roleOfMark(markOf(this.tid) ?? 0, this.markBase) ?? 'command';
    return this.knownRole;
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
    if (!this.knownIds) this.status();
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
    if (now - this.since > MEMORY_MS) {
      this.known.clear();
      this.since = now;
    }
    let thread = this.known.get(tid);
    if (!thread) {
      thread = new Thread(tid, this.markBase);
      this.known.set(tid, thread);
    }
    return thread;
  }

  /** An exec changes the program, argv and role of a whole process. */
  forgetAll(): void {
    this.known.clear();
  }
}
