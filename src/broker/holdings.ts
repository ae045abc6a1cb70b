// What a stopped process can still write through: descriptors, shared mappings and connections.
import {
  AT_FDCWD,
  type FileStatus,
  identityOf,
  listProc,
  O,
  procFolder,
  readLinkAt,
  readProc,
  readProcText,
  statusAt,
  typeOf,
} from '../linux/files.ts';
import { decodeName } from '../linux/names.ts';
import { fieldOf } from '../linux/processes.ts';
import { NR, syscall } from '../linux/system.ts';
import { isToolsLog } from '../policy/logs.ts';
import { isWithin } from '../policy/paths.ts';
import { subjectOf } from '../runtime/describe.ts';
import { plainLine } from '../text/plain.ts';
import type { Broker } from './broker.ts';
import { DEVICE_ALLOWED } from './devices.ts';
import { judgeWithGrant } from './grants.ts';
import type { Made } from './ledger.ts';
import type { Caller } from './plugin.ts';
import { subjectKey } from './prompts.ts';
import { nameFromLink } from './resolve.ts';
import type { Destination } from './socket-book.ts';
import { judgeChange } from './write-verdict.ts';

const KCMP_FILES = 2;
const UNREADABLE = 'files that planguard is not allowed to inspect';
/** A shared mapping of a file: its inode, its path, and its flags. */
const SHARED_MAPPING = /^\S+ ...s \S+ \S+ (\d+) +(\/.*)\n(?:.*\n)*?VmFlags:(.*)/gm;

/** Something that a process holds and may not, in words. A plain file also has its path. */
export type Held = string | { text: string; path: string };

/** The checks of one barrier. It gathers what is open and allowed, for the next barrier's short way. */
export class Inspection {
  private readonly broker: Broker;
  private readonly approved: Set<string>;
  readonly openFiles = new Map<string, Made>();
  readonly openSockets = new Set<bigint>();
  /** Those two list all that is held. */
  isComplete = true;

  constructor(broker: Broker, approved: Set<string>) {
    this.broker = broker;
    this.approved = approved;
  }

  /** `plain` is a file with one name that only the mode refuses, which the user can leave open. */
  private judgeFile(holder: Caller, path: string, status: FileStatus): 'allowed' | 'plain' | 'forbidden' {
    const { request, verdict } = judgeChange(this.broker, holder, { operation: 'open', path, status });
    if (verdict.decision === 'allow' || (verdict.decision === 'prompt' && this.approved.has(subjectKey(request))))
      return 'allowed';
    if (verdict.source !== 'mode' || typeOf(status) !== O.S_IFREG || status.links !== 1) return 'forbidden';
    const { openLogs, places } = this.broker.input;
    const isInProject = isWithin(path, places.workspace) && !isWithin(places.home, places.workspace);
    return openLogs?.includes(path) || (!isInProject && isToolsLog(path)) ? 'allowed' : 'plain';
  }

  mayWrite(holder: Caller, path: string, status: FileStatus): boolean {
    return this.judgeFile(holder, path, status) === 'allowed';
  }

  mayReach(holder: Caller, destination: Destination): boolean {
    const { decision, source } = judgeWithGrant(this.broker, holder, { ...destination, role: holder.role });
    // Every mode asks the same about another machine, and this connection has had its yes.
    const isAboutHost = source === 'mode' && destination.kind === 'network' && destination.target?.local === false;
    return (
      decision === 'allow' || (decision === 'prompt' && (isAboutHost || this.approved.has(subjectKey(destination))))
    );
  }

  private isHarmlessDevice(holder: Caller, status: FileStatus): boolean {
    if (typeOf(status) !== O.S_IFCHR) return false;
    return this.broker.devices.judge(holder, { operation: 'open', path: '', status }) === DEVICE_ALLOWED;
  }

  /** For what can't be traced to a path or an address. Only agent mode lets that go on. */
  private untraced(held: string): string | undefined {
    this.isComplete = false;
    return this.broker.policy.mode.base === 'agent' ? undefined : held;
  }

