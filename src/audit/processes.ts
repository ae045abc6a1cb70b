// Rebuilds who started whom from a log's `command` records, in bounded memory.
import { shellLineOf } from '../trust/runtimes.ts';
import { commandLine, wrappedScript } from './command-line.ts';
import type { AuditRecord } from './record.ts';

/** Processes are remembered in two generations of this size. One that goes on starting others stays in the newer. */
const GENERATION = 4000;
const MAX_DEPTH = 24;
/** A process id that comes back later than this is another process, not the same one running its next program. */
const SAME_PROCESS_MS = 10_000;
const LONG_ARGV = 1000;

interface Process {
  /** Long ones are kept as their shortened text. */
  command: string[] | string;
  script: string | undefined;
  time: string;
  ppid: number | undefined;
  parent: Process | undefined;
  depth: number;
  /** Numbers the outermost shell line that it is part of. */
  line: number | undefined;
}

export interface ProcessTree {
  /** Takes every record, in order. */
  add(record: AuditRecord): void;
  /** The number of the shell line that the record's process is part of, such as one command of the model's. */
  lineOf(record: AuditRecord): number | undefined;
  /** The command lines from the agent down to the record's process. Call it before adding the record. */
  chainOf(record: AuditRecord): string[];
}

export function createProcessTree(): ProcessTree {
  let [newer, older] = [new Map<number, Process>(), new Map<number, Process>()];
  let root: Process | undefined;
  let lines = 0;
  /** What the user typed, without the options that a profile adds. */
  let typed: string[] | undefined;

  function remember(pid: number, process: Process): void {
    if (newer.size >= GENERATION) [newer, older] = [new Map(), newer];
    newer.set(pid, process);
  }

  function find(pid: number | undefined): Process | undefined {
    if (pid === undefined) return undefined;
    const process = newer.get(pid);
    if (process) return process;
    const old = older.get(pid);
    if (old) remember(pid, old);
    return old;
  }

  /** The program that the record's process ran when it made the call, or else the one that started it. */
  function callerOf(record: AuditRecord): Process | undefined {
    const own = find(record.pid);
    const parent = () => find(typeof record.detail?.ancestor === 'number' ? record.detail.ancestor : record.ppid);
    if (!own) return parent();
    const sameParent = record.ppid === undefined || own.ppid === record.ppid;
    if (record.kind !== 'command') {
      const sameProgram = typeof own.command === 'string' || own.command[0] === record.argv?.[0];
      return sameParent || sameProgram ? own : parent();
    }
    return sameParent && Date.parse(record.time) - Date.parse(own.time) < SAME_PROCESS_MS ? own : parent();
  }

  return {
    add(record) {
      const { kind, decision, pid, ppid, argv, time } = record;
      if (kind === 'run' && argv) [root, typed] = [undefined, argv];
      if (kind !== 'command' || decision !== 'allow' || pid === undefined || !argv) return;
      let parent = callerOf(record);
      const script = wrappedScript(argv);
      // A line on the way to the agent holds the whole run.
      const isAgent = !root || (record.detail?.role !== undefined && script === undefined);
      const line = isAgent
        ? undefined
        : (parent?.line ?? ((script ?? shellLineOf(argv)) === undefined ? undefined : ++lines));
      // A wrapper that only hands its script on adds nothing to the chain.
      const handsOn = parent?.script !== undefined && parent.script === (script ?? argv.at(-1));
      if (parent && (handsOn || parent.depth >= MAX_DEPTH)) parent = parent.parent;
      const isLong = argv.reduce((size, word) => size + word.length + 16, 0) > LONG_ARGV;
      const process = {
        command: (root ? undefined : typed) ?? (isLong ? commandLine(argv) : argv),
        script: script && script.length < LONG_ARGV ? Buffer.from(script).toString() : undefined,
        time,
        ppid,
        parent,
        line,
        depth: (parent?.depth ?? 0) + 1,
      };
      root ??= process;
      remember(pid, process);
    },
    lineOf: (record) => callerOf(record)?.line,
    chainOf(record) {
      const textOf = ({ command }: Process) => (typeof command === 'string' ? command : commandLine(command));
      const chain: string[] = [];
      let top: Process | undefined;
      for (let process = callerOf(record); process; process = process.parent) {
        chain.unshift(textOf(process));
        top = process;
      }
      const own = record.argv?.length ? commandLine(record.argv) : undefined;
      if (own && (record.kind === 'command' || top === undefined)) chain.push(own);
      // A subshell runs no program of its own, so the log has no record of it.
      if (root && top !== root && record.pid !== undefined) chain.unshift(textOf(root), '…');
      return chain;
    },
  };
}
