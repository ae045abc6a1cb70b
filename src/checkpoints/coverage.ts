// The kinds of path that a checkpoint or a proposal treats apart.
import { escapeGlob } from '../policy/globs.ts';
import type { PolicyInput } from '../policy/input.ts';
import { pathMatcher } from '../policy/path-map.ts';
import { isWithin } from '../policy/paths.ts';
import { isIgnored, type Where } from './ignore.ts';

const IN_GIT_FOLDER = /^\/|(?:^|\/)\.git(?:\/|$)/i;
const REBUILT = /(?<=^|\/)(?:node_modules|target|\.venv)(?=\/|$)/g;

/** Plans are the record of the work, and no part of it. */
export function isPlan(path: string): boolean {
  return isWithin(path, '.planguard/plans');
}

/** The outermost entry named `.git` that a path is or lies in. */
export function gitFolderOf(path: string): string | undefined {
  return /^(?:.*?\/)??\.git(?=\/|$)/is.exec(path)?.[0];
}

/** Whether a path of a store lies in a git folder. Those outside the tree are the only whole paths. */
export function isGits(path: string): boolean {
  return IN_GIT_FOLDER.test(path);
}

export interface RebuiltFolders {
  /** The ignored folder that a tool rebuilds, if the path is one or lies in one. */
  of(path: string, isFolder: boolean): string | undefined;
}

export function findRebuiltFolders(where: Where): RebuiltFolders {
  const ignored = new Map<string, boolean>();
  return {
    of(path, isFolder) {
      REBUILT.lastIndex = 0;
      while (REBUILT.test(path)) {
        const folder = path.slice(0, REBUILT.lastIndex);
        if (folder === path && !isFolder) break;
        // A virtual environment may ignore itself, with a `*` of its own.
        if (!ignored.has(folder)) ignored.set(folder, isIgnored(where, `${folder}/any entry`, false));
        if (ignored.get(folder)) return folder;
      }
      return undefined;
    },
  };
}

/** A workspace such as the home folder holds the agent's state and the run's temp folder, which are not the work. */
export function ownFilesMatcher({ places, agent }: PolicyInput): ((path: string) => boolean) | undefined {
  const inside = `${escapeGlob(places.workspace).replace(/\/$/, '')}/`;
  const own = [...agent.state, ...agent.scratch, `${escapeGlob(places.temp)}/**`];
  const globs = own.filter((glob) => glob.startsWith(inside)).map((glob) => glob.slice(inside.length));
  return globs.length > 0 ? pathMatcher(globs) : undefined;
}