  private file(holder: Caller, link: string, status: FileStatus): Held | undefined {
    const path = nameFromLink(link, status);
    if (path === '' || this.broker.devices.streams.has(identityOf(status))) return undefined;
    if (typeOf(status) !== O.S_IFCHR || !this.broker.devices.judge(holder, { operation: 'open', path, status })) {
      const role = this.openFiles.get(path)?.role === 'command' ? 'command' : holder.role;
      this.openFiles.set(path, { identity: identityOf(status), role });
    }
    const outcome = this.judgeFile(holder, path, status);
    if (outcome === 'allowed') return undefined;
    const { workspace } = this.broker.input.places;
    const text = plainLine(path.startsWith(`${workspace}/`) ? path.slice(workspace.length + 1) : path);
    return outcome === 'plain' ? { text, path } : text;
  }

  private socket(holder: Caller, entry: string, inode: bigint): string | undefined {
    this.openSockets.add(inode);
    const destination = this.broker.sockets.destinations.get(inode)?.find((one) => !this.mayReach(holder, one));
    if (destination) {
      return subjectOf(destination, '')
        .replace(/^connect/, 'a connection')
        .replace('use the network', 'a connection');
    }
    const info = readProcText(entry.replace('/fd/', '/fdinfo/'));
    if (info === undefined) return UNREADABLE;
    const waiting = Number(fieldOf(info, 'scm_fds'));
    return waiting > 0 ? this.untraced('descriptors that were sent to it and not yet received') : undefined;
  }

  private descriptors(holder: Caller, tid: number): (Held | undefined)[] {
    const numbers = listProc(`${tid}/fd`);
    if (!numbers) return [UNREADABLE];
    const found: (Held | undefined)[] = [];
    for (const number of numbers) {
      const entry = `${tid}/fd/${number}`;
      const status = statusAt(procFolder, entry, 0);
      // Most descriptors are of the terminal or /dev/null.
      if (status && this.isHarmlessDevice(holder, status)) continue;
      // The link's own mode tells how the file was opened.
      if (((statusAt(procFolder, entry)?.mode ?? O.S_IWUSR) & O.S_IWUSR) === 0) continue;
      if (!status) return [UNREADABLE];
      const link = typeOf(status) === O.S_IFSOCK ? undefined : readLinkAt(procFolder, entry);
      if (typeof link === 'number') return [UNREADABLE];
      found.push(link === undefined ? this.socket(holder, entry, status.inode) : this.file(holder, link, status));
    }
    return found;
  }

  private mappings(holder: Caller, tid: number): (Held | undefined)[] {
    const brief = readProcText(`${tid}/maps`);
    if (brief === undefined) return [UNREADABLE];
    // Nearly every process maps libc's table of character sets, and smaps is slow.
    if (!/^\S+ ...s .* \/(?!usr\/lib\S*\/gconv-modules\.cache$)/m.test(brief)) return [];
    const found: (Held | undefined)[] = [];
    const detailed = readProc(`${tid}/smaps`);
    if (!detailed) return [UNREADABLE];
    for (const [, inode = '', shown = '', flags = ''] of decodeName(detailed).matchAll(SHARED_MAPPING)) {
      // "mw": it is writable, or mprotect could make it so.
      if (!flags.includes(' mw')) continue;
      if (shown.startsWith('/SYSV')) {
        if (this.broker.policy.mode.restricted && !this.broker.sharedObjects.own.shm.has(Number(inode)))
          found.push('shared memory');
        continue;
      }
      const path = shown.replaceAll('\\012', '\n');
      const status = statusAt(AT_FDCWD, path);
      if (status?.inode === BigInt(inode)) found.push(this.file(holder, path, status));
      // A mapping has no link to follow, so a file that lives on under another name can't be placed.
      else if (!shown.endsWith(' (deleted)') || this.broker.ledger.mayHaveOtherName(BigInt(inode))) {
        found.push(this.untraced(plainLine(shown)));
      }
    }
    return found;
  }

  /** All that the process holds and may not. `threads` are those that still run. */
  forbidden(holder: Caller, threads: number[]): Held[] {
    const [first] = threads;
    if (first === undefined) return [];
    // A thread can have a descriptor table of its own.
    const tables = threads.filter((tid) => tid === first || syscall(NR.kcmp, first, tid, KCMP_FILES) !== 0);
    const found = [...tables.flatMap((tid) => this.descriptors(holder, tid)), ...this.mappings(holder, first)];
    return found.filter((held) => held !== undefined);
  }
}
