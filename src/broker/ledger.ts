// What the run has made and opened, as far as later verdicts and the barrier depend on it.
import { posix } from 'node:path';
import {
  AT_FDCWD,
  close,
  type FileStatus,
  firstName,
  identityOf,
  isFolder,
  openFolderWithoutLinks,
  statusAt,
} from '../linux/files.ts';
import { NR, syscall } from '../linux/system.ts';
import { isWithin } from '../policy/paths.ts';
import type { Role, Verdict } from '../policy/types.ts';
import { isMoreTrusted } from './caller.ts';
import type { Change } from './plugin.ts';

/** Past this many files the barrier looks at the processes instead. */
const MAX_OPENED = 512;
export const RENAME_EXCHANGE = 2;

/** A file, and the role of the process that made or opened it. */
export interface Made {
  identity: string | undefined;
  role: Role;
}

function identityAt(path: string): string | undefined {
  const status = statusAt(AT_FDCWD, path);
  return status && identityOf(status);
}

export class Ledger {
  private readonly sharedTemps: string[];
  /** The identity of each entry that the run made in a shared temp folder. */
  private readonly tempEntries = new Map<string, string | undefined>();
  readonly provisional = new Map<string, Made>();
  /** Files with several names, all of which this mode may write. */
  readonly safelyLinked = new Set<string>();
  /** Files that the run has linked to without the right to change them, and their first names. */
  readonly borrowed = new Map<string, string>();
  private readonly partlyRemoved = new Set<bigint>();
  /** The identity of each file that may still be open for writing. Undefined when they can't all be listed. */
  opened: Map<string, Made> | undefined = new Map();

  constructor(sharedTemps: string[]) {
    // TMPDIR may lie in /tmp: the longer folder goes first.
    this.sharedTemps = sharedTemps.toSorted((a, b) => b.length - a.length);
  }

  private tempEntryOf(path: string): string | undefined {
    const folder = this.sharedTemps.find((temp) => path !== temp && isWithin(path, temp));
    if (folder === undefined) return undefined;
    const end = path.indexOf('/', folder.length + 1);
    return end < 0 ? path : path.slice(0, end);
  }

  isOwnTemp(path: string, status: FileStatus | undefined): boolean {
    const entry = this.tempEntryOf(path);
    if (entry === undefined) return false;
    if (entry === path && !status) return true;
    const identity = this.tempEntries.get(entry);
    return identity !== undefined && identity === identityAt(entry);
  }

  isProvisional(path: string, status: FileStatus | undefined): boolean {
    return (
      this.provisional.size > 0 && status !== undefined && this.provisional.get(path)?.identity === identityOf(status)
    );
  }

  private noteOpened(path: string, role: Role): void {
    if (this.opened && this.opened.size >= MAX_OPENED) this.opened = undefined;
    if (!this.opened) return;
    const [identity, earlier] = [identityAt(path), this.opened.get(path)];
    // Something outside moved the earlier file, so we no longer know its name.
    if (identity === undefined || (earlier !== undefined && earlier.identity !== identity)) this.opened = undefined;
    else this.opened.set(path, { identity, role: earlier && isMoreTrusted(role, earlier.role) ? earlier.role : role });
  }

  /** Whether a file that shows as deleted may live on under another name. */
  mayHaveOtherName(inode: bigint): boolean {
    return this.partlyRemoved.has(inode);
  }

  private noteGone({ operation, path, status }: Change): void {
    if (status && !isFolder(status) && operation !== 'rename-from') {
      if (status.links > 1) this.partlyRemoved.add(status.inode);
      else this.partlyRemoved.delete(status.inode);
    }
    this.tempEntries.delete(path);
    this.provisional.delete(path);
    if (!status || !this.opened?.has(path)) return;
    if (status.links > 1 || this.opened.get(path)?.identity !== identityOf(status)) this.opened = undefined;
    else this.opened.delete(path);
  }

  /** Called once the change is made, with the status from before it. */
  record(change: Change, verdict: Verdict, role: Role, wasOwnTemp: boolean): void {
    const { operation, path, status, other } = change;
    const isSwap = operation.startsWith('rename') && ((change.flags ?? 0) & RENAME_EXCHANGE) !== 0;
    if (isSwap) this.opened = undefined;
    if (operation === 'unlink' || operation === 'rmdir') this.noteGone(change);
    if (operation === 'rename-from' && !isSwap) {
      const opener = this.opened?.get(path)?.role;
      this.noteGone(change);
      if (opener && other) this.noteOpened(other, opener);
      return;
    }
    if (operation === 'rename-to') this.noteGone(change);
    // A link can name a file that was opened with O_TMPFILE, which goes on showing as deleted.
    const named = operation === 'link' && other === '' ? statusAt(AT_FDCWD, path) : undefined;
    if (named) this.partlyRemoved.add(named.inode);
    if (operation === 'open' || operation === 'link') this.noteOpened(path, role);
    if (status && !operation.startsWith('rename')) return;
    if (wasOwnTemp && this.tempEntryOf(path) === path) this.tempEntries.set(path, identityAt(path));
    if (verdict.provisional) this.provisional.set(path, { identity: identityAt(path), role });
  }

  /** Deletes the temp files of writes that were never finished. */
  removeProvisional(keep: (path: string, role: Role) => boolean = () => false): void {
    for (const [path, { identity, role }] of this.provisional) {
      if (keep(path, role)) continue;
      this.provisional.delete(path);
      const [folder, name] = [openFolderWithoutLinks(posix.dirname(path)), posix.basename(path)];
      if (folder < 0) continue;
      const status = statusAt(folder, name);
      if (status && identityOf(status) === identity) syscall(NR.unlinkat, folder, firstName.setName(name), 0);
      close(folder);
    }
  }
}
