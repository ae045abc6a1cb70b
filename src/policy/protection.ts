// What no mode, rule or answer lets a run change.
import { folderOf, isBelow, isWithin } from './paths.ts';
import type { Places, Verdict, WriteOperation, WriteRequest } from './types.ts';

const refusal = (rule: string, reason: string): Verdict => ({
  decision: 'deny',
  source: 'guard',
  rule,
  reason,
  final: true,
});
const PROTECTED = refusal('protected', "planguard's own rules, state and program are never writable");
const ON_THE_WAY = refusal('protected', "planguard's own files, or files that this run must not change, lie below it");
const OWN_TEMP = refusal('protected', "the run's temp folder stays until the run ends");
const READ_ONLY = refusal('read-only', 'this run works in a copy, and the original stays as it is');

/** These can't move a folder, replace it, or shut anyone out of it. */
const HARMLESS_ABOVE = new Set<WriteOperation>(['mkdir', 'rmdir', 'times', 'chmod', 'chown', 'xattr']);

export interface Protection {
  judge(request: WriteRequest): Verdict | undefined;
  liesBelow(folder: string): boolean;
}

export function findProtection({
  protectedPaths,
  readOnlyTrees,
  workspace,
  original = workspace,
  temp,
}: Places): Protection {
  // The workspace stays where it is too: its rules and its checkpoints go by its path.
  const ancestors = new Set<string>();
  for (const path of [...protectedPaths, ...readOnlyTrees, `${workspace}/`, `${original}/`]) {
    for (let folder = folderOf(path); !ancestors.has(folder); folder = folderOf(folder)) ancestors.add(folder);
  }
  // A worktree may lie inside the tree that it was made from.
  const isReadOnly = (path: string, tree: string) =>
    isWithin(path, tree) && ![workspace, temp].some((own) => isBelow(own, tree) && isWithin(path, own));
  return {
    judge({ path, operation, locksOut }) {
      if (protectedPaths.some((one) => isWithin(path, one))) return PROTECTED;
      if (readOnlyTrees.some((tree) => isReadOnly(path, tree))) return READ_ONLY;
      // planguard puts files there by name, so no link may take its place.
      if (path === temp && (operation === 'rmdir' || operation.startsWith('rename'))) return OWN_TEMP;
      return ancestors.has(path) && (locksOut || !HARMLESS_ABOVE.has(operation)) ? ON_THE_WAY : undefined;
    },
    liesBelow: (folder) => ancestors.has(folder),
  };
}
