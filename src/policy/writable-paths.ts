// The paths that a run may write apart from any rule: the mode's own, the agent's, and a command's grant.
import { escapeGlob } from './globs.ts';
import { byProfile, granted } from './outside.ts';
import { PathMap, pathMatcher } from './path-map.ts';
import { isAgentSide } from './roles.ts';
import { fixedPartOf } from './rule-paths.ts';
import { reachesInto } from './rulebook.ts';
import { lockfileGlobs } from './scope.ts';
import type { Grant, Verdict, WriteRequest } from './types.ts';
import { modeVerdict, type PolicyContext } from './verdicts.ts';

export interface WritablePath {
  verdict: Verdict;
  applies(request: WriteRequest): boolean;
}

export function findWritablePaths({ input, mode }: PolicyContext): PathMap<WritablePath> {
  const { places, scope, agent } = input;
  const writable = new PathMap<WritablePath>();
  const byMode = (globs: string[], clause: string, except: string[] = []) => {
    const isExcepted = pathMatcher(except);
    const verdict = modeVerdict(mode, 'allow', clause);
    for (const glob of globs) {
      // A plan's "all but" yields to a file that the plan names outright.
      writable.add(glob, {
        verdict,
        applies: ({ path }) => !isExcepted(path) || (fixedPartOf(glob) === path && !glob.endsWith('*')),
      });
    }
  };
  if (mode.base === 'plan' || mode.base === 'build') {
    byMode([`${escapeGlob(places.workspace)}/.planguard/plans/*.md`], 'writes plans');
  }
  if (mode.base === 'edit') byMode(scope.only, 'writes what --only names');
  if (mode.base === 'build') {
    byMode(scope.plan?.files ?? [], "writes the approved plan's files", scope.plan?.except);
    byMode(lockfileGlobs(input), 'writes the lockfile of a manifest in the plan', scope.plan?.except);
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
