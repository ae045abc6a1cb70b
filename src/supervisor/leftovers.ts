// Ending the processes of a run.
import { setTimeout as delay } from 'node:timers/promises';
import { isRunning, processesOfRun, statOf, visitNewProcesses } from '../linux/processes.ts';
import { NR, SIGNAL, sleep, syscall, uptime } from '../linux/system.ts';
import { plainLine } from '../text/plain.ts';

/** The end of a pipeline may be about to finish by itself. */
const FINISH_MS = 100;
const TERMINATE_MS = 1500;
const KILL_MS = 5000;

export function killAll(markBase: number): void {
  const seen = new Set<number>();
  const deadline = uptime() + KILL_MS;
  const killed: number[] = [];
  const kill = (pid: number): void => {
    syscall(NR.kill, pid, SIGNAL.SIGKILL);
    killed.push(pid);
  };
  while (!visitNewProcesses(markBase, seen, kill) && uptime() < deadline);
  while (killed.some(isRunning) && uptime() < deadline) sleep(1);
}

/** Asks, then forces. Returns the names of those that were left. */
export async function endLeftovers(markBase: number): Promise<string[]> {
  const waitFor = async (milliseconds: number): Promise<number[]> => {
    for (const deadline = uptime() + milliseconds; ; await delay(5)) {
      const running = processesOfRun(markBase).filter(isRunning);
      if (running.length === 0 || uptime() > deadline) return running;
    }
  };
  const left = await waitFor(FINISH_MS);
  const names = left.map((pid) => `${plainLine(statOf(pid)?.name ?? 'a process')} (${pid})`);
  if (left.length > 0) {
    for (const pid of left) {
      // One that a flip paused must not run again, not even to clean up.
      syscall(NR.kill, pid, statOf(pid)?.state === 't' ? SIGNAL.SIGKILL : SIGNAL.SIGTERM);
      syscall(NR.kill, pid, SIGNAL.SIGCONT);
    }
    await waitFor(TERMINATE_MS);
  }
  killAll(markBase);
  return names;
}
