// Tools write the workspace's absolute path into what they install. In a copy it must be the copy's path, or its
// tests would run the original's code; and it is turned back when the proposal is applied.
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { isWithin } from '../policy/paths.ts';
import { resolveExisting } from '../runtime/places.ts';

export const LARGEST_RELOCATED = 4 << 20;

const HOLDS_OWN_PATH = new RegExp(
  [
    // Python: editable installs, and the scripts of a virtual environment.
    /\.(?:pth|egg-link)$|(?:^|\/)(?:_+editable_[^/]*\.py|direct_url\.json|pyvenv\.cfg)$/,
    /(?:^|\/)[^/]*(?:env|tox|nox|pixi|conda)[^/]*\/(?:[^/]+\/){0,2}bin\/[^/]+$/,
    // Node: pnpm's shims. CMake: the generated build.
    /(?:^|\/)node_modules\/\.bin\/[^/]+$/,
    /(?:^|\/)(?:CMakeCache\.txt|CTestTestfile\.cmake|compile_commands\.json|build\.ninja)$/,
    /(?:^|\/)CMakeFiles\/(?:.*\.(?:make|cmake|txt|d)|Makefile2)$|(?:^|\/)[^/]*build[^/]*\/(?:.*\/)?Makefile$/,
    // git: submodules and worktrees within the workspace.
    /(?:^|\/)\.git(?:\/(?:.*\/)?(?:config|config\.worktree|gitdir))?$/,
  ]
    .map(({ source }) => source)
    .join('|'),
);

export function mayHoldOwnPath(path: string): boolean {
  return HOLDS_OWN_PATH.test(path);
}

/** Replaces each mention of the folder, but not of a longer name that starts or ends like it. */
export function movePaths(text: string, from: string, to: string): string {
  const literal = from.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return text.replace(new RegExp(`(?<=^|[^\\w.~-]|\\s-[IL])${literal}(?=$|[/\\s:;,"')\\]])`, 'g'), () => to);
}

/** Undefined when there is nothing to change. A binary file's offsets would not survive it. */
export function moveContent(content: Buffer, from: string, to: string): Buffer | undefined {
  if (!content.includes(from) || content.includes(0)) return undefined;
  const asBytes = (text: string) => Buffer.from(text).toString('latin1');
  const moved = Buffer.from(movePaths(content.toString('latin1'), asBytes(from), asBytes(to)), 'latin1');
  return moved.equals(content) ? undefined : moved;
}

/** The target that a link at `path` needs in the copy, to mean what it means in the workspace. */
export function targetInCopy(target: string, path: string, workspace: string, copy: string): string {
  if (!isAbsolute(target) && isWithin(resolve('/\0', dirname(path), target), '/\0')) return target;
  let meant = resolve(workspace, dirname(path), target);
  try {
    // The workspace may be named through a link.
    if (!isWithin(meant, workspace) && isWithin(resolveExisting(meant), workspace)) meant = resolveExisting(meant);
  } catch {
    // A target that can't be looked at stays as it is.
  }
  if (isWithin(meant, workspace)) return join(copy, meant.slice(workspace.length));
  return isAbsolute(target) ? target : meant;
}
