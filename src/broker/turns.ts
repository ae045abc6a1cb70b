// One busy caller is quickest on the broker's CPU. Several at once would pile up there, and leave the others idle.
import { wakeOnSameCpu } from '../linux/seccomp.ts';

const RECENT_CALLERS = 8;
const PARALLEL_MS = 20;

export class Turns {
  private readonly recent = new Int32Array(RECENT_CALLERS);
  private last = 0;
  private switches = 0;
  private returnsInARow = 0;
  private parallelUntil = 0;
  private isParallel = false;

  constructor(private readonly listener: number) {
    wakeOnSameCpu(listener, true);
  }

  note(tid: number, now: number): void {
    if (tid !== this.last) {
      // A shell comes back after each command, but each command is new.
      this.returnsInARow = this.recent.includes(tid) ? this.returnsInARow + 1 : 0;
      if (this.returnsInARow > 1) this.parallelUntil = now + PARALLEL_MS;
      this.recent[this.switches++ % RECENT_CALLERS] = tid;
      this.last = tid;
    }
    if (this.isParallel === now < this.parallelUntil) return;
    this.isParallel = !this.isParallel;
    wakeOnSameCpu(this.listener, !this.isParallel);
  }
}
