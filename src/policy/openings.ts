// The paths that a run may write apart from any rule: the mode's own, the agent's, and a command's grant.
import { escapeGlob } from './globs.ts';
import { byProfile, granted } from './outside.ts';
import { PathMap, pathMatcher } from './path-map.ts';
import { isAgentSide } from './roles.ts';
import { fixedPartOf } from './rule-paths.ts';
import { reachesInto } from './rulebook.ts';
import { lockfileGlobs } from './scope.ts';
import type { Grant, Verdict, WriteRequest } from './types.ts';
import { type Court, modeVerdict } from './verdicts.ts';

export interface Opening {
  verdict: Verdict;
  applies(request: WriteRequest): boolean;
}

export function findOpenings({ input, mode }: Court): PathMap<Opening> {
  const { places, scope, agent } = input;
  const openings = new PathMap<Opening>();
  const byMode = (globs: string[], clause: string, except: string[] = []) => {
    const isExcepted = pathMatcher(except);
    const verdict = modeVerdict(mode, 'allow', clause);
    for (const glob of globs) {
      // A plan's "all but" yields to a file that the plan names outright.
      openings.add(glob, {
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
    openings.add(glob, {
      verdict: byProfile(isShared ? "the agent's shells need it" : "it is the agent's own state"),
      applies: ({ role, path }) => (isShared || isAgentSide(role)) && reachesInto(places.workspace, glob, path),
    });
  }
  return openings;
}

export function openingsOfGrant(grant: Grant): PathMap<Opening> {
  const openings = new PathMap<Opening>();
  for (const glob of grant.writes) openings.add(glob, { verdict: granted(grant), applies: () => true });
  return openings;
}
