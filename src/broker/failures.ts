// Most programs carry on after a quiet refusal. When a command fails just after one, it is announced after all.
import failures from '../../rules/failures.json';
import hosts from '../../rules/hosts.json';
import { readProcText } from '../linux/files.ts';
import { isRunning } from '../linux/processes.ts';
import { wordMatcher } from '../policy/globs.ts';
import { lazy } from '../policy/lazy.ts';
import { pathMatcher } from '../policy/path-map.ts';
import { nameOf } from '../policy/paths.ts';
import type { Request, Verdict } from '../policy/types.ts';
import type { Caller } from './plugin.ts';

const MAX_AGE_MS = 5000;
const MAX_PROCESSES = 256;

const isProbe = lazy(() => pathMatcher(failures.probes.paths));
const statuses = new Map<string, number[]>(Object.entries(failures.statuses.programs));
const restarts = new Map<string, string[]>(Object.entries(failures.restarts.statuses));

interface Quiet {
  request: Request;
  verdict: Verdict;
  ppid: number;
  at: number;
}

/** What a program does without counts only when the command names it. */
function mayMatter(caller: Caller, request: Request, verdict: Verdict): boolean {
  const isNamed = (name = '') => name !== '' && caller.argv.some((word, at) => at > 0 && word.includes(name));
  if (request.kind === 'network') return isNamed(request.target?.host);
  if (request.kind !== 'write' && request.kind !== 'socket') return false;
  return !isProbe()(request.path) || (verdict.source !== 'guard' && isNamed(nameOf(request.path)));
}

function isFailure({ pid, program, argv }: Caller, status: number): boolean {
  // npm puts its words into one, as its title.
  const leading = argv.join(' ').split(' ', 3);
  if (status === 1 && failures.findings.subcommands.some((word) => leading.includes(word))) return false;
  const isSet = (variable: string) => readProcText(`${pid}/environ`)?.split('\0').includes(variable);
  return statuses.get(nameOf(program))?.includes(status) !== false && !restarts.get(`${status}`)?.some(isSet);
}

export class QuietRefusals {
  /** Each process's last. */
  private readonly byProcess = new Map<number, Quiet>();

  note(caller: Caller, request: Request, verdict: Verdict): void {
    if (caller.role !== 'command' || !mayMatter(caller, request, verdict)) return;
    if (this.byProcess.size >= MAX_PROCESSES) this.byProcess.clear();
    this.byProcess.set(caller.pid, { request, verdict, ppid: caller.ppid, at: Date.now() });
  }

  /** What may have made a process end with this status: its own refusal, or that of a worker that it still has. */
  takeCause(caller: Caller, status: number): Quiet | undefined {
    for (const [pid, quiet] of this.byProcess) {
      const isOld = Date.now() - quiet.at > MAX_AGE_MS;
      const isIts = !isOld && (pid === caller.pid || (quiet.ppid === caller.pid && isRunning(pid)));
      if (isOld || isIts) this.byProcess.delete(pid);
      if (isIts) return isFailure(caller, status) ? quiet : undefined;
    }
    return undefined;
  }
}

/** Whether a process with no network loses nothing when its look-up of this name fails. */
export function isLookupInPassing({ program, argv: [title = ''] }: Caller, name: string): boolean {
  const isCaller = (glob: string) => [program, title].some((one) => wordMatcher(glob)(nameOf(one)));
  const own = Object.entries(failures.lookups.programs).flatMap(([glob, names]) => (isCaller(glob) ? names : []));
  return [...own, ...hosts.telemetry, 'localhost', '*.localhost'].some((glob) => wordMatcher(glob)(name));
}

/** How a program can run without a sandbox of its own, and whether it finds that way by itself. */
export function wayRoundSandbox({ program }: Caller): { way: string; isProbe?: boolean } | undefined {
  return failures.sandboxes.find(({ programs }) => programs.some((glob) => wordMatcher(glob)(nameOf(program))));
}
