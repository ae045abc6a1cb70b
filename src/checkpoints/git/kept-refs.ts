// Keeps commits reachable that no branch, tag or stash leads to after a rewind.
import type { GitFolder } from './folder.ts';
import type { ObjectPool } from './lost-objects.ts';
import { type Outcome, short } from './outcome.ts';
import { describeRef } from './ref-names.ts';
import { idsOf } from './refs.ts';

export const KEPT = 'refs/planguard/';

/** What someone else committed and the run then moved past, with the ref that named it. */
export function overtakenIn({ history }: GitFolder): [id: string, name: string][] {
  return [...history].flatMap(([name, { isMixed, later = [] }]) => {
    const isRef = name === 'HEAD' || /^refs\/(?!remotes\/)/.test(name);
    return isMixed && isRef ? idsOf(later.map(({ meaning }) => meaning)).map((id): [string, string] => [id, name]) : [];
  });
}

/** Returns a new ref for each of the endangered ids that none of the tips leads to. */
export function keptRefs(
  folder: GitFolder,
  pool: ObjectPool,
  endangered: Map<string, string>,
  tips: string[],
  outcome: Outcome,
): Map<string, string> {
  const unreached = new Set(pool.graph.onlyIn([...endangered.keys()], tips));
  const refs = new Map<string, string>();
  for (const [id, was] of endangered) {
    if (!unreached.has(id) || !pool.read(id) || !pool.provide(id, { isOfCheckpoint: false })) continue;
    const stem = was.replace(/^refs\/(?:heads\/|tags\/)?/, '').replaceAll('/', '-');
    const name = `${KEPT}${stem.slice(0, 60)}-${short(id)}`;
    refs.set(name, id);
    const subject = `${short(id)} of ${was === 'HEAD' ? 'a detached HEAD' : describeRef(was)}`;
    outcome.tell(folder, { label: 'keep', subject, more: `reachable as ${name.slice('refs/'.length)}` });
  }
  return refs;
}
