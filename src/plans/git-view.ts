// What git ignores and tracks in a tree now. Paths and globs are relative to it.
import { ignoreGlobs, ignoreMatcher } from '../checkpoints/ignore.ts';
import { walk } from '../checkpoints/tree.ts';
import { decodeList } from '../linux/names.ts';
import { escapeGlob } from '../policy/globs.ts';
import { Failure } from '../runtime/failure.ts';
import { runGuarded } from '../runtime/guarded.ts';
import { findPlaces } from '../runtime/places.ts';
import { findGitFolders } from '../runtime/workspace.ts';
import type { ApprovedPlan } from './store.ts';

export type Pattern = ApprovedPlan['output'][number];

export interface IgnoreView {
  /** The last one that matches a path decides. */
  patterns: Pattern[];
  /** Every folder that is not ignored, and the topmost of those that are. */
  keptFolders: string[];
  ignoredFolders: string[];
}

import type { Roots } from './scope.ts';

const LIST_TRACKED = 'git -c core.fsmonitor=false ls-files -z --cached --ignored --exclude-standard';
const NOT_FOUND = 127;
const MAX_WAIT_MS = 60_000;

export function readIgnoreView(root: string): IgnoreView {
  const places = findPlaces(root, '', []);
  const top = `${escapeGlob(root)}/`;
  const patterns = ignoreGlobs(places).map(({ glob, ignored }) => ({ glob: glob.slice(top.length), ignored }));
  const view: IgnoreView = { patterns, keptFolders: [], ignoredFolders: [] };
  const isIgnored = ignoreMatcher(places);
  walk(root, '', (path, stats) => {
    if (!stats.isDirectory() || /(^|\/)\.git$/.test(path)) return false;
    const isKept = !isIgnored(path, true);
    (isKept ? view.keptFolders : view.ignoredFolders).push(path);
    return isKept;
  });
  return view;
}

/** The files that a pattern matches, but that git does not ignore since it tracks them. */
export async function listTrackedMatches({ root, workspace }: Roots): Promise<string[]> {
  if (findGitFolders(root).length === 0) return [];
  const { status, stdout, stderr } = await runGuarded(['/bin/sh', '-c', LIST_TRACKED], {
    workspace: root,
    mode: 'ask',
    limits: { original: workspace },
    signal: AbortSignal.timeout(MAX_WAIT_MS),
  });
  if (status !== 0 && status !== NOT_FOUND) {
    throw new Failure(`git could not tell tracked files from build output. Mend this and try again:\n${stderr}`);
  }
  return decodeList(stdout);
}
