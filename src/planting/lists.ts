// rules/planting/watched.toml, as the build compiled it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathMatcher } from '../policy/path-map.ts';
import type { Watch } from '../policy/types.ts';
import { packageFolder } from '../runtime/folders.ts';

interface Lists {
  watch: (Watch & { asks_if_linked?: boolean })[];
  home: Watch;
  programs: Watch;
  git_configs: string[];
  named: string[];
  hook_runners: string[];
}

export function loadLists(): Lists {
  return JSON.parse(readFileSync(join(packageFolder, 'dist/watched.json'), 'utf8'));
}

/** Whether a path, from the top of the workspace, is of a file that other programs run unasked. */
export function namedMatcher(): (path: string) => boolean {
  const matches = pathMatcher(loadLists().named);
  return (path) => matches(path) && !path.includes('node_modules/');
}
