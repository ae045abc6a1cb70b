// A new worktree has only what git tracks. This copies the ignored files that a project needs to run: settings and
// dependencies. They are copies, never links, so nothing that happens in the worktree reaches the workspace.
import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import names from '../../rules/worktree.json';
import { ignoreMatcher, whereOf } from '../checkpoints/ignore.ts';
import { inspect } from '../checkpoints/state.ts';
import { ancestorsOf, childOf, parentOf, walk } from '../checkpoints/tree.ts';
import { fsPath } from '../linux/names.ts';
import { expandBraces } from '../policy/globs.ts';
import type { PolicyInput } from '../policy/input.ts';
import { pathMatcher } from '../policy/path-map.ts';
import { isWithin, nameOf } from '../policy/paths.ts';
import { createPolicy } from '../policy/policy.ts';
import { messageOf } from '../runtime/failure.ts';
import { say } from '../runtime/say.ts';
import { withStores } from '../secrets/stores.ts';
import { plainLine } from '../text/plain.ts';
import { copyTree } from './copy.ts';
import { showProgress } from './progress.ts';
import { dataFolder } from './proposal.ts';

/** For one ignored file or folder that holds no dependencies. */
const MAX_MEGABYTES = 50;
const MAX_ENTRIES = 5000;
const MAX_NAMED = 5;

const isDependency = pathMatcher(names.dependencies.flatMap(expandBraces));
const isRebuilt = pathMatcher(names.rebuilt.flatMap(expandBraces));

interface Choice {
  wanted: string[];
  /** Hidden files below those. */
  excluded: string[];
  tooLarge: string[];
}

/** The outermost entries that both trees ignore, and that the new one lacks. */
function findIgnored(workspace: string, tree: string): string[] {
  const [here, there] = [ignoreMatcher(whereOf(workspace)), ignoreMatcher(whereOf(tree))];
  const found: string[] = [];
  walk(workspace, '', (path, stats) => {
    const isFolder = stats.isDirectory();
    // Not a repository or another worktree.
    if (nameOf(path) === '.git' || (isFolder && existsSync(fsPath(join(workspace, path, '.git'))))) return false;
    const { kind } = inspect(tree, path, { hashed: false });
    if (kind !== 'none') return kind === 'folder';
    // A virtual environment may ignore itself, with a `*` of its own.
    const ignoresItself = () =>
      isFolder &&
      !here(path, true) &&
      here(`${path}/.gitignore`, false) &&
      here(`${path}/any`, false) &&
      existsSync(fsPath(join(workspace, path, '.gitignore')));
    if ((here(path, isFolder) && there(path, isFolder)) || ignoresItself()) found.push(path);
    return false;
  });
  return found;
}

function choose(input: PolicyInput, tree: string): Choice {
  const { workspace, protectedPaths, temp } = input.places;
  const policy = createPolicy({ ...input, places: withStores(input.places) });
  const own = [...protectedPaths, temp, dataFolder('proposals'), dataFolder('worktrees')];
  // A rule that names the original's path would not hide the copy from a run that starts in the worktree.
  const isBarred = (path: string) =>
    own.some((one) => isWithin(path, one)) ||
    (policy.hiding().mayHide(path) && policy.judge({ kind: 'read', role: 'command', path }).decision !== 'allow');
  const choice: Choice = { wanted: [], excluded: [], tooLarge: [] };
  for (const top of findIgnored(workspace, tree)) {
    const whole = join(workspace, top);
    if (isRebuilt(nameOf(top)) || isBarred(whole)) continue;
    const { kind, size = 0 } = inspect(workspace, top, { hashed: false });
    const isBounded = !isDependency(nameOf(top));
    let [bytes, entries] = [kind === 'file' ? size : 0, 0];
    const fits = () => !isBounded || (bytes <= MAX_MEGABYTES << 20 && entries <= MAX_ENTRIES);
    if (isBounded || policy.hiding().mayHideBelow(whole) || own.some((one) => isWithin(one, whole))) {
      walk(workspace, top, (path, stats) => {
        [bytes, entries] = [bytes + Number(stats.size), entries + 1];
        // A `.git` file would lead git back to the original's index and branch.
        const isLeftOut = isBarred(join(workspace, path)) || (nameOf(path) === '.git' && !stats.isDirectory());
        if (isLeftOut) choice.excluded.push(path);
        return !isLeftOut && fits();
      });
    }
    (fits() ? choice.wanted : choice.tooLarge).push(top);
  }
  return choice;
}

function listed(paths: string[]): string {
  return paths.slice(0, MAX_NAMED).map(plainLine).join(', ') + (paths.length > MAX_NAMED ? ', ...' : '');
}

/** Each entry arrives whole, from `staging`. A failure is told, and the worktree goes without. */
export async function bringIgnoredFiles(input: PolicyInput, tree: string, staging: string): Promise<void> {
  const { workspace, home } = input.places;
  const progress = showProgress('ignored files to the worktree');
  try {
    // A repository of dotfiles ignores all else that the user has.
    if (isWithin(home, workspace)) return;
    const { wanted, excluded, tooLarge } = choose(input, tree);
    const only = new Map<string, Set<string>>([['', new Set()]]);
    for (const path of wanted.flatMap((top) => [top, ...ancestorsOf(top)]).filter(Boolean))
      only.set(parentOf(path), (only.get(parentOf(path)) ?? new Set<string>()).add(path));
    const copy = join(staging, `${process.pid}`);
    const unreadable = await copyTree({ workspace, copy, movesTo: tree, excluded, only }, undefined, progress.update);
    const copied = wanted.filter((path) => inspect(copy, path, { hashed: false }).kind !== 'none');
    for (const path of copied) renameSync(fsPath(childOf(copy, path)), fsPath(childOf(tree, path)));
    progress.clear();
    if (copied.length > 0) say(`planguard: copied to the worktree: ${listed(copied)}`);
    if (tooLarge.length > 0) say(`planguard: too large to copy to the worktree: ${listed(tooLarge)}`);
    if (unreadable.length > 0) say(`planguard: the worktree lacks what you can't read: ${listed(unreadable)}`);
  } catch (error) {
    progress.clear();
    say(
      `planguard: can't copy the ignored files to the worktree (${plainLine(messageOf(error))}). Copy what it needs.`,
    );
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}
