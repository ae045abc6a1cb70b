// We look at a file a moment after the run closes it, and someone else may write in that moment. The kernel's count of
// closes tells: there is one for each open for writing, and the broker made all of the run's.
import { AT_FDCWD, firstName, O, statusAt } from '../linux/files.ts';
import { Block, NR, syscall } from '../linux/system.ts';
import { withEntry } from './tree.ts';

const [IN_CLOSE_WRITE, IN_OPEN, IN_DONT_FOLLOW] = [0x8, 0x20, 0x2000000];
const EVENT_SIZE = 16;
/** A burst of new files soon fills its share, and then costs nothing more. */
const MAX_WATCHES = { new: 8, old: 1024 };

function inodeAt(absolute: string): bigint | undefined {
  try {
    // The long way gets past a folder that the run has locked.
    return statusAt(AT_FDCWD, absolute)?.inode ?? withEntry('/', absolute, (_, { ino }) => ino);
  } catch {
    return undefined;
  }
}

export class CloseCounter {
  private readonly watches = new Map<string, { id: number; absolute: string; inode: bigint | undefined }>();
  /** By watch, how many of the run's opens are not closed yet. */
  private readonly open = new Map<number, number>();
  private readonly events = new Block(4096);
  private fd: number | undefined;

  /** For a file of which the run had no descriptor before the one that the broker has just opened. */
  watch(path: string, absolute: string, age: keyof typeof MAX_WATCHES): void {
    if (this.watches.has(path) || this.watches.size >= MAX_WATCHES[age]) return;
    this.fd ??= syscall(NR.inotify_init1, O.O_NONBLOCK | O.O_CLOEXEC);
    // The opens in between keep the kernel from merging two closes into one event.
    const mask = IN_CLOSE_WRITE | IN_OPEN | IN_DONT_FOLLOW;
    const id = this.fd < 0 ? -1 : syscall(NR.inotify_add_watch, this.fd, firstName.setName(absolute), mask);
    if (id >= 0) this.watches.set(path, { id, absolute, inode: inodeAt(absolute) });
  }

  opened(path: string): void {
    const id = this.watches.get(path)?.id;
    if (id !== undefined) this.open.set(id, (this.open.get(id) ?? 0) + 1);
  }

  /** The run's opens less everyone's closes; undefined for a file that is not watched. */
  balance(path: string): number | undefined {
    const { events, fd } = this;
    const id = this.watches.get(path)?.id;
    if (id === undefined || fd === undefined) return undefined;
    for (let length = events.bytes.length; length === events.bytes.length; ) {
      length = syscall(NR.read, fd, events.address, length);
      for (let at = 0; at < length; at += EVENT_SIZE) {
        const open = this.open.get(events.int(at));
        if (open !== undefined && events.int(at + 4) & IN_CLOSE_WRITE) this.open.set(events.int(at), open - 1);
      }
    }
    return this.open.get(id);
  }

  /** Stops counting, and says whether someone else closed the file or put another in its place. */
  finish(path: string): boolean {
    const watch = this.watches.get(path);
    if (!watch) return false;
    const hadOthers = (this.balance(path) ?? 0) < 0 || inodeAt(watch.absolute) !== watch.inode;
    syscall(NR.inotify_rm_watch, this.fd, watch.id);
    this.watches.delete(path);
    this.open.delete(watch.id);
    return hadOthers;
  }
}
