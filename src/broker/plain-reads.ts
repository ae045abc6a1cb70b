// The short way for an open for reading that the floor lets through, which is nearly every call of a search or a build.
// It only guesses. The floor is under each open that it passes, so a wrong guess ends in EACCES and shows nothing.
import { AT_FDCWD, close, hasLinkInIt, O, openAt, PATH_MAX, procFolder, readLinkAt } from '../linux/files.ts';
import { WRITING_OPEN_FLAGS } from '../linux/filter.ts';
import { readString } from '../linux/memory.ts';
import type { Notification } from '../linux/seccomp.ts';
import { NR } from '../linux/system.ts';
import type { Policy } from '../policy/types.ts';
import type { Floor } from './floor.ts';
import { absolute } from './resolve.ts';

const { open: OPEN, openat: OPENAT } = NR;
const { O_NOFOLLOW, O_PATH } = O;
const MAX_BASES = 64;
/** Room in a key for each descriptor that a process can have. */
const DESCRIPTORS = 2 ** 30;

export class PlainReads {
  private readonly floor: Floor;
  /** Links in /proc to threads' current folders and descriptors. Each shows where it leads at that moment. */
  private readonly bases = new Map<number, number>();

  constructor(floor: Floor) {
    this.floor = floor;
  }

  passes(call: Notification, policy: Policy, now: number): boolean {
    const at = call.number === OPENAT ? 1 : 0;
    const flags = call.int(at + 1);
    const { floor } = this;
    if ((at === 0 && call.number !== OPEN) || flags & WRITING_OPEN_FLAGS || !floor.backs(policy)) return false;
    const text = readString(call.tid, call.address(at), PATH_MAX);
    if (typeof text === 'number') return false;
    if (text[0] === '/') {
      if (floor.letThrough(text, now)) return true;
      if (!floor.covers(absolute('/', text), now) || hasLinkInIt(text)) return false;
      floor.noteLetThrough(text, absolute('/', text), now);
      return true;
    }
    const base = this.base(call.tid, at === 0 ? AT_FDCWD : call.int(0));
    if (base === undefined) return false;
    if (!floor.covers(text.includes('..') ? absolute(base, text) : base, now)) return false;
    return (flags & O_NOFOLLOW && !text.includes('/')) || !hasLinkInIt(`${base}/${text}`);
  }

  private base(tid: number, dirfd: number): string | undefined {
    const key = tid * DESCRIPTORS + (dirfd === AT_FDCWD ? -1 : dirfd);
    let link = this.bases.get(key);
    if (link === undefined) {
      link = openAt(procFolder, dirfd === AT_FDCWD ? `${tid}/cwd` : `${tid}/fd/${dirfd}`, O_PATH | O_NOFOLLOW);
      if (link < 0) return undefined;
      if (this.bases.size >= MAX_BASES) this.forgetBases();
      this.bases.set(key, link);
    }
    const path = readLinkAt(link, '');
    if (typeof path === 'number') this.forgetBases();
    return typeof path === 'string' && path[0] === '/' ? path : undefined;
  }

  private forgetBases(): void {
    for (const link of this.bases.values()) close(link);
    this.bases.clear();
  }
}
