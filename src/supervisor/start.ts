import { Failure, reportFailure } from '../runtime/failure.ts';
import type { RunOptions } from '../runtime/run.ts';
import { platformFault } from './faults.ts';

/** Runs the agent under the guard, then ends this process with the run's exit status. */
export async function startRun(options: RunOptions): Promise<never> {
  const fault = platformFault();
  if (fault) throw new Failure(fault);
  // These two start threads and processes, which come up while the rest loads.
  const agent = new (await import('./agent-process.ts')).AgentProcess();
  const broker = new (await import('./broker-thread.ts')).BrokerThread();
  const { supervise } = await import('./supervise.ts');
  const status = await supervise(options, agent, broker).catch(reportFailure);
  // Node's own exit would wait for the broker's thread, which never returns.
  const { NR, syscall } = await import('../linux/system.ts');
  for (;;) syscall(NR.exit_group, status);
}
