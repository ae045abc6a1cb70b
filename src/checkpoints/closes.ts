// We look at a file a moment after the run closes it, and someone else may write in that moment. The kernel's count of
// closes tells: there is one for each open for writing, and the broker made all of the run's.
import { firstName, O } from '../linux/files.ts';
import { Block, NR, syscall } from '../linux/system.ts';

const [IN_CLOSE_WRITE, IN_OPEN, IN_DONT_FOLLOW] = [0x8, 0x20, 0x2000000];
const EVENT_SIZE = 16;
/** Enough for an agent's edits. A burst of new files soon fills it, and then costs nothing more. */
const MOST_WATCHES = 32;

export class CloseCounter {
  private readonly watches = new Map<string, number>();
  /** By watch, how many of the run's opens are not closed yet. */
  private readonly open = new Map<number, number>();
  private readonly events = new Block(4096);
  private fd: number | undefined;

  /** `isFirst` says that the run had no other descriptor of the file. The broker's own is still open. */
  opened(path: string, absolute: string, isFirst: boolean): void {
    if (isFirst && !this.watches.has(path) && this.watches.size < MOST_WATCHES) {
      this.fd ??= syscall(NR.inotify_init1, O.O_NONBLOCK | O.O_CLOEXEC);
      // The opens in between keep the kernel from merging two closes into one event.
      const mask = IN_CLOSE_WRITE | IN_OPEN | IN_DONT_FOLLOW;
      const added = this.fd < 0 ? -1 : syscall(NR.inotify_add_watch, this.fd, firstName.setName(absolute), mask);
      if (added >= 0) this.watches.set(path, added);
    }
    const watch = this.watches.get(path);
    if (watch !== undefined) this.open.set(watch, (this.open.get(watch) ?? 0) + 1);
  }

  private readEvents(fd: number): void {
    const { events } = this;
    for (let length = events.bytes.length; length === events.bytes.length; ) {
      length = syscall(NR.read, fd, events.address, length);
      for (let at = 0; at < length; at += EVENT_SIZE) {
        const open = this.open.get(events.int(at));
        if (open !== undefined && events.int(at + 4) & IN_CLOSE_WRITE) this.open.set(events.int(at), open - 1);
      }
    }
  }

  /** Stops counting, and says whether there were more closes than the run's. */
  finish(path: string): boolean {
    const watch = this.watches.get(path);
    if (watch === undefined || this.fd === undefined) return false;
    this.readEvents(this.fd);
    const hadOthers = (this.open.get(watch) ?? 0) < 0;
    syscall(NR.inotify_rm_watch, this.fd, watch);
    this.watches.delete(path);
    this.open.delete(watch);
    return hadOthers;
  }

  watched(): string[] {
    return [...this.watches.keys()];
  }
}
