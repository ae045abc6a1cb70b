// From a profile's patterns to the paths of this run.
import { lstatSync } from 'node:fs';
import { escapeGlob } from '../policy/globs.ts';
import { isBelow, isWithin } from '../policy/paths.ts';
import { expandPath, fixedPartOf } from '../policy/rule-paths.ts';
import type { AgentAccess, Places } from '../policy/types.ts';
import { resolveExisting } from '../runtime/places.ts';
import { type Arguments, valuesOf } from './arguments.ts';
import { type Document, fill, readDocument } from './documents.ts';
import { withRealGlob } from './real-globs.ts';
import type { Profile } from './schema.ts';

export function expandAll(patterns: string[] | undefined, places: Places): string[] {
  return patterns?.flatMap((pattern) => expandPath(pattern, places) ?? []) ?? [];
}

function isLink(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ?? false;
  } catch {
    return false;
  }
}

/**
 * Each glob, and its like behind the user's own links: dotfiles are often kept elsewhere. A link that a run could have
 * planted, in a cache, a temp folder or the workspace, opens nothing.
 */
export function withRealPlaces(globs: string[], places: Places): string[] {
  const cache = fixedPartOf(expandPath('$XDG_CACHE_HOME', places) ?? '');
  const isPlantable = (path: string) =>
    isBelow(path, cache) ||
    isBelow(path, places.workspace) ||
    (!isWithin(path, places.home) && places.sharedTemps.some((folder) => isBelow(path, folder)));
  const known = new Map([
    ['', ''],
    [places.home, places.home],
  ]);
  function real(path: string): string {
    let found = known.get(path);
    if (found === undefined) {
      const cut = path.lastIndexOf('/');
      found = real(path.slice(0, cut)) + path.slice(cut);
      const target = !isPlantable(path) && isLink(found) ? resolveExisting(found) : undefined;
      if (target !== undefined && !isWithin(target, places.workspace)) found = target;
      known.set(path, found);
    }
    return found;
  }
  return globs.flatMap((glob) => withRealGlob(glob, real));
}

function filesOf(patterns: string[], places: Places): string[] {
  return expandAll(patterns, places).map(fixedPartOf);
}

export interface SettingsLayer {
  document: Document;
  /** It comes with the workspace, so the agent may not trust it. */
  isProjects: boolean;
}

/** The user's settings that say how the agent is launched, the weakest first. */
export function readSettings(profile: Profile, places: Places, given?: Arguments): SettingsLayer[] {
  const patterns = (profile.settings ?? []).flatMap(({ files, urls }) => (urls ? files : []));
  const picker = profile.arguments?.settings_file;
  const value = given && valuesOf(given, picker?.flag).at(-1);
  if (picker && value !== undefined) patterns.push(fill(picker.path, { value: escapeGlob(value) }));
  return patterns.flatMap((pattern) => {
    const document = filesOf([pattern], places).map(readDocument)[0];
    return document ? { document, isProjects: !/^[~$/]/.test(pattern) } : [];
  });
}

export function stateOf(profile: Profile, places: Places): string[] {
  const state = expandAll(profile.state, places);
  const folders = state.filter((glob) => glob.endsWith('/**')).map(fixedPartOf);
  // A settings file may be a link of its own.
  const files = (profile.settings ?? [])
    .flatMap(({ files }) => filesOf(files, places))
    .filter((file) => folders.some((folder) => isBelow(file, folder)));
  return withRealPlaces([...state, ...files.filter(isLink).map(escapeGlob)], places);
}

export function accessOf(profile: Profile, places: Places): Pick<AgentAccess, 'scratch' | 'quiet' | 'sockets'> {
  return {
    scratch: withRealPlaces(expandAll(profile.scratch, places), places),
    quiet: expandAll(profile.quiet, places),
    sockets: expandAll(profile.sockets, places),
  };
}
