// The short way for an open for reading that the floor lets through, which is nearly every call of a search or a build.
// It only guesses. The floor is under each open that it passes, so a wrong guess ends in EACCES and shows nothing.
// tar, cp and git send thousands of relative paths from one folder, so those stay bytes.
import { AT_FDCWD, close, emptyName, hasLinkInIt, O, openAt, PATH_MAX, procFolder } from '../linux/files.ts';
import { WRITING_OPEN_FLAGS } from '../linux/filter.ts';
import { readMemory } from '../linux/memory.ts';
import { decodeName } from '../linux/names.ts';
import type { Notification } from '../linux/seccomp.ts';
import { Block, NR, syscall } from '../linux/system.ts';
import type { Policy } from '../policy/types.ts';
import type { Thread } from './caller.ts';
import type { Floor } from './floor.ts';
import { absolute } from './resolve.ts';
import { isCoveredSearch } from './searches.ts';

const { open: OPEN, openat: OPENAT, readlinkat: READLINKAT } = NR;
const { O_NOFOLLOW, O_PATH } = O;
const [SLASH, DOT] = [47, 46];
/** A longer path, or one that ends a mapping, takes the long way. */
const MAX_TEXT = 320;
const MAX_LINKS = 64;
/** Room in a key for each descriptor that a process can have. */
const DESCRIPTORS = 2 ** 30;

export function opensForReading(call: Notification): boolean {
  const { number } = call;
  return (number === OPENAT || number === OPEN) && (call.int(number === OPEN ? 1 : 2) & WRITING_OPEN_FLAGS) === 0;
}

export class PlainReads {
  /** Links in /proc to threads' current folders and descriptors. Each shows where it leads at that moment. */
  private readonly links = new Map<number, number>();
  private readonly shown = new Block(PATH_MAX);
  /** The caller's text starts at PATH_MAX. Before it stand the last folder that one was relative to, and a slash. */
  private readonly path = new Block(PATH_MAX + MAX_TEXT + 8);
  private folder = '';
  private folderLength = 0;

  constructor(private readonly floor: Floor) {
    this.path.bytes[PATH_MAX - 1] = SLASH;
  }

  passes(call: Notification, caller: Thread, policy: Policy, now: number): boolean {
    const { floor, path } = this;
    if (!opensForReading(call) || !floor.backs(policy)) return false;
    if (isCoveredSearch(caller, floor, now)) return true;
    const at = call.number === OPENAT ? 1 : 0;
    const flags = call.int(at + 1);
    if (readMemory(call.tid, call.address(at), path, MAX_TEXT, PATH_MAX) < 0) return false;
    const { bytes } = path;
    if (bytes[PATH_MAX] === SLASH) return this.passesInFull(now);
    if (!this.learnFolder(call.tid, at === 0 ? AT_FDCWD : call.int(0))) return false;

    let [end, hasFolders, mayGoUp] = [PATH_MAX, false, false];
    for (; bytes[end] !== 0; end++) {
      if (bytes[end] === SLASH) hasFolders = true;
      else if (bytes[end] === DOT && bytes[end + 1] === DOT) mayGoUp = true;
    }
    if (end === PATH_MAX + MAX_TEXT) return false;
    const { folder } = this;
    const isCovered =
      (!mayGoUp && floor.covers(folder, now)) || floor.covers(absolute(folder, decodeName(bytes, PATH_MAX, end)), now);
    if (!isCovered) return false;
    return (flags & O_NOFOLLOW && !hasFolders) || !hasLinkInIt(path.address + PATH_MAX - 1 - this.folderLength);
  }

  private passesInFull(now: number): boolean {
    const { floor, path } = this;
    const end = path.bytes.indexOf(0, PATH_MAX);
    if (end === PATH_MAX + MAX_TEXT) return false;
    const text = decodeName(path.bytes, PATH_MAX, end);
    if (floor.letThrough(text, now)) return true;
    return !hasLinkInIt(path.address + PATH_MAX) && floor.noteLetThrough(text, absolute('/', text), now);
  }

  private learnFolder(tid: number, dirfd: number): boolean {
    const { shown, path } = this;
    const length = syscall(READLINKAT, this.linkTo(tid, dirfd), emptyName.address, shown.address, PATH_MAX);
    if (length < 0) this.forgetLinks();
    if (length <= 0 || length >= PATH_MAX || shown.bytes[0] !== SLASH) return false;
    const start = PATH_MAX - 1 - length;
    let same = length === this.folderLength ? length : -1;
    while (same > 0 && shown.bytes[same - 1] === path.bytes[start + same - 1]) same--;
    if (same === 0) return true;
    shown.bytes.copy(path.bytes, start, 0, length);
    this.folder = shown.name(length);
    this.folderLength = length;
    return true;
  }

  private linkTo(tid: number, dirfd: number): number {
    const key = tid * DESCRIPTORS + (dirfd === AT_FDCWD ? -1 : dirfd);
    let link = this.links.get(key);
    if (link === undefined) {
      if (this.links.size >= MAX_LINKS) this.forgetLinks();
      link = openAt(procFolder, dirfd === AT_FDCWD ? `${tid}/cwd` : `${tid}/fd/${dirfd}`, O_PATH | O_NOFOLLOW);
      if (link >= 0) this.links.set(key, link);
    }
    return link;
  }

  private forgetLinks(): void {
    for (const link of this.links.values()) close(link);
    this.links.clear();
  }
}
