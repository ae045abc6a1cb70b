// What an approved plan covers besides the files that it lists.
import known from '../../rules/plans/output.json';
import { escapeGlob, expandBraces } from './globs.ts';
import type { PolicyInput } from './input.ts';
import { PathMap } from './path-map.ts';
import { folderOf, isWithin, mayPlaceLink, nameOf } from './paths.ts';
import type { Scope, WriteRequest } from './types.ts';

/** Whether git ignored a path at approval. Secrets are ignored too, but no build makes them. */
export function buildOutputMatcher(plan: Scope['plan']): (path: string) => boolean {
  const output = plan?.output ?? [];
  const places = new PathMap<number>();
  for (const [index, { glob }] of output.entries()) places.add(glob, index);
  return (path) => !nameOf(path).startsWith('.env') && (output[Math.max(-1, ...places.find(path))]?.ignored ?? false);
}

/** Where an output folder that was begun under a random name is to end up, or a mark in it. */
export function finalPathOf({ path, isFolder }: WriteRequest): string | undefined {
  const folder = isFolder ? path : folderOf(path);
  const begun = known.begun.folders.find(
    ({ as, marks }) => (isFolder || marks.includes(nameOf(path))) && new RegExp(as).test(nameOf(folder)),
  );
  return begun && `${folderOf(folder)}/${begun.name}${path.slice(folder.length)}`;
}

/** The globs of a plan that rule a write out. A link in place of a folder on the way would decide what they hold. */
export function ruledOutBy(plan: Scope['plan']): (request: WriteRequest) => string[] {
  const except = exceptionsOf(plan);
  return (request) => [
    ...except.find(request.path),
    ...(mayPlaceLink(request) ? except.findThrough(request.path) : []),
  ];
}

export function exceptionsOf(plan: Scope['plan']): PathMap<string> {
  const except = new PathMap<string>();
  for (const glob of plan?.except ?? []) except.add(glob, glob);
  return except;
}

/** The lockfiles of the plan's manifests: beside them or, as in a monorepo, further up. */
export function lockfileGlobs({ scope, rules, places }: PolicyInput): string[] {
  const lockfiles = new Map(rules.lockfiles);
  const depth = places.workspace.split('/').length;
  return (scope.plan?.files ?? []).flatMap(expandBraces).flatMap((glob) => {
    const parts = glob.split('/');
    const names = lockfiles.get(parts.pop()?.replaceAll('\\', '') ?? '') ?? [];
    const folders = parts.map((_, index) => parts.slice(0, index + 1).join('/')).slice(depth - 1);
    return folders.flatMap((folder) => names.map((name) => `${folder}/${escapeGlob(name)}`));
  });
}

const RUNS_CODE =
  /^(?:\/(?:modules\/.+|worktrees\/[^/]+))??(?:\/(?:config|config\.worktree|commondir|hooks(?:\/.*)?))$/s;

/** Which part of the git folders a path is: `control` is what can make git run a program. */
export function gitPartOf(path: string, gitFolders: string[]): 'data' | 'control' | undefined {
  const inside = gitFolders.filter((folder) => isWithin(path, folder)).map((folder) => path.slice(folder.length));
  if (inside.length === 0) return undefined;
  return inside.some((part) => RUNS_CODE.test(part)) ? 'control' : 'data';
}
