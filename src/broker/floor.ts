// What the floor lets the run read. There the kernel can do an open by itself; all else the broker judges and performs.
import { AT_FDCWD, firstName, identityOf, isFolder, O, secondName, statusAt, typeOf } from '../linux/files.ts';
import type { Readable } from '../linux/landlock.ts';
import { NR, syscall } from '../linux/system.ts';
import { folderOf, isWithin } from '../policy/paths.ts';
import type { Policy, WriteOperation } from '../policy/types.ts';
import type { Change } from './plugin.ts';

export interface FloorConfig {
  readable: Readable[];
  /** Empty folders that the floor lets through. Its rule stays with a folder wherever that is moved. */
  spares: Readable[];
}

declare module '../runtime/protocol.ts' {
  interface PluginConfigs {
    floor: FloorConfig;
  }
}

const RENAME_NOREPLACE = 1;
/** How long a folder is taken to be the one that the floor names. The run's own changes are seen at once. */
const TRUST_MS = 100;
/** Such folders come and go, and hold no program. */
const SHORT_LIVED = /\.lock$|[./]te?mp[^/]*$/;

const MAX_PASSED = 2048;
const MAY_BRING_A_LINK = new Set<WriteOperation>(['symlink', 'link', 'rename-to']);

interface Place extends Readable {
  sameUntil: number;
}

export class Floor {
  private readonly places = new Map<string, Place>();
  private last: Place | undefined;
  private lastPath = '';
  /** Until when each of these paths is taken to lead onto the floor. */
  private readonly passed = new Map<string, number>();
  private readonly spares: Readable[];
  private backed: { policy: Policy; isBacked: boolean } | undefined;

  constructor(private readonly config: FloorConfig) {
    this.spares = [...config.spares];
    this.reset();
  }

  /** At each launch, which lays the floor anew. */
  reset(): void {
    this.places.clear();
    this.passed.clear();
    this.last = undefined;
    for (const { path, identity } of this.config.readable) this.places.set(path, { path, identity, sameUntil: 0 });
  }

  /** Whether the floor refuses all that the policy hides. If not, no open for reading may be continued. */
  backs(policy: Policy): boolean {
    if (this.backed?.policy !== policy) {
      const { mayHideBelow } = policy.hiding();
      this.passed.clear();
      this.backed = { policy, isBacked: ![...this.places.keys()].some(mayHideBelow) };
    }
    return this.backed.isBacked;
  }

  /** For a real path. A file that was replaced since the start has lost its rule, and so has a folder. */
  covers(path: string, now: number): boolean {
    return this.placeOf(path, now) !== undefined;
  }

  private placeOf(path: string, now: number): Place | undefined {
    const { last } = this;
    if (last && now < last.sameUntil && (path === this.lastPath || isWithin(path, last.path))) {
      this.lastPath = path;
      return last;
    }
    let top = path;
    while (!this.places.has(top) && top !== '/') top = folderOf(top);
    const place = this.places.get(top);
    if (place && now >= place.sameUntil) {
      const status = statusAt(AT_FDCWD, top);
      if (!status || identityOf(status) !== place.identity) return undefined;
      if (isFolder(status)) place.sameUntil = now + TRUST_MS;
    }
    this.last = place;
    this.lastPath = path;
    return place;
  }

  /** Whether a full path, which may have links in it, led onto the floor a moment ago. */
  letThrough(text: string, now: number): boolean {
    return now < (this.passed.get(text) ?? 0);
  }

  /** Returns whether the floor covers it. */
  noteLetThrough(text: string, real: string, now: number): boolean {
    const place = this.placeOf(real, now);
    if (this.passed.size >= MAX_PASSED) this.passed.clear();
    if (place) this.passed.set(text, place.sameUntil);
    return place !== undefined;
  }

  changed({ operation, path, status }: Change): void {
    const place = this.places.get(path);
    if (place) place.sameUntil = 0;
    if (place || MAY_BRING_A_LINK.has(operation) || typeOf(status) === O.S_IFLNK) this.passed.clear();
  }

  /** Moves a spare into place for a new folder beside a hidden one, so that programs can start there. */
  placeSpare(policy: Policy, target: { folder: number; name: string; path: string }, mode: () => number): boolean {
    const { folder, name, path } = target;
    const spare = this.spares.at(-1);
    const { mayHideBelow } = policy.hiding();
    if (!spare || this.covers(path, Date.now()) || SHORT_LIVED.test(path)) return false;
    if (mayHideBelow(path) || !mayHideBelow(folderOf(path))) return false;
    const bits = mode();
    if (syscall(NR.fchmodat, AT_FDCWD, firstName.setName(spare.path), bits) < 0) return false;
    syscall(NR.utimensat, AT_FDCWD, firstName.address, 0, 0);
    if (syscall(NR.renameat2, AT_FDCWD, firstName.address, folder, secondName.setName(name), RENAME_NOREPLACE) < 0)
      return false;
    this.spares.pop();
    this.places.set(path, { path, identity: spare.identity, sameUntil: 0 });
    return true;
  }
}
