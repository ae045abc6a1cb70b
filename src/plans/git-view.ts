// What git ignores and tracks in a tree now. Paths and globs are relative to it.
import { type Dirent, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import known from '../../rules/plans/output.json';
import { ignoreGlobs, ignoreMatcher, whereOf } from '../checkpoints/ignore.ts';
import { walk } from '../checkpoints/tree.ts';
import { decodeList, decodeName, fsPath } from '../linux/names.ts';
import { escapeGlob } from '../policy/globs.ts';
import { nameOf } from '../policy/paths.ts';
import { codeOf, Failure } from '../runtime/failure.ts';
import { runGuarded } from '../runtime/guarded.ts';
import { findGitFolders } from '../runtime/workspace.ts';
import { isAmong } from '../trust/names.ts';
import type { ApprovedPlan } from './store.ts';

export type Pattern = ApprovedPlan['output'][number];

export interface IgnoreView {
  /** The last one that matches a path decides. */
  patterns: Pattern[];
  /** Every folder that is not ignored, and the topmost of those that are. */
  keptFolders: string[];
  ignoredFolders: string[];
  /** Submodules and other repositories inside it, at any depth. */
  repositories: string[];
}

import type { Roots } from './scope.ts';

const LIST_TRACKED = 'git -c core.fsmonitor=false ls-files -z --cached --ignored --exclude-standard';
/** Each inner repository is announced by its path after a slash. Where git fails, all of it counts as tracked. */
const LIST_INNER = `for r; do printf '/%s\\0' "$r"; (cd "./$r" && GIT_DIR=.git ${LIST_TRACKED}) || printf '.\\0'; done`;
const GIT = Buffer.from('.git');
const NOT_FOUND = 127;
const MAX_WAIT_MS = 60_000;

/** The topmost repositories in an ignored folder. It may be vast, so only its listings are read. */
function repositoriesIn(root: string, folder: string): string[] {
  // What a tool clones into its own folder is output like the rest of that.
  if (isAmong(nameOf(folder), known.folders)) return [];
  let entries: Dirent<Buffer>[] = [];
  try {
    entries = readdirSync(fsPath(`${root}/${folder}`), { withFileTypes: true, encoding: 'buffer' });
  } catch (error) {
    if (!['EACCES', 'ENOENT'].includes(codeOf(error) ?? '')) throw error;
  }
  if (entries.some(({ name }) => name.equals(GIT))) return [folder];
  return entries.flatMap((entry) =>
    entry.isDirectory() ? repositoriesIn(root, `${folder}/${decodeName(entry.name)}`) : [],
  );
}

export function readIgnoreView(root: string): IgnoreView {
  const places = whereOf(root);
  const top = `${escapeGlob(root)}/`;
  const patterns = ignoreGlobs(places).map(({ glob, ignored }) => ({ glob: glob.slice(top.length), ignored }));
  const view: IgnoreView = { patterns, keptFolders: [], ignoredFolders: [], repositories: [] };
  const isIgnored = ignoreMatcher(places);
  const inner: string[] = [];
  walk(root, '', (path, stats) => {
    if (!stats.isDirectory() || nameOf(path) === '.git') return false;
    if (isIgnored(path, true)) {
      view.ignoredFolders.push(path);
      inner.push(...repositoriesIn(root, path));
      return false;
    }
    view.keptFolders.push(path);
    if (!existsSync(`${root}/${path}/.git`)) return true;
    inner.push(path);
    return false;
  });
  // No pattern of the outer tree counts in an inner one.
  for (const folder of inner) {
    const [own, prefix] = [readIgnoreView(`${root}/${folder}`), escapeGlob(folder)];
    patterns.push({ glob: `${prefix}/**`, ignored: false });
    patterns.push(...own.patterns.map(({ glob, ignored }) => ({ glob: `${prefix}/${glob}`, ignored })));
    view.repositories.push(folder);
    for (const list of ['keptFolders', 'ignoredFolders', 'repositories'] as const)
      view[list] = view[list].concat(own[list].map((path) => `${folder}/${path}`));
  }
  return view;
}

/** The files that a pattern matches, but that git does not ignore since it tracks them. */
export async function listTrackedMatches({ root, workspace }: Roots, { repositories }: IgnoreView): Promise<string[]> {
  const isRepository = findGitFolders(root).length > 0;
  if (!isRepository && repositories.length === 0) return [];
  const script = `${isRepository ? LIST_TRACKED : ':'} || exit; ${LIST_INNER}`;
  const { status, stdout, stderr } = await runGuarded(['/bin/sh', '-c', script, 'sh', ...repositories], {
    workspace: root,
    mode: 'ask',
    limits: { original: workspace },
    signal: AbortSignal.timeout(MAX_WAIT_MS),
  });
  if (status !== 0 && status !== NOT_FOUND) {
    throw new Failure(`git could not tell tracked files from build output. Mend this and try again:\n${stderr}`);
  }
  let folder = '';
  return decodeList(stdout).flatMap((path) => {
    if (!path.startsWith('/')) return join(folder, path);
    folder = path.slice(1);
    return [];
  });
}
