// From the paths that a plan names to the globs that build mode allows. All globs here are relative to the workspace.
import { statSync } from 'node:fs';
import { join, normalize } from 'node:path';
import { expandBraces } from '../policy/globs.ts';
import { pathMatcher } from '../policy/path-map.ts';
import { isWithin } from '../policy/paths.ts';
import { Failure } from '../runtime/failure.ts';

/** Where a run writes, and the workspace as the user knows it. They differ for a proposal or a worktree. */
export interface Roots {
  root: string;
  workspace: string;
}

export interface ResolvedPaths {
  globs: string[];
  /** What no plan can grant, each with the reason. */
  leftOut: string[];
}

export const MAX_FILES = 2000;
const MAX_PATH_LENGTH = 1024;
const MAX_ALTERNATIVES = 200;
const ALTERNATIVES = /\{[^{},]*(?:,[^{},]*)+\}/g;

export function existsIn(root: string, path: string): boolean {
  try {
    return statSync(path.startsWith('/') ? path : join(root, path), { throwIfNoEntry: false }) !== undefined;
  } catch {
    return false;
  }
}

/** Stars, question marks and `{a,b}` are wildcards. Brackets are not: web frameworks name their routes with them. */
function globOf(path: string): string {
  return path
    .replace(new RegExp(`${ALTERNATIVES.source}|[{}]`, 'g'), (found) => (found.length > 1 ? found : `\\${found}`))
    .replace(/[[\]]/g, '\\$&');
}

function faultOf(relative: string): string | undefined {
  const choices = (relative.match(ALTERNATIVES) ?? []).reduce((count, group) => count * group.split(',').length, 1);
  if (relative.length > MAX_PATH_LENGTH || choices > MAX_ALTERNATIVES) return 'too long';
  if (/^[/~$]|^[A-Za-z]:\/|(?:^|[/{,])\.\.(?:$|[/,}])/.test(relative)) return 'outside the workspace';
  if (/^\.?\/?$/.test(relative)) return 'the whole workspace: write ** to mean that';
  if (/[\0-\x1f\\]|^!/.test(relative)) return 'not a path';
  return /^\.(?:git(?:\/|$)|planguard\/rules\.toml$)/.test(relative) ? 'not for a plan to grant' : undefined;
}

export function resolvePaths(paths: string[], { root, workspace }: Roots): ResolvedPaths {
  if (paths.length > MAX_FILES) throw new Failure(`the plan names over ${MAX_FILES} files. Use globs for some.`);
  const [globs, leftOut] = [new Set<string>(), new Set<string>()];
  for (const path of paths) {
    const whole = normalize(path);
    const top = [root, workspace].find((folder) => isWithin(whole, folder));
    const named = top ? whole.slice(top.length + 1) : whole;
    const fault = faultOf(named);
    if (fault) {
      leftOut.add(`${path} (${fault})`);
      continue;
    }
    // A name that came from a Mac may be stored in decomposed form.
    const relative = [named, named.normalize('NFD')].find((name) => existsIn(root, name)) ?? named;
    const isFolder = relative.endsWith('/') || existsIn(root, `${relative}/`);
    globs.add(globOf(relative.replace(/\/$/, '')) + (isFolder ? '/**' : ''));
  }
  return { globs: [...globs], leftOut: [...leftOut] };
}

/** A glob as the plan wrote it. */
export function globText(glob: string): string {
  return glob.replace(/\\([[\]{}])/g, '$1');
}

/** The globs that may match something that `outer` does not. In doubt, a glob counts as reaching further. */
export function beyond(globs: string[], outer: string[]): string[] {
  const limits = outer.flatMap(expandBraces);
  const covers = pathMatcher(limits.map((glob) => `/${glob}`));
  const isInside = (glob: string): boolean =>
    /[*?]/.test(glob)
      ? limits.some((limit) => limit === glob || (/(?:^|\/)\*\*$/.test(limit) && glob.startsWith(limit.slice(0, -2))))
      : covers(`/${globText(glob)}`);
  return globs.filter((glob) => !expandBraces(glob).every(isInside));
}
