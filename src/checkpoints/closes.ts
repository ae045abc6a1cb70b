// We look at a file a moment after the run closes it, and someone else may write in that moment. The kernel's count of
// closes tells: there is one for each open for writing, and the broker made all of the run's.
import { AT_FDCWD, type FileStatus, firstName, O, statusAt } from '../linux/files.ts';
import { Block, NR, syscall } from '../linux/system.ts';
import { withEntry } from './tree.ts';

const [IN_CLOSE_WRITE, IN_OPEN, IN_IGNORED, IN_DONT_FOLLOW] = [0x8, 0x20, 0x8000, 0x2000000];
const EVENT_SIZE = 16;
/** A burst of new files soon fills its share, and then costs nothing more. */
const MAX_WATCHES = { new: 8, old: 1024 };

/** A count belongs to a file, whatever its names are or become. */
interface Count {
  id: number;
  inode: string;
  device: number;
  /** The run's opens less everyone's closes. */
  open: number;
}

function statusOf(absolute: string): FileStatus | undefined {
  try {
    // The long way gets past a folder that the run has locked.
    return statusAt(AT_FDCWD, absolute) ?? withEntry('/', absolute, (_, __, fd) => statusAt(fd));
  } catch {
    return undefined;
  }
}

export function inodeAt(absolute: string): string | undefined {
  return statusOf(absolute)?.inode.toString();
}

export class CloseCounter {
  /** The file that each path must go on naming, until the run itself changes that. */
  private readonly names = new Map<string, { absolute: string; inode: string }>();
  private readonly counts = new Map<string | undefined, Count>();
  private readonly byWatch = new Map<number, Count>();
  private readonly events = new Block(4096);
  private fd: number | undefined;

  get isCounting(): boolean {
    return this.counts.size > 0;
  }

  /** Unless the file is counted already, starts with `open` descriptors of the run's. */
  watch(path: string, absolute: string, age: keyof typeof MAX_WATCHES, open: number): void {
    if (this.names.has(path) || this.names.size >= MAX_WATCHES[age] || this.counts.size >= MAX_WATCHES.old) return;
    const status = statusOf(absolute);
    if (!status) return;
    const inode = `${status.inode}`;
    if (this.balance(inode) === undefined) {
      this.fd ??= syscall(NR.inotify_init1, O.O_NONBLOCK | O.O_CLOEXEC);
      // The opens in between keep the kernel from merging two closes into one event.
      const mask = IN_CLOSE_WRITE | IN_OPEN | IN_DONT_FOLLOW;
      const id = this.fd < 0 ? -1 : syscall(NR.inotify_add_watch, this.fd, firstName.setName(absolute), mask);
      if (id < 0) return;
      const count = { id, inode, device: status.device, open };
      this.counts.set(inode, count);
      this.byWatch.set(id, count);
    }
    this.names.set(path, { absolute, inode });
  }

  /** For an open by the run, under any name. */
  opened(status: FileStatus): void {
    const count = this.counts.size > 0 ? this.counts.get(`${status.inode}`) : undefined;
    if (count && count.device === status.device) count.open++;
  }

  /** Undefined for a file that is not counted. */
  balance(inode: string | undefined): number | undefined {
    const { events, fd } = this;
    if (!this.counts.has(inode) || fd === undefined) return undefined;
    for (let length = events.bytes.length; length === events.bytes.length; ) {
      length = syscall(NR.read, fd, events.address, length);
      for (let at = 0; at < length; at += EVENT_SIZE) {
        const count = this.byWatch.get(events.int(at));
        if (count && events.int(at + 4) & IN_CLOSE_WRITE) count.open--;
        // The file is gone, and another may get its inode.
        if (count && events.int(at + 4) & IN_IGNORED) this.stop(count.inode);
      }
    }
    return this.counts.get(inode)?.open;
  }

  /** Once another's close has been noted. */
  correct(inode: string | undefined, open: number): void {
    const count = this.counts.get(inode);
    if (count) count.open = open;
  }

  /** Lets a path name another file. Returns the one that it was to name, and whether someone has put another there. */
  release(path: string): { inode: string; isReplaced: boolean } | undefined {
    const name = this.names.get(path);
    if (!name) return undefined;
    this.names.delete(path);
    return { inode: name.inode, isReplaced: inodeAt(name.absolute) !== name.inode };
  }

  stop(inode: string | undefined): void {
    const count = this.counts.get(inode);
    if (!count) return;
    syscall(NR.inotify_rm_watch, this.fd, count.id);
    this.counts.delete(inode);
    this.byWatch.delete(count.id);
  }

  /** For a file that planguard itself has written. */
  forget(path: string, absolute: string): void {
    this.release(path);
    const inode = this.counts.size > 0 ? inodeAt(absolute) : undefined;
    if (!this.counts.has(inode)) return;
    this.stop(inode);
    for (const [other, name] of this.names) if (name.inode === inode) this.names.delete(other);
  }

  stopAll(): void {
    for (const inode of this.counts.keys()) this.stop(inode);
  }
}
