import { ignoreGlobs } from '../checkpoints/ignore.ts';
import { decodeList } from '../linux/names.ts';
import { escapeGlob } from '../policy/globs.ts';
import { Failure } from '../runtime/failure.ts';
import { runGuarded } from '../runtime/guarded.ts';
import { findPlaces } from '../runtime/places.ts';
import type { ApprovedPlan } from './store.ts';

const LIST_TRACKED = 'git -c core.fsmonitor=false ls-files -z --cached --ignored --exclude-standard';
const NOT_FOUND = 127;

/** What git ignores in a workspace now. A tracked file is never ignored, whatever pattern it matches. */
export async function findBuildOutput(root: string): Promise<ApprovedPlan['output']> {
  const places = findPlaces(root, '', []);
  const top = `${escapeGlob(root)}/`;
  const patterns = ignoreGlobs(places).map(({ glob, ignored }) => ({ glob: glob.slice(top.length), ignored }));
  if (patterns.length === 0 || places.gitFolders.length === 0) return patterns;
  const signal = AbortSignal.timeout(60_000);
  const { status, stdout, stderr } = await runGuarded(['/bin/sh', '-c', LIST_TRACKED], {
    workspace: root,
    mode: 'ask',
    signal,
  });
  if (status !== 0 && status !== NOT_FOUND) {
    throw new Failure(`git could not tell tracked files from build output. Mend this and try again:\n${stderr}`);
  }
  return [...patterns, ...decodeList(stdout).map((path) => ({ glob: escapeGlob(path), ignored: false }))];
}
