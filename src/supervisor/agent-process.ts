// The wrapped program over its life: starting it, passing signals on, job control, and restarts.
import type { Readable } from '../linux/landlock.ts';
import { NR, SIGNAL, syscall } from '../linux/system.ts';
import { markFor } from '../runtime/marks.ts';
import type { Launch } from '../runtime/run.ts';
import type { Terminal } from '../runtime/ui.ts';
import type { BrokerThread } from './broker-thread.ts';
import { passedOn } from './inheritance.ts';
import { Launcher } from './launcher.ts';
import { endLeftovers } from './leftovers.ts';

/** Those that a terminal sends go to the whole job. */
const FORWARDED = { SIGINT: true, SIGQUIT: true, SIGHUP: true, SIGTERM: false, SIGUSR1: false, SIGUSR2: false };

export interface Surroundings {
  broker: BrokerThread;
  terminal: Terminal;
  markBase: number;
  interceptReads: boolean;
  readable: Readable[] | undefined;
}

export class AgentProcess {
  private launcher = new Launcher();
  private next: { launch: Launch; started: () => void; cleared: Promise<unknown> } | undefined;
  private surroundings: Surroundings | undefined;

  private forwardSignals({ device }: Terminal): void {
    for (const [name, group] of Object.entries(FORWARDED)) {
      process.on(name, () => this.launcher.signal(SIGNAL[name as keyof typeof FORWARDED], group));
    }
    if (device !== undefined) return;
    // With no terminal of its own, the agent is outside the job that the user's shell controls.
    process.on('SIGWINCH', () => this.launcher.signal(SIGNAL.SIGWINCH, true));
    process.on('SIGTSTP', () => {
      this.launcher.signal(SIGNAL.SIGSTOP, true);
      syscall(NR.kill, process.pid, SIGNAL.SIGSTOP);
      this.launcher.signal(SIGNAL.SIGCONT, true);
    });
  }

  private runOnce(
    launch: Launch,
    { broker, terminal, markBase, interceptReads, readable }: Surroundings,
  ): Promise<number> {
    const { launcher } = this;
    if (terminal.device !== undefined) {
      launcher.onStopped = () => void terminal.suspend().then(() => launcher.signal(SIGNAL.SIGCONT, true));
    }
    const redirects = passedOn(terminal.redirects);
    const plan = {
      ...launch,
      redirects,
      terminal: terminal.device,
      mark: markFor('launcher', markBase),
      interceptReads,
      readable,
    };
    return launcher.launch(plan, (listener) =>
      broker.call('listen', { listener, session: launcher.pid }).catch(() => {}),
    );
  }

  /** Resolves to the exit status of the last start. */
  async run(launch: Launch, surroundings: Surroundings): Promise<number> {
    this.surroundings = surroundings;
    this.forwardSignals(surroundings.terminal);
    let status = await this.runOnce(launch, surroundings);
    while (this.next) {
      await this.next.cleared;
      const { launch: again, started } = this.next;
      this.next = undefined;
      this.launcher = new Launcher();
      const running = this.runOnce(again, surroundings);
      started();
      status = await running;
    }
    return status;
  }

  restart(launch: Launch): Promise<void> {
    const { surroundings } = this;
    if (!surroundings || this.next) return Promise.reject(new Error('the agent is starting already'));
    // An interactive shell ignores SIGTERM.
    this.launcher.signal(SIGNAL.SIGHUP, true);
    return new Promise((started) => {
      this.next = { launch, started, cleared: endLeftovers(surroundings.markBase) };
    });
  }
}
