// Chooses the refs under which a proposal's commits, stashes and tags reach the real repositories. None of the user's
// own refs ever moves.
import { decodeName } from '../linux/names.ts';
import { plainLine } from '../text/plain.ts';
import { importRefs, survey } from './git-scripts.ts';
import type { Proposal } from './proposal.ts';
import { type Repository, usedRepositories } from './repositories.ts';

/** More commits than this arrive as a pack. */
const MAX_LOOSE_COMMITS = 50;

export interface NewRef {
  kind: 'branch' | 'stash' | 'tag';
  id: string;
  ref: string;
  /** Where an earlier apply left this branch. */
  old?: string;
}

export interface Commits {
  repository: Repository;
  refs: NewRef[];
  count: number;
}

export interface History {
  commits: Commits[];
  /** The folders of repositories with commits that the workspace has no repository for. */
  stranded: string[];
}

type Rows = (kind: string) => string[][];

/** HEAD comes first and gets the plain name. */
function candidatesOf(
  rows: Rows,
  { mayHaveMoved }: Repository,
): { kind: NewRef['kind']; id: string; suffix: string }[] {
  const numbered = (word: string, at: number) => `-${word}${at > 0 ? `-${at}` : ''}`;
  const branch = (id = '', suffix = '') => ({ kind: 'branch' as const, id, suffix });
  const refs = rows('ref').filter(([, ref = '', target]) => mayHaveMoved(ref) || (target && mayHaveMoved(target)));
  return [
    ...refs.map(([id = '', ref = '']) => {
      if (ref.startsWith('refs/tags/')) return { kind: 'tag' as const, id, suffix: ref.slice('refs/tags/'.length) };
      return branch(id, ref === 'HEAD' ? '' : `-${ref.replace(/^refs\/(heads\/)?/, '')}`);
    }),
    ...rows('worktree').map(([id], at) => branch(id, numbered('worktree', at))),
    ...(mayHaveMoved('refs/stash') ? rows('stash') : []).map(([id = ''], at) => ({
      kind: 'stash' as const,
      id,
      suffix: numbered('stash', at),
    })),
    ...rows('pinned').map(([id], at) => branch(id, numbered('pinned', at))),
  ];
}

function chooseRefs(rows: Rows, repository: Repository, prefix: string): NewRef[] {
  const parents = new Map(rows('new').map(([id, ...others]) => [id, others]));
  const has = new Map(rows('has').map(([id = '', ref = '', busy]) => [ref, { id, isFixed: Boolean(busy) }]));
  const clashes = (ref: string) =>
    [...has.keys()].some((other) => `${other}/`.startsWith(`${ref}/`) || ref.startsWith(`${other}/`));
  /** With the commits of the real repository that the new ones start from. */
  const historyOf = (id: string) => {
    const found = new Set([id]);
    for (const one of found) for (const parent of parents.get(one) ?? []) found.add(parent);
    return found;
  };
  const chosen: NewRef[] = [];
  for (const { kind, id, suffix } of candidatesOf(rows, repository)) {
    const isTag = kind === 'tag';
    const names = isTag ? [`refs/tags/${suffix}`, `refs/tags/${prefix}-${suffix}`] : [`refs/heads/${prefix}${suffix}`];
    if (isTag ? names.some((name) => has.get(name)?.id === id) : !parents.has(id)) continue;
    // A commit needs only one branch.
    const branches = chosen.filter((one) => one.kind !== 'tag');
    const isPin = suffix.startsWith('-pinned');
    if (!isTag && branches.some((one) => one.id === id || (isPin && historyOf(one.id).has(id)))) continue;

    const earlier = kind === 'branch' ? has.get(names[0] as string) : undefined;
    const old = earlier && !earlier.isFixed && historyOf(id).has(earlier.id) ? earlier.id : undefined;
    let ref = old ? names[0] : names.find((name) => !clashes(name));
    const flat = `refs/${isTag ? 'tags' : 'heads'}/${prefix}${isTag ? '-' : ''}${suffix.replaceAll('/', '-')}`;
    for (let number = 2; ref === undefined; number++) if (!has.has(`${flat}.${number}`)) ref = `${flat}.${number}`;
    has.set(ref, { id, isFixed: true });
    chosen.push({ kind: kind === 'stash' && (parents.get(id)?.length ?? 0) < 2 ? 'branch' : kind, id, ref, old });
  }
  return chosen;
}

/** Changes nothing. `dotGits` are the copy's folders named `.git`. */
export async function findHistory(runId: string, proposal: Proposal, dotGits: string[]): Promise<History> {
  const history: History = { commits: [], stranded: [] };
  /** What the new commits record for their submodules, where no branch need lead any more. */
  const pinned = new Set<string>();
  for (const repository of usedRepositories(runId, proposal, dotGits)) {
    const rows = await survey(proposal.workspace, repository, [...pinned]);
    for (const [id] of rows('pins')) pinned.add(id as string);
    const count = rows('new').length;
    const refs = repository.real ? chooseRefs(rows, repository, `planguard/${proposal.id}`) : [];
    if (refs.length > 0) history.commits.push({ repository, refs, count });
    if (!repository.real && count > 0) history.stranded.push(repository.tree);
  }
  return history;
}

export function importCommits({ workspace }: Proposal, { repository, refs, count }: Commits): Promise<void> {
  const lines = refs.map(({ kind, id, ref, old = '' }) => `${kind} ${id} ${ref} ${old}`);
  return importRefs(workspace, repository, lines, count > MAX_LOOSE_COMMITS);
}

/** "planguard/ID in lib". Safe to print. */
export function nameOfRef({ ref }: NewRef, { tree }: Repository): string {
  const name = decodeName(Buffer.from(ref.replace(/^refs\/\w+\//, ''), 'latin1'));
  return plainLine(tree ? `${name} in ${tree}` : name);
}
