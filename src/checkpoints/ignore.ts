// git's ignore files, read without running git.
import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { escapeGlob } from '../policy/globs.ts';
import { pathMatcher } from '../policy/path-map.ts';
import type { Places } from '../policy/types.ts';
import { codeOf } from '../runtime/failure.ts';
import { findGitFolders } from '../runtime/workspace.ts';
import { childOf, parentOf, readEntry, walk } from './tree.ts';

const LARGEST_FILE = 1 << 20;

export type Where = Pick<Places, 'workspace' | 'home' | 'gitFolders' | 'variables'>;

/** The text that an ignore file had at another time, if it has changed. */
type Earlier = (path: string) => string | undefined;

interface Rule {
  /** Relative to the workspace. */
  glob: string;
  ignored: boolean;
  foldersOnly: boolean;
  matches(path: string): boolean;
}

function parseRules(text: string, folder: string): Rule[] {
  return text.split(/\r?\n/).flatMap((written) => {
    const line = written.replace(/(?<![\\ ]) +$/, '');
    const ignored = !line.startsWith('!');
    const body = line.slice(ignored ? 0 : 1).replace(/\/$/, '');
    if (line.startsWith('#') || /^\/*$/.test(body) || body.length > 1000) return [];
    const anchored = body.includes('/') ? body.replace(/^\//, '') : `**/${body}`;
    // For git, braces are plain text, and `a/**` does not match `a` itself.
    const own = anchored.replace(/\\.|[{}]/gs, (found) => found.padStart(2, '\\')).replace(/\/\*\*$/, '/**/*');
    const glob = childOf(escapeGlob(folder), own);
    return [{ glob, ignored, foldersOnly: line.endsWith('/'), matches: pathMatcher([glob]) }];
  });
}

/** Like git, takes a file that can't be read as empty. */
function readText(root: string, path: string): string {
  try {
    return new TextDecoder().decode(readEntry(root, path, LARGEST_FILE));
  } catch (error) {
    if (codeOf(error) === 'EACCES') return '';
    throw error;
  }
}

function readSetting(file: string): string {
  return existsSync(file) ? readText('/', realpathSync.native(file).slice(1)) : '';
}

/** The user's excludes file and the repository's, weakest first. */
function sharedRules({ home, gitFolders, variables, workspace }: Where, earlier?: Earlier): Rule[] {
  const settings = join(variables.XDG_CONFIG_HOME || join(home, '.config'), 'git');
  const common = gitFolders.slice(-1);
  const configs = [join(settings, 'config'), join(home, '.gitconfig'), ...common.map((git) => join(git, 'config'))];
  const named = configs.flatMap((file) => /^[ \t]*excludesfile *= *"?([^"\r\n]+)/im.exec(readSetting(file))?.[1] ?? []);
  const excludes = named.at(-1)?.trim().replace(/^~/, home) ?? join(settings, 'ignore');
  const files = [excludes, ...common.map((git) => join(git, 'info/exclude'))];
  return files.flatMap((file) => parseRules(earlier?.(file.replace(`${workspace}/`, '')) ?? readSetting(file), ''));
}

function rulesOf(workspace: string, folder: string, earlier?: Earlier): Rule[] {
  const file = childOf(folder, '.gitignore');
  return parseRules(earlier?.(file) ?? readText(workspace, file), folder);
}

function ignores(rules: Rule[], path: string, isFolder: boolean): boolean {
  return rules.findLast((rule) => (isFolder || !rule.foldersOnly) && rule.matches(path))?.ignored ?? false;
}

/** A test of whether git ignores a path, which is relative to the workspace and need not exist. */
export function ignoreMatcher(where: Where, earlier?: Earlier): (path: string, isFolder: boolean) => boolean {
  // The rules in force in each folder; undefined in an ignored one.
  const inForce = new Map<string, Rule[] | undefined>([
    ['', [...sharedRules(where, earlier), ...rulesOf(where.workspace, '', earlier)]],
  ]);
  const rulesIn = (folder: string): Rule[] | undefined => {
    if (!inForce.has(folder)) {
      const above = rulesIn(parentOf(folder));
      const isOpen = above && !ignores(above, folder, true);
      inForce.set(folder, isOpen ? [...above, ...rulesOf(where.workspace, folder, earlier)] : undefined);
    }
    return inForce.get(folder);
  };
  return (path, isFolder) => {
    const rules = rulesIn(parentOf(path));
    return !rules || ignores(rules, path, isFolder);
  };
}

/** The same for one path, with the ignore files read afresh. */
export function isIgnored(where: Where, path: string, isFolder: boolean): boolean {
  return ignoreMatcher(where)(path, isFolder);
}

export function whereOf(workspace: string): Where {
  return { workspace, home: homedir(), gitFolders: findGitFolders(workspace), variables: process.env };
}

/**
 * All of the workspace's ignore rules as absolute globs, of which the last that matches a path decides. Where globs
 * can't say what git means (below a folder that a `!` rule names), they err towards "not ignored".
 */
export function ignoreGlobs(where: Where): { glob: string; ignored: boolean }[] {
  const { workspace } = where;
  const all = [...sharedRules(where), ...rulesOf(workspace, '')];
  const inForce = new Map([['', [...all]]]);
  const lookalikes: string[] = [];
  walk(workspace, '', (path, stats) => {
    const rules = inForce.get(parentOf(path)) ?? [];
    if (!stats.isDirectory()) {
      // A glob can't tell the file `build` from the folder that `build/` means.
      const folderRule = rules.some((rule) => rule.foldersOnly && rule.matches(path));
      if (folderRule && !ignores(rules, path, false)) lookalikes.push(escapeGlob(path));
      return false;
    }
    if (/(^|\/)\.git$/.test(path) || ignores(rules, path, true)) return false;
    const own = rulesOf(workspace, path);
    all.push(...own);
    inForce.set(path, own.length > 0 ? [...rules, ...own] : rules);
    return true;
  });
  return [
    ...all.flatMap(({ glob, ignored }) => [glob, `${glob}/**/*`].map((form) => ({ glob: form, ignored }))),
    ...lookalikes.map((glob) => ({ glob, ignored: false })),
  ].map(({ glob, ignored }) => ({ glob: `${escapeGlob(workspace)}/${glob}`, ignored }));
}
