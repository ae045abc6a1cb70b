// The run's files that the user has committed or merged on the branch that is checked out. Those commits always stay.
import { decodeName } from '../../linux/names.ts';
import type { PathHistory } from '../history.ts';
import { hashOf, NONE, type State } from '../state.ts';
import { childOf } from '../tree.ts';
import { treeOf } from './layout.ts';
import type { Outcome } from './outcome.ts';
import { describeRef } from './ref-names.ts';

const REGULAR = 0o100000;

export interface Committed {
  path: string;
  /** For people. */
  branch: string;
  /** What the commit has, where git is known to check that out as it is. */
  wanted?: { state: State; content?: Buffer };
}

type Commits = Outcome['committedOutside'][number];

function changesOf({ folder, from, to, pool }: Commits, paths: Map<string, PathHistory>) {
  const tree = treeOf(folder) ?? '';
  return [...(pool.graph.changesBetween(from, to) ?? [])].flatMap(([name, entry]) => {
    const path = childOf(tree, decodeName(Buffer.from(name, 'latin1')));
    const history = paths.get(path);
    return history ? { path, name, entry, old: history.old } : [];
  });
}

/** A plain rewind takes the files back all the same. */
export function tellOfCommittedFiles(outcome: Outcome, paths: Map<string, PathHistory>): void {
  const more = 'moved outside the run; it stays, so files of its new commits that go back will show as changed';
  for (const commits of outcome.committedOutside)
    if (changesOf(commits, paths).length > 0)
      outcome.tell(commits.folder, { label: 'keep', subject: describeRef(commits.branch), more });
}

/** With `--git` the files go where their branch does. */
export function committedFiles(outcome: Outcome, paths: Map<string, PathHistory>): Committed[] {
  return outcome.committedOutside.flatMap((commits) => {
    const { folder, from, pool, branch } = commits;
    const before = from === undefined ? undefined : pool.graph.pathsIn(from);
    const blobOf = (id: string | undefined) => (id === undefined ? undefined : pool.read(id)?.content);
    const seen = new Set(folder.checkpoint.records.flatMap((one) => (one.t === 'left' && one.state.hash) || []));
    return changesOf(commits, paths).map(({ path, name, entry, old }) => {
      const file = { path, branch: describeRef(branch) };
      const base = old.hash === undefined ? undefined : blobOf(before?.(name));
      // Line ends, a filter or an edit of the user's would have made the saved file differ from its blob.
      const wasPlain = base !== undefined && hashOf(base) === old.hash;
      if (!entry) return wasPlain ? { ...file, wanted: { state: NONE } } : file;
      const content = (entry.mode & ~0o777) === REGULAR ? blobOf(entry.id) : undefined;
      const hash = content && hashOf(content);
      if (!hash || !(wasPlain || (old.kind === 'none' && seen.has(hash)))) return file;
      const isSameKind = old.mode !== undefined && (old.mode & 0o100) === (entry.mode & 0o100);
      const mode = isSameKind ? old.mode : entry.mode & 0o777;
      return { ...file, wanted: { state: { kind: 'file', mode, hash, xattrs: old.xattrs }, content } };
    });
  });
}
