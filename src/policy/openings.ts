// The paths that a run may write apart from any rule: the mode's own, the agent's, and a command's grant.
import { escapeGlob } from './globs.ts';
import { byProfile, granted, isAgentSide } from './outside.ts';
import { PathMap } from './path-map.ts';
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
  const byMode = (globs: string[], clause: string) => {
    for (const glob of globs) openings.add(glob, { verdict: modeVerdict(mode, 'allow', clause), applies: () => true });
  };
  if (mode.base === 'plan' || mode.base === 'build') {
    byMode([`${escapeGlob(places.workspace)}/.planguard/plans/*.md`], 'writes plans');
  }
  if (mode.base === 'edit') byMode(scope.only, 'writes what --only names');
  if (mode.base === 'build') {
    byMode(scope.plan?.files ?? [], 'writes the approved plan’s files');
    byMode(lockfileGlobs(input), 'writes the lockfile of a manifest in the plan');
  }
  for (const glob of [...agent.state, ...agent.scratch]) {
    const isShared = agent.scratch.includes(glob);
    openings.add(glob, {
      verdict: byProfile(isShared ? 'the agent’s shells need it' : 'it is the agent’s own state'),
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
