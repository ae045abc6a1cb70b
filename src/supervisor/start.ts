import { reportFailure } from '../runtime/failure.ts';
import type { RunOptions } from '../runtime/run.ts';
import { startBrokerWorker } from './broker-worker.ts';
import { checkPlatform } from './faults.ts';

/** Runs the agent under the guard, then ends this process with the run's exit status. */
export async function startRun(options: RunOptions): Promise<never> {
  checkPlatform();
  // The thread and the launcher come up while the rest loads.
  const worker = startBrokerWorker();
  const agent = new (await import('./agent-process.ts')).AgentProcess();
  const { supervise } = await import('./supervise.ts');
  const status = await supervise(options, agent, worker).catch(reportFailure);
  // Node's own exit would wait for the broker's thread, which never returns.
  const { NR, syscall } = await import('../linux/system.ts');
  for (;;) syscall(NR.exit_group, status);
}
