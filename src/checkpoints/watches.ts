// Counts the opens and closes of the files that the run is writing. The kernel queues them in order, and the broker
// makes each of the run's opens for writing itself, so what is left over is someone else's, whenever it is read.
import { type FileStatus, firstName, O } from '../linux/files.ts';
import { Block, ERRNO, NR, syscall } from '../linux/system.ts';
import { parentOf } from './tree.ts';

const [IN_MODIFY, IN_CLOSE_WRITE, IN_CLOSE_NOWRITE, IN_OPEN] = [0x2, 0x8, 0x10, 0x20];
const [IN_Q_OVERFLOW, IN_IGNORED, IN_ONLYDIR, IN_DONT_FOLLOW] = [0x4000, 0x8000, 0x1000000, 0x2000000];
/** Without writes: a program that writes two files in turn would overflow the queue. */
const OF_A_FILE = IN_OPEN | IN_CLOSE_WRITE | IN_CLOSE_NOWRITE;
const [EVENT_SIZE, MAX_EVENT_SIZE] = [16, 16 + 256];

/** The kernel merges an event with an equal one before it. The folder's own event for each close keeps two apart. */
interface Folder {
  id: number;
  path: string;
  files: number;
}

/** A file, whatever its names are or become. */
export class Watched {
  readonly id: number;
  readonly inode: string;
  readonly device: number;
  /** The unsettled paths that must name it. */
  readonly names = new Set<string>();
  /** The last of those, and the last process of the run that was known to hold it. */
  path = '';
  pid = 0;
  /** Where known, the permissions and the user's attributes that the run's own calls have left it with. */
  mode: number | undefined;
  tags: string | undefined;
  /** The run's opens for writing, less everyone's closes of such. */
  opens = 0;
  /** The broker's opens whose events are yet to be read. */
  ownOpens = 0;
  /** Other opens that have not ended as a reader's does. */
  strangers = 0;
  /** The closes for writing that came while someone else may have had it open. */
  doubts = 0;
  /** How many processes outside the run are known to hold it for writing. */
  outsiders = 0;
  /** Since the run last opened it, a search has dealt with its strangers. One of them may have been just closing. */
  isSearched = false;
  /** It was open for writing before the run had it, even if we may not see by whom. */
  wasHeld = false;
  isWritten = false;
  /** Events of its own may have been dropped. */
  isUnsure = false;
  folder: Folder | undefined;

  constructor(id: number, { inode, device, mode }: FileStatus) {
    this.id = id;
    this.inode = `${inode}`;
    this.device = device;
    this.mode = mode & 0o777;
  }

  hasMode(mode = 0): boolean {
    return this.mode === undefined || this.mode === (mode & 0o777);
  }
}

export class Watches {
  fd = -1;
  private readonly byInode = new Map<string | undefined, Watched>();
  private readonly byId = new Map<number, Watched>();
  private readonly folders = new Map<string, Folder>();
  private readonly events = new Block(16384);
  private readonly onLimit: () => void;

  /** `onLimit` hears that the system gives no more watches. */
  constructor(onLimit: () => void) {
    this.onLimit = onLimit;
  }

  get size(): number {
    return this.byId.size;
  }

  all(): Iterable<Watched> {
    return this.byId.values();
  }

  get(inode: string | undefined): Watched | undefined {
    return this.byInode.get(inode);
  }

  of(status: FileStatus | undefined): Watched | undefined {
    const file = status && this.byId.size > 0 ? this.byInode.get(`${status.inode}`) : undefined;
    return file?.device === status?.device ? file : undefined;
  }

  private watch(path: string, mask: number): number {
    if (this.fd < 0) this.fd = Math.max(-1, syscall(NR.inotify_init1, O.O_NONBLOCK | O.O_CLOEXEC));
    const id = this.fd < 0 ? -ERRNO.ENOSPC : syscall(NR.inotify_add_watch, this.fd, firstName.setName(path), mask);
    if (id === -ERRNO.ENOSPC) this.onLimit();
    return id;
  }

  add(absolute: string, status: FileStatus): Watched | undefined {
    const id = this.watch(absolute, OF_A_FILE | IN_DONT_FOLLOW);
    if (id < 0 || this.byId.has(id)) return this.byId.get(id);
    const file = new Watched(id, status);
    this.byInode.set(file.inode, file);
    this.byId.set(id, file);
    this.place(file, absolute);
    return file;
  }

  /** For a file that has got this name. */
  place(file: Watched, absolute: string): void {
    const path = parentOf(absolute) || '/';
    if (file.folder?.path === path) return;
    this.leaveFolder(file);
    file.folder = this.folders.get(path) ?? { id: this.watch(path, IN_CLOSE_WRITE | IN_ONLYDIR), path, files: 0 };
    if (file.folder.files++ === 0) this.folders.set(path, file.folder);
  }

  private leaveFolder(file: Watched): void {
    const { folder } = file;
    file.folder = undefined;
    if (!folder || --folder.files > 0) return;
    this.folders.delete(folder.path);
    // A folder that has moved has one watch under both its paths.
    for (const other of this.folders.values()) if (other.id === folder.id) return;
    syscall(NR.inotify_rm_watch, this.fd, folder.id);
  }

  /** `through` names the very file. */
  hearWrites(file: Watched, through: string, isOn: boolean): void {
    if (this.byId.has(file.id)) this.watch(through, OF_A_FILE | (isOn ? IN_MODIFY : 0));
  }

  stop(file: Watched): void {
    if (!this.byId.delete(file.id)) return;
    syscall(NR.inotify_rm_watch, this.fd, file.id);
    if (this.byInode.get(file.inode) === file) this.byInode.delete(file.inode);
    this.leaveFolder(file);
  }

  /** Adds the files that something has happened to. */
  read(news: Set<Watched>): void {
    const { events } = this;
    const room = events.bytes.length;
    for (let length = this.byId.size > 0 ? room : 0; length > room - MAX_EVENT_SIZE; ) {
      length = syscall(NR.read, this.fd, events.address, room);
      for (let at = 0; at < length; at += EVENT_SIZE + events.int(at + 12)) {
        const file = this.byId.get(events.int(at));
        const mask = events.int(at + 4);
        if (file) news.add(this.count(file, mask));
        else if (mask & IN_Q_OVERFLOW) for (const one of this.all()) news.add(Object.assign(one, { isUnsure: true }));
      }
    }
  }

  private count(file: Watched, mask: number): Watched {
    if (mask & IN_OPEN) {
      if (file.ownOpens > 0) file.ownOpens--;
      else file.strangers++;
    } else if (mask & IN_CLOSE_NOWRITE) {
      file.strangers = Math.max(0, file.strangers - 1);
    } else if (mask & IN_CLOSE_WRITE) {
      file.opens--;
      if (file.strangers + file.outsiders > 0 || file.isSearched) file.doubts++;
    } else if (mask & IN_MODIFY) file.isWritten = true;
    // The file is gone, and another may get its inode.
    else if (mask & IN_IGNORED) this.stop(file);
    return file;
  }
}
