// One git folder at two times: at a checkpoint, and now.
import { isBelow } from '../../policy/paths.ts';
import type { Difference } from '../differences.ts';
import type { Checkpoint, PathHistory } from '../history.ts';
import { inspect, isUnedited, type State } from '../state.ts';
import { childOf, parentOf } from '../tree.ts';
import { readVersion, savedVersion } from '../versions.ts';
import { OBJECT_ID } from './bytes.ts';
import { type Files, MAX_FILE_BYTES, presentFiles } from './files.ts';
import { packedRefsIn } from './ref-names.ts';
import { type Refs, readRefs, usesReftable } from './refs.ts';

function below<Value>(entries: Map<string, Value>, folder: string): Map<string, Value> {
  const start = folder ? folder.length + 1 : 0;
  const inside = [...entries].filter(([path]) => folder === '' || path === folder || isBelow(path, folder));
  return new Map(inside.map(([path, value]) => [path.slice(start), value]));
}

export class GitFolder {
  readonly checkpoint: Checkpoint;
  /** From the workspace. All other paths here start at the folder, which is itself ''. */
  readonly path: string;
  readonly history: Map<string, PathHistory>;
  readonly differences: Map<string, Difference>;
  readonly now: Files;
  /** What the run has not touched counts as it is now. */
  readonly past: Files;
  /** With the files that came after the checkpoint and were saved when they went again. */
  readonly later: Files;
  private readonly contents = new Map<State, Buffer | undefined>();
  private children?: Map<string, string[]>;
  private bothRefs?: { past: Refs; now: Refs };

  constructor(
    checkpoint: Checkpoint,
    path: string,
    history: Map<string, PathHistory>,
    differences: Map<string, Difference>,
  ) {
    this.checkpoint = checkpoint;
    this.path = path;
    this.history = history;
    this.differences = differences;
    this.now = presentFiles(checkpoint.store.root, path);
    this.past = this.viewOf(({ old }) => old);
    this.later = this.viewOf(({ old, later }) => later?.find(({ blob }) => blob) ?? old);
  }

  private viewOf(pick: (history: PathHistory) => State): Files {
    const { now, history } = this;
    const stateOf = (path: string) => (history.has(path) ? pick(history.get(path) as PathHistory) : undefined);
    const kind = (path: string) => {
      const found = stateOf(path)?.kind ?? now.kind(path);
      return found === 'link' || found === 'fifo' ? 'other' : found;
    };
    return {
      kind,
      list: (folder) =>
        [...new Set([...now.list(folder), ...this.touchedIn(folder)])].filter((path) => kind(path) !== 'none'),
      read: (path, range) => {
        const state = stateOf(path);
        return state
          ? this.contentOf(state)?.subarray(range?.start, range && range.start + range.length)
          : now.read(path, range);
      },
    };
  }

  private touchedIn(folder: string): string[] {
    if (!this.children) {
      this.children = new Map();
      for (const path of this.history.keys()) {
        const siblings = this.children.get(parentOf(path)) ?? [];
        if (path !== '') this.children.set(parentOf(path), siblings);
        if (path !== '') siblings.push(path);
      }
    }
    return this.children.get(folder) ?? [];
  }

  private contentOf(state: State): Buffer | undefined {
    if (state.kind === 'file' && !this.contents.has(state))
      this.contents.set(state, readVersion(savedVersion(this.checkpoint.store, state), MAX_FILE_BYTES));
    return this.contents.get(state);
  }

  inner(path: string): GitFolder {
    const [history, differences] = [below(this.history, path), below(this.differences, path)];
    return new GitFolder(this.checkpoint, childOf(this.path, path), history, differences);
  }

  /** The file that changes with a ref that has no file of its own. */
  get refList(): string {
    return usesReftable(this.past) ? 'reftable/tables.list' : 'packed-refs';
  }

  get refs(): { past: Refs; now: Refs } {
    if (!this.bothRefs) {
      const isReftable = usesReftable(this.past.kind('') === 'folder' ? this.past : this.now);
      const [past, now] = [readRefs(this.past, isReftable), readRefs(this.now, isReftable)];
      this.addPackedByOthers(past.values, now.values);
      this.bothRefs = { past, now };
    }
    return this.bothRefs;
  }

  /** Another's `git gc` takes a ref's file away unseen, so the saved files alone may lack it. */
  private addPackedByOthers(values: Map<string, string>, present: Map<string, string>): void {
    const { left, isMixed, byOthers, later = [] } = this.history.get(this.refList) ?? {};
    for (const state of isMixed ? later : []) {
      for (const { name, id } of packedRefsIn(this.contentOf(state)))
        if (!this.history.has(name) || !values.has(name)) values.set(name, id);
    }
    const packed = childOf(this.path, 'packed-refs');
    if (
      left &&
      !byOthers &&
      this.history.has('packed-refs') &&
      !isUnedited(left, inspect(this.checkpoint.store.root, packed))
    )
      for (const [name, value] of present) if (!this.history.has(name)) values.set(name, value);
    for (const [name, { old }] of this.history) {
      if (!name.startsWith('refs/') || old.kind !== 'none') continue;
      if (old.meaning === '' && !byOthers) values.delete(name);
      else if (OBJECT_ID.test(old.meaning ?? '')) values.set(name, old.meaning as string);
    }
  }

  /** Who brought a ref from its value at the checkpoint to the present one. */
  whoChanged(name: string): 'run' | 'both' | 'other' {
    const { refList } = this;
    const { old, left, isMixed } = this.history.get(name) ?? {};
    const isLoose = refList === 'packed-refs' && this.now.kind(name) === 'file';
    const isListRuns = this.history.has(refList) && !this.isShared(refList);
    const wentWithList = this.history.get(refList)?.byOthers && !this.refs.now.values.has(name);
    if (!old) return isListRuns || wentWithList ? 'run' : 'other';
    if (isLoose ? !this.isShared(name) : isListRuns && !isMixed && left?.kind !== 'file') return 'run';
    if (!this.isShared(name, this.refs.now.values.get(name) ?? '')) return 'run';
    return !isMixed && old.meaning !== undefined && old.meaning === left?.meaning ? 'other' : 'both';
  }

  /** Whether someone else changed a file too. `meaning` is what it says now, to pass over a change of form alone. */
  isShared(path: string, meaning?: string): boolean {
    const { left, isMixed } = this.history.get(path) ?? {};
    if (meaning !== undefined && left?.meaning !== undefined) return isMixed === true || left.meaning !== meaning;
    const difference = this.differences.get(path);
    // Once the run has removed a file, nobody's edit is in it.
    if (left?.kind === 'none' && difference?.now.kind === 'none') return false;
    return (
      difference?.isConflict ??
      (isMixed === true || (left !== undefined && left.kind !== this.history.get(path)?.old.kind))
    );
  }
}
