// Which watch a path falls under, by every name that it goes by.
import { readdirSync } from 'node:fs';
import { basename, isAbsolute, join, resolve } from 'node:path';
import { readRegularFile } from '../agents/documents.ts';
import { scriptsNamed } from '../agents/scripts.ts';
import { AT_FDCWD, statusAt } from '../linux/files.ts';
import { escapeGlob } from '../policy/globs.ts';
import type { PolicyInput } from '../policy/input.ts';
import { PathMap, pathMatcher } from '../policy/path-map.ts';
import { folderOf, isBelow, isWithin } from '../policy/paths.ts';
import { expandPath, fixedPartOf } from '../policy/rule-paths.ts';
import type { Places, Watch } from '../policy/types.ts';
import { protectionOf, resolveExisting } from '../runtime/places.ts';
import { findGitFolders } from '../runtime/workspace.ts';
import { gitFolderOf, isInGitFolder, namedBy } from './git.ts';
import { linkedIn, turnsOf } from './links.ts';
import { loadLists } from './lists.ts';
import { isExecutable } from './watched-file.ts';

export interface Place {
  watch: Watch;
  glob: string;
  /** The glob as it was given, before links were followed. */
  name: string;
  /** The part of the glob before its first wildcard. */
  root: string;
  rank: number;
  isExcepted?: (below: string) => boolean;
}

export const exists = (path: string): boolean => statusAt(AT_FDCWD, path) !== undefined;

/** Those that git runs from the git folder. */
const BARE_HOOKS = '{pre-*,post-*,update,proc-receive,push-to-checkout,reference-transaction}';
/** The home folder's dotted folders hold whole caches. Start-up folders are searched to any depth. */
const MAX_HOME_LINK_DEPTH = 2;

/** A file that is not executable is switched off in one folder, and read by a hook in another. */
const hookKey = (path: string, runs: boolean, content: unknown): string =>
  `${path
    .split('/')
    .slice(runs ? -1 : -2)
    .join('/')}\n${content}`;

/** A worktree's git folder takes its config from the common one. */
const withCommon = (folder: string): string[] =>
  basename(folderOf(folder)) === 'worktrees' ? [folder, resolve(folder, '../..')] : [folder];

export class WatchMap {
  /** The name and content of each hook that the user has. */
  private readonly knownHooks = new Set<string>();
  private readonly lists = loadLists();
  private readonly map = new PathMap<Place>();
  private readonly places: Places;
  private readonly visited = new Set<string>();
  /** Work trees whose `.git` is on its way. */
  private readonly expected = new Set<string>();
  /** What start-up files lead to in the workspace. It gives way to the user, but not to the project. */
  private readonly linked: Watch = { paths: [], yields: true };
  private readonly isProposal: boolean;
  private count = 0;

  constructor({ places, agent }: PolicyInput, isProposal: boolean) {
    this.isProposal = isProposal;
    this.places = places;
    const { watch, home, programs } = this.lists;
    if (isWithin(places.home, places.workspace)) {
      const dotted = this.list(places.home).filter((path) => basename(path).startsWith('.'));
      this.add(home, [...this.expand(home.paths), ...linkedIn(dotted, places, MAX_HOME_LINK_DEPTH)]);
    }
    for (const folder of new Set(places.variables.PATH?.split(':'))) {
      if (!folder.startsWith('/')) continue;
      // The system's folders are large, and no link in them leads to a cache.
      const links = isBelow(folder, places.home) ? this.list(folder, true) : [];
      this.add(programs, [`${escapeGlob(folder)}/*`, ...links.map(escapeGlob)]);
    }
    for (const { paths, asks_if_linked } of watch.filter((one) => one.yields && !one.allow && !one.writers)) {
      const targets = linkedIn(
        this.expand(paths).map(fixedPartOf),
        places,
        asks_if_linked ? undefined : MAX_HOME_LINK_DEPTH,
      );
      this.add(asks_if_linked ? this.linked : programs, targets);
    }
    for (const one of [...watch, ...(agent.watches ?? [])]) this.add(one, this.expand(one.paths));
    const isState = pathMatcher([...agent.state, ...agent.likelyState]);
    const scripts = scriptsNamed(agent.watches ?? [], places).filter(
      (path) => isState(path) && !this.find(path)[0]?.watch.format,
    );
    this.add({ paths: [] }, scripts.map(escapeGlob));
    this.visit(places.workspace);
  }

