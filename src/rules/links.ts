// A request names a real path, so a rule that leads through a symbolic link also needs the place behind the link.

import { escapeGlob } from '../policy/globs.ts';
import type { Rule } from '../policy/input.ts';
import { lazy } from '../policy/lazy.ts';
import { pathMatcher } from '../policy/path-map.ts';
import { folderOf, isBelow, isWithin } from '../policy/paths.ts';
import { expandPath, fixedPartOf, type PathContext, quoteVariables } from '../policy/rule-paths.ts';
import { isStrict } from '../policy/rulebook.ts';
import { sharedTempFolders } from '../runtime/folders.ts';
import { realPlace, statusOf } from '../runtime/real-place.ts';

/** The target of a link, the path itself for any other entry, and undefined for what is missing or unreadable. */
function step(path: string): string | undefined {
  const status = statusOf(path);
  return status?.isSymbolicLink() ? realPlace(path, true) : status && path;
}

/** Where the links of a run's deny and prompt rules have led. A run can move a link, and have the rules loaded again. */
export type LinkMemory = Map<string, string[]>;

export function followLinks(rules: Rule[], places: PathContext, memory: LinkMemory = new Map()): Rule[] {
  const { workspace, home } = places;
  const steps = new Map<string, string | undefined>();
  const temps = lazy(sharedTempFolders);
  const opened = lazy(() =>
    rules
      .flatMap((rule) => (rule.effect === 'allow' || rule.effect === 'exception' ? (rule.writes ?? []) : []))
      .flatMap((pattern) => expandPath(pattern, places) ?? []),
  );
  const isOpened = (folder: string) =>
    pathMatcher(opened().filter((glob) => isWithin(folder, fixedPartOf(glob))))(folder);
  const mayBePlanted = (link: string) =>
    isWithin(link, workspace) ||
    isOpened(folderOf(link)) ||
    (!isWithin(link, home) && temps().some((temp) => isWithin(link, temp)));

  /** A rule that loosens follows only links that no run could have made. */
  function realGlob(pattern: string, loosens: boolean, keepsLast: boolean): string[] {
    const glob = expandPath(pattern, places);
    if (!glob?.startsWith('/')) return [];
    const fixed = fixedPartOf(glob);
    const start = [workspace, home].find((folder) => folder !== '/' && isWithin(fixed, folder)) ?? '';
    const parts = glob.split('/');
    let [real, depth, moved] = [start, start.split('/').length, false];
    for (const name of fixed.split('/').slice(depth)) {
      const path = `${real}/${name}`;
      if (!steps.has(path)) steps.set(path, step(path));
      const next = steps.get(path);
      if (next === undefined) break;
      if (next !== path && ((keepsLast && depth === parts.length - 1) || (loosens && mayBePlanted(path)))) break;
      [real, depth, moved] = [next, depth + 1, moved || next !== path];
    }
    if (!moved) return [];
    // Relative, so that it also holds in a proposal's copy of the workspace.
    const base = isBelow(real, workspace) ? `./${real.slice(workspace.length + 1)}` : real;
    return [quoteVariables([escapeGlob(base), ...parts.slice(depth)].join('/'))];
  }

  function everyRealGlob(pattern: string, keepsLast: boolean): string[] {
    const key = `${keepsLast} ${pattern}`;
    const globs = [...new Set([...(memory.get(key) ?? []), ...realGlob(pattern, false, keepsLast)])];
    if (globs.length > 0) memory.set(key, globs);
    return globs;
  }

  const hasPath = ([program]: string[]) => program?.includes('/') === true;

  return rules.map((rule) => {
    const namesProgram = rule.origin !== 'shipped' && rule.commands?.some(hasPath);
    if (rule.effect === 'quiet' || !(rule.writes || rule.reads || rule.sockets || namesProgram)) return rule;
    const loosens = !isStrict(rule);
    const withReal = (patterns: string[] | undefined, keepsLast: boolean) =>
      patterns?.flatMap((pattern) => [
        pattern,
        ...(loosens ? realGlob(pattern, true, keepsLast) : everyRealGlob(pattern, keepsLast)),
      ]);
    // `/bin/rm` is `/usr/bin/rm`, but not the busybox that it may be a link to.
    const commands = rule.commands?.flatMap((words) =>
      hasPath(words) ? (withReal(words.slice(0, 1), true) ?? []).map((program) => words.with(0, program)) : [words],
    );
    return {
      ...rule,
      commands,
      writes: withReal(rule.writes, loosens),
      reads: withReal(rule.reads, false),
      sockets: withReal(rule.sockets, false),
    };
  });
}
