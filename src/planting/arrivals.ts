// A `.git` means something else at each place: its hooks and the folder that it leads to may be named from there.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readRegularFile } from '../agents/documents.ts';
import type { Change, PluginHost } from '../broker/plugin.ts';
import { O } from '../linux/files.ts';
import { folderOf, isWithin } from '../policy/paths.ts';
import { resolveExisting } from '../runtime/places.ts';
import { gitFolderOf } from './git.ts';
import { exists, type WatchMap } from './map.ts';
import type { Question } from './protocol.ts';
import type { Step } from './steps.ts';

export class Arrivals {
  /** The `.git` files that the run wrote, or moved so that they lead elsewhere. */
  private readonly pointers = new Set<string>();

  /** For a `.git` that is made or moved. A file's new content is judged when it is read. */
  judge(map: WatchMap, { path, from, type }: Step, change: Change): Question | undefined {
    const tree = folderOf(path);
    map.expectRepository(tree);
    const { other, path: to } = change;
    const now = (later: string) => (other && isWithin(later, to) ? other + later.slice(to.length) : later);
    const folder = type === O.S_IFREG && from ? gitFolderOf(tree, from) : (from ?? path);
    const oldTree = from?.endsWith('/.git') ? folderOf(from) : undefined;
    if (type === O.S_IFREG) {
      const isSame = oldTree && !this.pointers.has(`${oldTree}/.git`) && gitFolderOf(oldTree) === folder;
      if (!isSame) this.pointers.add(path);
      if (!from) return undefined;
      if (!isSame && map.isScratch(folder)) return { path, lines: [`let it lead to ${folder}`] };
    }
    const hooks = map.newHooks(now(folder), tree, now, oldTree);
    return hooks.length > 0 ? { path, lines: hooks.map((hook) => `let git run ${hook}`) } : undefined;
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
