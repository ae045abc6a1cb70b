import { counted } from '../audit/describe.ts';
import { nameOf } from '../policy/paths.ts';
import { plainLine } from '../text/plain.ts';
import { isSound } from './content.ts';
import { isGits } from './coverage.ts';
import { differencesSince } from './differences.ts';
import { planGit } from './git/plan.ts';
import { trackedPaths } from './git/tracked.ts';
import type { Checkpoint } from './history.ts';
import { ignoreMatcher, whereOf } from './ignore.ts';
import { damageNote } from './listing.ts';
import { byPath } from './steps.ts';
import { ancestorsOf, parentOf } from './tree.ts';
import { type Changes, type FileChange, readVersion, savedVersion } from './versions.ts';

const MAX_IGNORE_FILE = 1 << 20;
const MAX_NAMED = 3;

/** Sets build output apart: what is not tracked, and was ignored before the changes. A file such as `.env` is none. */
export function splitIgnored<Change extends FileChange>(
  root: string,
  changes: Change[],
): Record<'files' | 'ignored', Change[]> {
  const byName = new Map(changes.map((change) => [change.path, change]));
  const earlier = (path: string) => {
    const { old, now } = byName.get(path) ?? {};
    // A tool's new folder may ignore itself.
    const isToolsOwn = /(?:^|\/)(?:\.?venv|\.\w+_cache)\/\.gitignore$/.test(path) && old?.state.kind === 'none';
    const version = isToolsOwn ? now : old;
    return version && new TextDecoder().decode(readVersion(version, MAX_IGNORE_FILE));
  };
  const isIgnored = ignoreMatcher(whereOf(root), earlier);
  let tracked: Set<string> | undefined;
  const isOutput = ({ path, old, now }: Change) => {
    const isFolder = old.state.kind === 'folder' || now.state.kind === 'folder';
    const isSetting = !isFolder && nameOf(path).startsWith('.');
    if (isGits(path) || (isSetting && !path.includes('/'))) return false;
    if (!isIgnored(isSetting ? `${parentOf(path)}/any` : path, isFolder)) return false;
    tracked ??= trackedPaths(root);
    return !tracked.has(path);
  };
  const output = new Set(changes.filter(isOutput));
  return { files: changes.filter((change) => !output.has(change)), ignored: [...output] };
}

export function ignoredNote(ignored: FileChange[]): string[] {
  const files = ignored.filter(({ old, now }) => [old, now].some(({ state }) => /file|link/.test(state.kind)));
  if (files.length === 0) return [];
  const tops = [...new Set(files.map(({ path }) => ancestorsOf(path).at(-2)?.concat('/') ?? path))];
  const named = tops.slice(0, MAX_NAMED).map(plainLine).join(', ') + (tops.length > MAX_NAMED ? ', ...' : '');
  return [`${counted(files.length, 'ignored file')} changed too (${named}). --ignored shows all.`];
}

/** What the run changed after a checkpoint, as the files are now. */
export function changesSince(checkpoint: Checkpoint): Changes {
  const { store } = checkpoint;
  const { differences, paths, rebuilt, unreadable } = differencesSince(checkpoint);
  const all = differences.filter(({ relinks }) => !relinks).sort(byPath);
  const notes = checkpoint.damagedLines > 0 ? [`the run's log is damaged: ${damageNote(checkpoint)}.`] : [];
  const changes = all
    .filter(({ path }) => !path.startsWith('/'))
    .map(({ path, old, now, isConflict }) => {
      const isDamaged = old.blob !== undefined && !isGits(path) && !isSound(store.folder, old);
      if (isDamaged) notes.push(`the saved copy of ${plainLine(path)} is damaged, so it is only named.`);
      const at: [string, string] = [store.root, path];
      return { path, old: isDamaged ? { state: old } : savedVersion(store, old), now: { state: now, at }, isConflict };
    });
  const split = splitIgnored(store.root, changes);
  for (const { path, isConflict } of split.files)
    if (isConflict && !isGits(path)) notes.push(`${plainLine(path)} was edited outside the run too, and shows both.`);
  for (const [path, code] of unreadable) notes.push(`${plainLine(path)} can't be read (${code}), and is not shown.`);
  for (const folder of rebuilt) notes.push(`${plainLine(folder)}/ changed too, and was not saved.`);
  const inGit = all.filter(({ path }) => isGits(path));
  return { ...split, notes: [...notes, ...planGit(checkpoint, inGit, paths, {}).notes] };
}
