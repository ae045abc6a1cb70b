// Decides what becomes of a git folder's branches, tags, stashes and reflogs.
import { counted } from '../../audit/describe.ts';
import { ancestorsOf, childOf } from '../tree.ts';
import { OBJECT_ID } from './bytes.ts';
import type { GitFolder } from './folder.ts';
import { KEPT, overtakenIn } from './kept-refs.ts';
import type { ObjectPool } from './lost-objects.ts';
import { LEFT_ALONE, type Outcome, PRUNED, type Report, short } from './outcome.ts';
import { isOperationRef } from './parts.ts';
import { describeRef } from './ref-names.ts';
import { idsOf, type LogEntry, logEntry, type RefEdit, stashesIn } from './refs.ts';

const STASH = 'refs/stash';
const MAX_LINES_OF_A_KIND = 20;

export class RefPlan {
  /** The refs after the rewind. */
  readonly values: Map<string, string>;
  /** Ids that the rewind leaves with no name, or does not give one again, and what named them. */
  readonly endangered: Map<string, string>;
  readonly pool: ObjectPool;
  private readonly folder: GitFolder;
  private readonly outcome: Outcome;
  private readonly edits = new Map<string, RefEdit>();
  private newNames?: string[];

  constructor(folder: GitFolder, pool: ObjectPool, outcome: Outcome) {
    this.folder = folder;
    this.pool = pool;
    this.outcome = outcome;
    this.values = new Map(folder.refs.now.values);
    this.endangered = new Map(overtakenIn(folder));
  }

  set(name: string, value: string | undefined, log?: LogEntry[]): void {
    this.edits.set(name, { value, log });
    if (value === undefined) this.values.delete(name);
    else this.values.set(name, value);
  }

  endanger(id: string | undefined, name: string): void {
    if (id !== undefined && OBJECT_ID.test(id) && !this.endangered.has(id)) this.endangered.set(id, name);
  }

  /** The refs whose value is not the checkpoint's. */
  changed(): string[] {
    const { past, now } = this.folder.refs;
    const names = new Set([...past.values.keys(), ...now.values.keys()]);
    return [...names].filter((name) => past.values.get(name) !== now.values.get(name)).sort();
  }

  /** `goesBack` says which refs give up their new commits. */
  planBranches(goesBack: (name: string) => boolean): void {
    const { past, now } = this.folder.refs;
    const names = this.changed().filter((name) => name.startsWith('refs/') && name !== STASH && !isOperationRef(name));
    const told = new Map<string, number>();
    // What goes may make room for what returns: `a` and `a/b` can't both exist.
    for (const name of [
      ...names.filter((one) => !past.values.has(one)),
      ...names.filter((one) => past.values.has(one)),
    ]) {
      const who = this.folder.whoChanged(name);
      if (who === 'other' || (name.startsWith(KEPT) && now.values.has(name))) continue;
      const report = this.planBranch(name, who === 'both', goesBack(name));
      if (!report) continue;
      const kind = `${report.label}\n${describeRef(name).replace(/ \S*$/, '')}`;
      told.set(kind, (told.get(kind) ?? 0) + 1);
      if ((told.get(kind) as number) <= MAX_LINES_OF_A_KIND)
        this.outcome.tell(this.folder, { ...report, subject: describeRef(name) });
    }
    for (const [key, count] of told) {
      const [label, subject] = key.split('\n') as [Report['label'], string];
      if (count > MAX_LINES_OF_A_KIND)
        this.outcome.tell(this.folder, { label, subject, past: `${count - MAX_LINES_OF_A_KIND} more changed` });
    }
  }

  private planBranch(name: string, isShared: boolean, goesBack: boolean): Omit<Report, 'subject'> | undefined {
    const { past: before, now } = this.folder.refs;
    const [was, is] = [before.values.get(name), now.values.get(name)];
    const isDangling = is !== undefined && OBJECT_ID.test(is) && !this.pool.willHave(is);
    const isGone = is === undefined || (isDangling && was !== undefined);
    // These say what the remote has, which no rewind changes.
    if (name.startsWith('refs/remotes/') && !isGone) return undefined;
    const [gained = 0, lost = 0] =
      was === undefined || isGone ? [] : [this.countOnlyIn(is, was), this.countOnlyIn(was, is)];
    const moves = [gained && counted(gained, 'new commit'), lost && `${counted(lost, 'commit')} dropped`];
    let past = name.startsWith('refs/heads/') ? moves.filter(Boolean).join(', ') || 'moved' : 'moved';
    if (was === undefined) past = 'new';
    else if (isGone) past = 'deleted';
    const isBlocked = isGone && this.isInTheWay(name);
    if (isShared || isBlocked) {
      this.endanger(was, name);
      return { label: 'conflict', past, more: isShared ? LEFT_ALONE : 'another ref has taken its place' };
    }
    if (!goesBack && !isGone && (gained > 0 || lost === 0)) {
      this.endanger(was, name);
      const advice =
        was === undefined
          ? 'it stays, and `rewind --git` removes it'
          : 'it stays there, and `rewind --git` moves it back';
      return { label: 'keep', past, more: advice };
    }
    if (!idsOf([was]).every((id) => this.pool.provide(id))) return { label: 'not saved', past, more: PRUNED };
    if (!isDangling) this.endanger(is, name);
    this.set(name, was);
    return was === undefined ? { label: 'remove', past } : { label: 'restore', past, more: `back at ${short(was)}` };
  }

