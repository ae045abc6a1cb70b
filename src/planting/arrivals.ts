// A `.git` means something else at each place: its hooks, included files, programs and the folder that it leads to may be named from there.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readRegularFile } from '../agents/documents.ts';
import type { Change, PluginHost } from '../broker/plugin.ts';
import { AT_FDCWD, hasNoWriter, identityOf, O, statusAt } from '../linux/files.ts';
import { folderOf, isWithin } from '../policy/paths.ts';
import { resolveExisting } from '../runtime/places.ts';
import { gitFolderOf } from './git.ts';
import { exists, type WatchMap } from './map.ts';
import type { Question } from './protocol.ts';
import type { Step } from './steps.ts';

/** The settings in a config file that are not known to be harmless. */
type Guarded = (content: Buffer, folder: string) => string[];

/** Each of these is judged by what it leads to. */
const JUDGED_APART = /^(include(if\..*)?\.path|core\.hookspath) = /;
/** A switch, a number, an address, a program by its full path, or one of git's own. */
const SAME_ANYWHERE =
  /^[^=]* = (true|false|\d*|https?:[^\s;&|`$]*|~?\/[\w./-]*|store|cache|git-lfs [\w-]+( --skip)?( -- %f)?)$/;

/** Where a path's content lies before the change. */
function before({ other, path: to }: Change): (later: string) => string {
  return (later) => {
    if (other && isWithin(later, to)) return other + later.slice(to.length);
    return other && isWithin(later, other) ? to + later.slice(other.length) : later;
  };
}

function identityAt(path: string): string | undefined {
  const status = statusAt(AT_FDCWD, path);
  return status && identityOf(status);
}

export class Arrivals {
  /** The work tree that each `.git` had when it last bore that name. */
  private readonly trees = new Map<string | undefined, string>();
  /** The `.git` files that the run wrote, or moved so that they lead elsewhere. */
  private readonly pointers = new Set<string>();

  constructor(private readonly guarded: Guarded) {}

  leave(path: string): void {
    this.trees.set(identityAt(path), folderOf(path));
  }

  /** For a config that moves with its git folder: what it includes from there is watched already, or harmless. */
  judgeIncludes(map: WatchMap, { path, from = path }: Step, change: Change): Question | undefined {
    const now = before(change);
    const [files, earlier] = [map.includedBy([path], now), map.includedBy([from], (file) => file)];
    const lines = files.flatMap((file) => {
      const source = now(file);
      const status = statusAt(AT_FDCWD, source);
      const isSame = earlier.includes(source) && (source === file || resolveExisting(source) === source);
      const isOpenToRun = map.isScratch(source) || map.isProjects(source) || source !== file;
      if (!status || (isSame && (!isOpenToRun || map.find(source)[0]?.watch.format === 'git'))) return [];
      const isSettled = resolveExisting(source) === source && status.links === 1 && hasNoWriter(source);
      const content = isSettled && readRegularFile(source);
      const settings = content ? this.guarded(content, folderOf(path)) : ['whatever it holds'];
      return settings.map((setting) => `let git take from ${file}: ${setting}`);
    });
    map.watchConfigs(files.filter((file) => !earlier.includes(file)));
    return lines.length > 0 ? { path, lines } : undefined;
  }

  /** Git starts its programs in the work tree, where any word of theirs may name a file. */
  private programsIn(map: WatchMap, folder: string, { path, from = path, type }: Step, change: Change): string[] {
    const [tree, now] = [folderOf(path), before(change)];
    const oldTree = from.endsWith('/.git') ? folderOf(from) : this.trees.get(identityAt(from));
    if (oldTree === tree) return [];
    const keepsTree = oldTree === now(tree);
    const isHarmless = (setting: string) =>
      JUDGED_APART.test(setting) ||
      SAME_ANYWHERE.test(setting) ||
      (setting.startsWith('core.worktree = ') && type === O.S_IFREG) ||
      // An alias without `!` only gives git its arguments.
      /^alias\.[\w-]+ = "?(status|log|checkout|switch|branch|commit|diff|show|add)\b/.test(setting) ||
      (keepsTree && !/\.\.(\/|[\s;"']|$)/.test(setting));
    return map
      .configsOf(folder, now)
      .flatMap((file) => this.guarded(readRegularFile(now(file)) ?? Buffer.alloc(0), folder))
      .filter((setting) => !isHarmless(setting));
  }

  /** For a `.git` that is made or moved. A file's new content is judged when it is read. */
  judge(map: WatchMap, step: Step, change: Change): Question | undefined {
    const { path, from, type } = step;
    const tree = folderOf(path);
    map.expectRepository(tree);
    const now = before(change);
    const folder = type === O.S_IFREG && from ? gitFolderOf(tree, from) : (from ?? path);
    const oldTree = from?.endsWith('/.git') ? folderOf(from) : undefined;
    if (type === O.S_IFREG) {
      const isSame = oldTree && !this.pointers.has(`${oldTree}/.git`) && gitFolderOf(oldTree) === folder;
      if (!isSame) this.pointers.add(path);
      if (!from) return undefined;
      if (!isSame && map.isScratch(folder)) return { path, lines: [`let it lead to ${folder}`] };
    }
    const isFile = type === O.S_IFREG;
    const hooks = map.newHooks(isFile ? now(folder) : folder, tree, now, oldTree);
    const programs = from ? this.programsIn(map, isFile ? folder : path, step, change) : [];
    const lines = [...hooks.map((hook) => `let git run ${hook}`), ...programs.map((one) => `apply in ${tree}: ${one}`)];
    return lines.length > 0 ? { path, lines } : undefined;
  }

  /** A later run could put any repository where a `.git` file leads to none. */
  takeBack(map: () => WatchMap, accepted: Set<string>, keptFolder: string, host: PluginHost): void {
    for (const [index, path] of [...this.pointers].entries()) {
      try {
        const content = accepted.has(path) || resolveExisting(path) !== path ? undefined : readRegularFile(path);
        const folder = gitFolderOf(folderOf(path));
        if (!content || folder === path || (exists(`${folder}/HEAD`) && !map().isScratch(folder))) continue;
        const kept = join(keptFolder, `git-file-${index}`);
        mkdirSync(keptFolder, { recursive: true });
        writeFileSync(kept, content);
        rmSync(path);
        const reason = `it led to ${folder}, which is missing or temporary. Its content is in ${kept}`;
        host.tell('planting.rejected', { path, reason, isRemoved: true });
      } catch (error) {
        host.tell('planting.rejected', { path, reason: `check where it leads (${(error as Error).message})` });
      }
    }
  }
}
