// Reaps the run's processes: the agent, and the orphans that fall to us.
import { adoptOrphans, type ChildEvent, childEvent } from '../linux/spawn.ts';
import { NR, syscall } from '../linux/system.ts';

/** Node gets this long to reap a child that it started itself. */
const NODES_TURN_MS = 50;

const listeners = new Map<number, (event: ChildEvent) => void>();
let leftForNode = 0;

function reap(): void {
  for (let next = childEvent(); next; next = childEvent()) {
    // Only Node's own children share our session.
    if (next.pid !== leftForNode && syscall(NR.getsid, next.pid) === syscall(NR.getsid, 0)) {
      const { pid } = next;
      setTimeout(() => {
        leftForNode = pid;
        reap();
      }, NODES_TURN_MS);
      return;
    }
    const event = childEvent(next.pid);
    if (event) listeners.get(event.pid)?.(event);
    if (event?.event === 'exited' || event?.event === 'killed') listeners.delete(event.pid);
  }
}

/** Call it in the same turn that starts the child. */
export function watchChild(pid: number, listener: (event: ChildEvent) => void): void {
  if (process.listenerCount('SIGCHLD') === 0) {
    adoptOrphans();
    process.on('SIGCHLD', reap);
    setImmediate(reap);
  }
  listeners.set(pid, listener);
}
