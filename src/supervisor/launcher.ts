// The supervisor's side of a launch. The launcher is started early, and waits for its plan.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { watchReadable } from '../linux/ffi.ts';
import { close } from '../linux/files.ts';
import { readMemory } from '../linux/memory.ts';
import { RLIMIT_NOFILE } from '../linux/processes.ts';
import { receiveMessage, SOCK, socketPair } from '../linux/sockets.ts';
import { spawnDetached } from '../linux/spawn.ts';
import { Block, ERRNO, NR, SIGNAL, syscall } from '../linux/system.ts';
import { Failure } from '../runtime/failure.ts';
import { packageFolder } from '../runtime/folders.ts';
import { watchChild } from './children.ts';
import { NO_INSPECTION } from './faults.ts';
import type { LaunchFailure, LaunchPlan } from './launch-plan.ts';

const SHUT_WR = 1;

/** Our own soft limit was raised by Node, so take the parent's. */
function shellsOpenFiles(): number | undefined {
  const limits = new Block(16);
  return syscall(NR.prlimit64, process.ppid, RLIMIT_NOFILE, 0, limits.address) === 0 ? limits.long(0) : undefined;
}

export class Launcher {
  readonly pid: number;
  onStopped?: () => void;
  private readonly channel: number;
  private readonly ended: Promise<number>;
  private hasEnded = false;

  constructor() {
    const [ours, theirs] = socketPair(SOCK.STREAM);
    this.channel = ours;
    this.pid = spawnDetached([process.execPath, join(packageFolder, 'dist/launcher.cjs')], theirs);
    close(theirs);
    this.ended = new Promise((resolve) =>
      watchChild(this.pid, ({ event, value }) => {
        if (event === 'stopped') this.onStopped?.();
        if (event !== 'exited' && event !== 'killed') return;
        this.hasEnded = true;
        resolve(event === 'killed' ? 128 + value : value);
      }),
    );
  }

  /** To the wrapped program, or with `group` to all that a terminal's key would reach. */
  signal(signal: number, group = false): void {
    if (!this.hasEnded) syscall(NR.kill, group ? -this.pid : this.pid, signal);
  }

  /** Resolves to the agent's exit status. */
  async launch(plan: Omit<LaunchPlan, 'openFiles'>, onListener: (listener: number) => void): Promise<number> {
    let guarded = false;
    let failure = '';
    const closed = new Promise<void>((resolve) => {
      const poll = watchReadable(this.channel, () => {
        const { fd, text } = receiveMessage(this.channel);
        if (text !== undefined) failure += text;
        else if (fd === undefined) {
          poll.close();
          resolve();
        } else if (readMemory(this.pid, 0, new Block(8), 1) === -ERRNO.EPERM) {
          failure = JSON.stringify({ message: NO_INSPECTION, exitStatus: 125 });
          this.signal(SIGNAL.SIGKILL);
        } else {
          guarded = true;
          onListener(fd);
        }
      });
    });
    try {
      writeFileSync(this.channel, JSON.stringify({ ...plan, openFiles: shellsOpenFiles() }));
    } catch {
      // The launcher has died, which is reported below.
    }
    syscall(NR.shutdown, this.channel, SHUT_WR);
    const [status] = await Promise.all([this.ended, closed]);
    if (failure) {
      const { message, exitStatus }: LaunchFailure = JSON.parse(failure);
      throw new Failure(message, exitStatus);
    }
    if (guarded || status > 128) return status;
    throw new Failure(`the launcher ended with status ${status} before the guard was set up. Reinstall planguard.`);
  }
}
