// The paths that a run may write apart from any rule: the mode's own, the agent's, and a command's grant.
import { escapeGlob, expandBraces } from './globs.ts';
import { byProfile, granted } from './outside.ts';
import { PathMap } from './path-map.ts';
import { isAgentSide } from './roles.ts';
import { fixedPartOf } from './rule-paths.ts';
import { reachesInto } from './rulebook.ts';
import { exceptionsOf, lockfileGlobs, ruledOutBy } from './scope.ts';
import type { Grant, Verdict, WriteRequest } from './types.ts';
import { modeVerdict, type PolicyContext } from './verdicts.ts';

export interface WritablePath {
  verdict: Verdict;
  applies(request: WriteRequest): boolean;
}

export function findWritablePaths({ input, mode }: PolicyContext): PathMap<WritablePath> {
  const { places, scope, agent } = input;
  const writable = new PathMap<WritablePath>();
  const byMode = (globs: string[], clause: string, applies: WritablePath['applies'] = () => true) => {
    const verdict = modeVerdict(mode, 'allow', clause);
    for (const glob of globs) writable.add(glob, { verdict, applies });
  };
  if (mode.base === 'plan' || !mode.restricted) {
    byMode([`${escapeGlob(places.workspace)}/.planguard/plans/*.md`], 'writes plans');
  }
  if (mode.base === 'edit') byMode(scope.only, 'writes what --only names');
  if (!mode.restricted) {
    const [except, ruledOut] = [exceptionsOf(scope.plan), ruledOutBy(scope.plan)];
    for (const glob of scope.plan?.files.flatMap(expandBraces) ?? []) {
      // A plan's "all but" yields to what the plan names inside it.
      const around = except.find(fixedPartOf(glob));
      byMode([glob], "writes the approved plan's files", (request) =>
        ruledOut(request).every((one) => around.includes(one)),
      );
    }
    byMode(
      lockfileGlobs(input),
      'writes the lockfile of a manifest in the plan',
      (request) => ruledOut(request).length === 0,
    );
  }
  for (const glob of [...agent.state, ...agent.scratch]) {
    const isShared = agent.scratch.includes(glob);
    writable.add(glob, {
      verdict: byProfile(isShared ? "the agent's shells need it" : "it is the agent's own state"),
      applies: ({ role, path }) => (isShared || isAgentSide(role)) && reachesInto(places.workspace, glob, path),
    });
  }
  return writable;
}

export function writablePathsOfGrant(grant: Grant): PathMap<WritablePath> {
  const writable = new PathMap<WritablePath>();
  for (const glob of grant.writes) writable.add(glob, { verdict: granted(grant), applies: () => true });
  return writable;
}
