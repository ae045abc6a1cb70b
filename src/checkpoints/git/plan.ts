// What a rewind does inside git folders. Commits and refs stay: a git folder is rewound only as a whole.
import { gitFolderOf } from '../coverage.ts';
import type { Difference } from '../differences.ts';
import type { Checkpoint, PathHistory } from '../history.ts';
import { line } from '../listing.ts';
import { inspect } from '../state.ts';
import type { Step } from '../steps.ts';

function staysAsItIs(git: string, paths: Map<string, PathHistory>, differences: Difference[], root: string): boolean {
  const [old, now] = [paths.get(git)?.old, inspect(root, git)];
  if (now.kind !== 'folder' && old?.kind !== 'folder') return old?.kind === 'none' && git === '.git';
  const isTouched = () => differences.some(({ path, isConflict }) => isConflict && gitFolderOf(path) === git);
  if (old && old.kind !== 'folder') return git === '.git' || isTouched();
  return inspect(root, `${git}/HEAD`).kind !== 'none' && now.kind === 'folder';
}

export function planGit(
  { store }: Checkpoint,
  differences: Difference[],
  paths: Map<string, PathHistory>,
  _options: { git?: boolean },
): { steps: Step[]; lines: string[]; notes: string[] } {
  const inside = differences.filter(({ path }) => !path.startsWith('/'));
  const folders = new Set(inside.flatMap(({ path }) => gitFolderOf(path) ?? []));
  for (const git of folders) if (staysAsItIs(git, paths, inside, store.root)) folders.delete(git);
  const steps = inside
    .filter(({ path, isConflict }) => !isConflict && folders.has(gitFolderOf(path) as string))
    .map(({ path, old, now }) => ({ path, from: now, to: old }));
  const lines = [...folders].map((git) => line(paths.get(git)?.old.kind === 'none' ? 'remove' : 'restore', git));
  return { steps, lines, notes: [] };
}
