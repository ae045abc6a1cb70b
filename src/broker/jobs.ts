// The job that a process is part of: all that one command line started. Half a job would keep its port, or restart
// the other half.
import { procFolder, readLinkAt } from '../linux/files.ts';
import { argvOf, markOf, processesOfRun, statOf } from '../linux/processes.ts';
import { NR, SIGNAL, syscall } from '../linux/system.ts';
import { roleOfMark } from '../runtime/marks.ts';
import { isSame } from '../trust/names.ts';
import { isShell, workOf } from '../trust/runtimes.ts';

/** A job that forks faster than it is stopped is ended as far as it was seen. */
const MAX_ROUNDS = 20;

interface RunProcesses {
  markBase: number;
  /** The wrapped program. */
  root: number;
}

const parentOf = (pid: number): number => statOf(pid)?.parent ?? 0;

/** Whether it starts jobs and is no part of one: the agent, the wrapped program, or a shell that takes lines. */
function startsJobs(pid: number, { markBase, root }: RunProcesses): boolean {
  const role = roleOfMark(markOf(pid) ?? 0, markBase);
  if (pid === root || role === undefined || role === 'agent' || role === 'launcher') return true;
  const argv = argvOf(pid);
  const { line, scriptAt } = workOf(argv);
  const takesLines = isShell(argv[0]) && line === undefined && scriptAt === undefined;
  const isSubshell = isSame(argv, argvOf(parentOf(pid))) || parentOf(pid) === process.pid;
  return takesLines && !isSubshell;
}

function pipesOf(pid: number): string[] {
  const links = [0, 1].map((fd) => readLinkAt(procFolder, `${pid}/fd/${fd}`));
  return links.map((link) => (typeof link === 'string' && link.startsWith('pipe:') ? link : ''));
}

function topOf(pid: number, run: RunProcesses): number {
  return startsJobs(pid, run) || startsJobs(parentOf(pid), run) ? pid : topOf(parentOf(pid), run);
}

/** Adds the children of its members, their own process groups, and the rest of their pipelines. */
function complete(job: Set<number>, run: RunProcesses): void {
  const all = processesOfRun(run.markBase).flatMap((pid) => {
    const stat = statOf(pid);
    return stat ? { pid, ...stat, pipes: pipesOf(pid), isStarter: startsJobs(pid, run) } : [];
  });
  const shared = new Set(all.flatMap(({ isStarter, group }) => (isStarter ? group : [])));
  for (const pid of job) {
    const member = all.find((one) => one.pid === pid);
    if (!member) continue;
    const [input, output] = member.pipes;
    for (const { pid: other, parent, group, pipes, isStarter } of all) {
      const isPiped = parent === member.parent && ((input && pipes[1] === input) || (output && pipes[0] === output));
      const isAlongside = !isStarter && (isPiped || (group === member.group && !shared.has(group)));
      if (parent === pid || isAlongside) job.add(other);
    }
  }
}

/** With SIGKILL, as a handler would run with the file still open. All stop first, so that none starts another. */
export function endJobs(pids: number[], run: RunProcesses): void {
  const inRun = pids.filter((pid) => roleOfMark(markOf(pid) ?? 0, run.markBase));
  const job = new Set(inRun.map((pid) => topOf(pid, run)));
  for (let round = 0, size = 0; job.size > size && round < MAX_ROUNDS; round++) {
    size = job.size;
    for (const pid of job) syscall(NR.kill, pid, SIGNAL.SIGSTOP);
    complete(job, run);
  }
  for (const pid of job) syscall(NR.kill, pid, SIGNAL.SIGKILL);
}
