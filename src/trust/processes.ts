// The one table of what is known about the run's processes. An id is reused, so a record also holds the birth.
import { statOf } from '../linux/processes.ts';
import type { Holder } from './grants/holders.ts';
import type { HookPart } from './hooks.ts';
import type { Link } from './launch-chain.ts';

/** A process since its last exec. A fork is unseen, so a subshell has no record. */
export interface ProcessRecord {
  readonly pid: number;
  readonly birth: number | undefined;
  /** Its place on the way to the agent. */
  link?: Link;
  holder?: Holder;
  hook?: HookPart;
  /** It held a grant under an earlier program, as a version manager's shim does. */
  wasGranted?: boolean;
  /** Why its program lacks its grant or its credentials, as a sentence. */
  withheld?: string;
  /** Names the command line that it was started for, as the shell of an agent's tool is. It outlasts an exec. */
  commandLine?: symbol;
}

const FIRST_SWEEP = 1024;

export class Processes {
  private readonly records = new Map<number, ProcessRecord>();
  private sweepAt = FIRST_SWEEP;

  get(pid: number): ProcessRecord | undefined {
    const record = this.records.get(pid);
    if (!record || (record.birth !== undefined && record.birth === statOf(pid)?.birth)) return record;
    this.records.delete(pid);
    return undefined;
  }

  /** Whether a process with this id has a record, or had one. Good enough only for the log. */
  hasHad(pid: number): boolean {
    return this.records.has(pid);
  }

  /** At an exec: all that the old program had is gone. */
  begin(pid: number, birth: number | undefined): ProcessRecord {
    if (this.records.size >= this.sweepAt) {
      for (const known of this.records.keys()) this.get(known);
      this.sweepAt = Math.max(FIRST_SWEEP, 2 * this.records.size);
    }
    const known = this.records.get(pid);
    const { holder, wasGranted, commandLine }: Partial<ProcessRecord> = known && known.birth === birth ? known : {};
    const record = { pid, birth, wasGranted: holder !== undefined || wasGranted, commandLine };
    this.records.set(pid, record);
    return record;
  }

  /** The first record that passes the test, from a process up through its ancestors. */
  nearest(
    pid: number,
    test: (record: ProcessRecord) => unknown,
    maxGenerations: number = Number.POSITIVE_INFINITY,
  ): { record: ProcessRecord; generation: number } | undefined {
    for (let generation = 0, one = pid; one > 1 && one !== process.pid && generation <= maxGenerations; generation++) {
      const record = this.get(one);
      if (record && test(record)) return { record, generation };
      one = statOf(one)?.parent ?? 0;
    }
    return undefined;
  }
}