  /** The places that hold a path, the deciding one first. `willExist` looks ahead to after a change. */
  find(path: string, willExist: (path: string) => boolean = exists): Place[] {
    const { workspace } = this.places;
    const applies = ({ watch, root, isExcepted }: Place) => {
      if (isExcepted?.(root === '/' ? path : path.slice(root.length))) return false;
      // Git's own files in a proposal's copy are never applied.
      if (root === '/' && this.isProposal && isWithin(path, workspace)) return false;
      if (root === '/') return !this.isScratch(path) && (!watch.in_git_folder || isInGitFolder(path, willExist));
      if (this.isLeftToProject(watch, path)) return false;
      // A workspace that lies in such a folder is the user's choice, and its mode decides.
      return !(isWithin(path, workspace) && isBelow(workspace, root));
    };
    for (const tree of this.expected) {
      if (!isBelow(path, tree) || !exists(`${gitFolderOf(tree)}/HEAD`)) continue;
      this.expected.delete(tree);
      this.visited.delete(tree);
      this.visit(tree);
    }
    if (path.endsWith('/.git')) this.visited.delete(folderOf(path));
    else if (willExist === exists && !this.isScratch(path)) this.visit(folderOf(path));
    return this.map
      .find(path)
      .filter(applies)
      .sort((a, b) => b.rank - a.rank);
  }

  /** Whether only its place in the project keeps a path from being watched, as with a program on PATH. */
  yieldsToProject(path: string): boolean {
    const { workspace } = this.places;
    return (
      this.isProjects(path) &&
      this.map
        .find(path)
        .some(({ watch, root }) => watch.yields && !watch.allow && !watch.writers && !isBelow(workspace, root))
    );
  }

  /** Whether it is watched only for lying among the home folder's settings. */
  isHomes({ watch }: Place): boolean {
    return watch === this.lists.home;
  }

  /** A copy of a hook that the user has is nothing new, and nor is a hook manager's stock script. */
  isKnownHook(path: string, content: string, runs: boolean): boolean {
    const digest = () => process.getBuiltinModule('node:crypto').hash('sha256', content);
    if (basename(folderOf(path)) === '_' && this.lists.hook_runners.includes(digest())) return true;
    return [true, runs].some((how) => this.knownHooks.has(hookKey(path, how, content)));
  }

  /** Whether another work tree would give this git folder other hooks. */
  hasHooksInTree(folder: string): boolean {
    return !this.namedFor(withCommon(folder), folder).hooks.every(isAbsolute);
  }

  /** The watch for what git takes from elsewhere in place of its own hooks or config. */
  like(format: 'text' | 'git'): Watch {
    const own = this.lists.watch.find((one) => one.in_git_folder && one.format === format);
    return { ...own, paths: [], in_git_folder: false };
  }

  watchConfigs(files: string[]): void {
    const turns = files.flatMap((file) => turnsOf(file, this.places.workspace));
    this.add(this.like('git'), [...turns, ...files.map(escapeGlob)]);
  }

  /** The config files of a git folder, and all that they include. */
  configsOf(folder: string, now: (path: string) => string): string[] {
    const own = withCommon(folder).flatMap((one) => [`${one}/config`, `${one}/config.worktree`]);
    return [...own, ...this.includedBy(own, now)];
  }

  includedBy(configs: string[], now: (path: string) => string): string[] {
    return namedBy(configs, '/', this.places.home, now).configs;
  }

  expectRepository(tree: string): void {
    this.expected.add(tree);
  }

  /** The hooks that a git folder would gain in this tree. `now` says where a path's content lies before the change. */
  newHooks(folder: string, tree: string, now = (path: string) => path, oldTree?: string): string[] {
    const isKept = (name: string) =>
      oldTree && !this.isScratch(oldTree) && now(resolve(tree, name)) === resolve(oldTree, name);
    return this.namedFor(withCommon(folder), tree)
      .hooks.filter((name) => !isAbsolute(name) && !isKept(name))
      .flatMap((name) => this.list(now(resolve(tree, name))))
      .filter((hook) => !this.isKnownHook(hook, String(readRegularFile(hook)), isExecutable(resolveExisting(hook))));
  }