  private countOnlyIn(one: string, other: string): number {
    return this.pool.graph.onlyIn(idsOf([one]), idsOf([other])).length;
  }

  private isInTheWay(name: string): boolean {
    const isNew = (other: string) => other.startsWith(`${name}/`) && this.values.has(other);
    this.newNames ??= this.changed().filter((one) => !this.folder.refs.past.values.has(one));
    return ancestorsOf(name).some((above) => this.values.has(above)) || this.newNames.some(isNew);
  }

  planStashes(goesBack: boolean): void {
    const { folder, outcome } = this;
    if (![STASH, `logs/${STASH}`, folder.refList].some((path) => folder.history.has(path))) return;
    const [before, after] = [
      stashesIn(folder.refs.past).filter(({ to }) => this.pool.provide(to)),
      stashesIn(folder.refs.now),
    ];
    const missingFrom = (list: LogEntry[]) => (entry: LogEntry) => !list.some(({ to }) => to === entry.to);
    // A stash that only the ref still names is not in `git stash list`.
    const listed = after.filter(({ isUnlogged }) => !isUnlogged);
    const dropped = before.filter((entry) => missingFrom(entry.isUnlogged ? after : listed)(entry));
    const added = after.filter(missingFrom(before));
    const who = this.changed().includes(STASH) ? folder.whoChanged(STASH) : undefined;
    if (who === 'other' && !folder.differences.has(`logs/${STASH}`)) return;
    const isShared = (who ?? 'run') !== 'run' || folder.isShared(`logs/${STASH}`);
    const staying = goesBack && !isShared ? [] : added;
    const tell = ({ text }: LogEntry, report: Omit<Report, 'subject'>) => {
      const message = Buffer.from(text.slice(text.indexOf('\t') + 1), 'latin1').toString();
      outcome.tell(folder, { ...report, subject: `stash "${message.slice(0, 60)}"` });
    };
    for (const entry of dropped) tell(entry, { label: 'restore', past: 'dropped' });
    for (const entry of added) tell(entry, { label: staying.length > 0 ? 'keep' : 'remove', past: 'new' });
    if (dropped.length === 0 && staying.length === added.length) return;
    if (staying.length === 0) for (const { to } of added) this.endanger(to, STASH);
    const list = [...before, ...staying];
    const log = list.map((entry, place) => ({ ...entry, from: list[place - 1]?.to ?? '0'.repeat(entry.to.length) }));
    this.set(STASH, list.at(-1)?.to, list.length === 1 && list[0]?.isUnlogged ? [] : log);
  }

  /** A log gets back the entries that it lost, and one for the rewind. */
  private logFor(name: string, moved: [string | undefined, string | undefined]): LogEntry[] | undefined {
    const { past, now } = this.folder.refs;
    const exists = (id: string) => !/[^0]/.test(id) || this.pool.willHave(id);
    const keyOf = ({ to, text }: LogEntry) => `${to} ${text}`;
    const present = now.logOf(name);
    const known = new Set(present.map(keyOf));
    const earlier = past
      .logOf(name)
      .filter((entry) => known.has(keyOf(entry)) || (exists(entry.from) && exists(entry.to)));
    const old = new Set(earlier.map(keyOf));
    const log = [...earlier, ...present.filter((entry) => !old.has(keyOf(entry)))];
    const to = moved[1];
    // As in git's own entry for leaving a branch that has no commit, by which a later rewind knows that it had none.
    const leavesUnborn = name === 'HEAD' && this.edits.has(name) && now.values.has(name);
    const from = moved[0] ?? (leavesUnborn ? to?.replace(/./g, '0') : undefined);
    if (log.length > 0 && from !== undefined && to !== undefined && from !== to && exists(from))
      return [...log, logEntry(from, to, 'planguard: rewind')];
    return log.length > present.length ? log : undefined;
  }

  /** Turns the decisions into files. `head` is where the checkout is now, and where it will be. */
  finish(head: [string | undefined, string | undefined]): void {
    const { folder, outcome, edits } = this;
    const { now } = folder.refs;
    const expired: string[] = [];
    const touched = now.touchedLogs(folder).filter((name) => !folder.isShared(`logs/${name}`));
    for (const name of new Set([...edits.keys(), ...touched, 'HEAD'])) {
      const value = this.values.get(name);
      if (value === undefined || name === STASH) continue;
      const moved = name === 'HEAD' ? head : ([idsOf([now.values.get(name)])[0], idsOf([value])[0]] as typeof head);
      const isMoved = edits.has(name) || moved[0] !== moved[1];
      const log = isMoved || touched.includes(name) ? this.logFor(name, moved) : undefined;
      if (log && !isMoved) expired.push(name);
      if (log) edits.set(name, { value, log });
    }
    if (expired.length > 0)
      outcome.tell(folder, {
        label: 'restore',
        subject: 'reflog',
        past: `entries of ${counted(expired.length, 'ref')} removed`,
      });
    for (const [path, content] of now.filesFor(edits)) {
      if (edits.size > 0 || folder.differences.has(path)) outcome.write(folder, path, content);
    }
    const list = outcome.steps.get(childOf(folder.path, folder.refList));
    const isListed = (name: string) => name.startsWith('refs/') && folder.now.kind(name) === 'none';
    if (list) list.refs = [...edits.keys()].filter(isListed).map((name) => childOf(folder.path, name));
  }
}