  /** In the workspace, unless that is or holds the home folder. */
  isProjects(path: string): boolean {
    const { workspace, home } = this.places;
    return isWithin(path, workspace) && !isWithin(home, workspace);
  }

  /** Whether a link here would decide what a watched path holds. */
  leadsThrough(path: string, isWanted = () => false): boolean {
    return [...this.map.findThrough(path)].some(
      ({ watch }) => watch.allow !== 'all' && !this.isLeftToProject(watch, path) && !(watch.yields && isWanted()),
    );
  }

  /** Tests make repositories of every kind in temp folders. One is examined when it leaves them. */
  isScratch(path: string): boolean {
    const { workspace, home, gitFolders, temp, sharedTemps } = this.places;
    const holds = (folder: string) => isWithin(path, folder);
    return !holds(workspace) && (holds(temp) || (sharedTemps.some(holds) && !holds(home) && !gitFolders.some(holds)));
  }

  private isLeftToProject(watch: Watch, path: string): boolean {
    return watch.yields === true && watch !== this.linked && this.isProjects(path);
  }

  private expand(patterns: string[]): string[] {
    return patterns.flatMap((pattern) => expandPath(pattern, this.places) ?? []);
  }

  private add(watch: Watch, globs: string[]): void {
    const rank = ++this.count;
    const isExcepted = watch.except && pathMatcher(watch.except.map((name) => name.replace(/\/$/, '/**')));
    for (const name of globs) {
      const fixed = fixedPartOf(name);
      const rest = fixed === '/' ? name.split('/').slice(1) : name.split('/').slice(fixed.split('/').length);
      for (const root of resolveExisting(fixed) === fixed ? [fixed] : protectionOf(fixed)) {
        const glob = join(escapeGlob(root), ...rest);
        this.map.add(glob, { watch, glob, name, root, rank, isExcepted });
      }
    }
  }

  private list(folder: string, onlyLinks = false): string[] {
    try {
      const entries = readdirSync(folder, { withFileTypes: true });
      return entries.filter((entry) => !onlyLinks || entry.isSymbolicLink()).map(({ name }) => join(folder, name));
    } catch {
      return [];
    }
  }

  private namedFor(folders: string[], tree: string): ReturnType<typeof namedBy> {
    const own = folders.flatMap((folder) => [`${folder}/config`, `${folder}/config.worktree`]);
    return namedBy([...this.expand(this.lists.git_configs).map(fixedPartOf), ...own], tree, this.places.home);
  }

  /** Before the first change in a work tree, learns where its config has git look for hooks and more config. */
  private visit(tree: string): void {
    if (this.visited.has(tree)) return;
    this.visited.add(tree);
    if (tree !== '/') this.visit(folderOf(tree));
    if (!exists(`${tree}/.git`)) return;
    const folders = [...new Set([...findGitFolders(tree), ...withCommon(gitFolderOf(tree))])];
    const { configs, templates, trees, hooks: named } = this.namedFor(folders, tree);
    const from = (bases: string[]) => [...new Set(bases.flatMap((base) => named.map((path) => resolve(base, path))))];
    const hooks = from(trees);
    // For a push that comes in, a relative path starts at the git folder.
    const bare = from(folders).filter((folder) => !hooks.includes(folder));
    const all = [...hooks, ...folders.map((folder) => `${folder}/hooks`)];
    for (const hook of [...all, ...templates].flatMap((folder) => this.list(folder)))
      this.knownHooks.add(hookKey(hook, isExecutable(resolveExisting(hook)), readRegularFile(hook)));
    const links = [
      ...all.flatMap((folder) => this.list(folder, true)),
      ...folders.map((folder) => `${folder}/hooks`).filter((one) => resolveExisting(one) !== one),
    ];
    const globs = hooks.map((folder) => escapeGlob(folder) + (isWithin(tree, folder) ? '/*' : '/**'));
    globs.push(...bare.map((folder) => `${escapeGlob(folder)}/${BARE_HOOKS}`));
    const turns = [...links, ...all].flatMap((path) => turnsOf(path, this.places.workspace));
    this.add(this.like('text'), [...globs, ...turns, ...links.map((link) => `${escapeGlob(link)}/**`)]);
    this.watchConfigs(configs);
  }
}
