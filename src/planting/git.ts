// Where git takes code from, found by reading its files. Running git would run that code.
import { realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, relative, resolve } from 'node:path';
import { readRegularFile } from '../agents/documents.ts';
import { resolveExisting } from '../runtime/places.ts';
import { parseGitConfig } from '../trust/git-config.ts';

const MAX_INCLUDES = 64;
/** Git takes any folder with these for a repository's, whatever its name. */
export const GIT_MARKS: string[] = ['HEAD', 'objects', 'refs'];

/** Where a `.git` file leads. */
export function pointerTarget(file: string, content: Buffer): string {
  const target = /^gitdir: (.+)\r?\n?$/.exec(content.toString())?.[1];
  // After a link, `..` leads elsewhere than it seems to.
  if (!target || /\0|(^|\/)(?!\.\.\/)[^/]+\/+\.\.(\/|$)/.test(target)) throw new Error('not a pointer');
  return resolveExisting(resolve(dirname(file), target));
}

/** The git folder of a work tree, whether or not that folder knows of the tree. */
export function gitFolderOf(tree: string, contentAt = `${tree}/.git`): string {
  const dotGit = `${tree}/.git`;
  try {
    return pointerTarget(dotGit, readRegularFile(contentAt) ?? Buffer.alloc(0));
  } catch {
    return dotGit;
  }
}

/** `NAME::ADDRESS` as a remote starts a program. The `::` of an IPv6 address comes after a bracket. */
export const startsHelper = (address: string): boolean => /^[\w+.-]*::/.test(address);

/** Whether `core.worktree` names the tree that belongs to this git folder. */
export function isOwnTree(folder: string, value: string): boolean {
  // A copy may bring a submodule's config before its tree.
  const [, top, name] = /^(.*?)\/\.git[^/]*\/modules\/(.+)$/.exec(folder) ?? [];
  const usual = name && `${top}/${name.replaceAll('/modules/', '/')}`;
  if (usual && value === relative(folder, usual) && resolveExisting(usual) === usual) return true;
  try {
    // Git reads escapes and tabs in its own way.
    return (
      !/[\\\t]/.test(value) &&
      gitFolderOf(realpathSync.native(isAbsolute(value) ? value : `${folder}/${value}`)) === folder
    );
  } catch {
    return false;
  }
}

/** Whether a path is the config of a git folder, or lies in its hooks. */
export function isInGitFolder(path: string, exists: (path: string) => boolean): boolean {
  return (
    path.endsWith('/config.worktree') ||
    [...path.matchAll(/\/(?=config$|hooks(\/|$))/g)].some(({ index }) => {
      const folder = path.slice(0, index);
      return folder.endsWith('.git') || GIT_MARKS.every((mark) => exists(`${folder}/${mark}`));
    })
  );
}

/** The files that these configs include, and the folders of hooks that they name. `hooks` may be relative to a work tree. */
export function namedBy(
  configs: string[],
  tree: string,
  home: string,
  now = (path: string) => path,
): Record<'configs' | 'hooks' | 'templates' | 'trees', string[]> {
  const [files, hooks, templates, trees] = [new Set(configs), [] as string[], [] as string[], [tree]];
  for (const file of files) {
    try {
      for (const { keys, value } of parseGitConfig(readRegularFile(now(file)) ?? Buffer.alloc(0))) {
        const [key, path] = [`${keys[0]}.${keys.at(-1)}`, value.replace(/^~(?=\/)/, () => home)];
        if (/^include(if)?\.path$/.test(key) && files.size < MAX_INCLUDES) files.add(resolve(dirname(file), path));
        if (key === 'init.templatedir') templates.push(resolve(tree, path, 'hooks'));
        if (key === 'core.worktree') trees.push(resolve(dirname(file), value));
        // The hooks in husky's `_` run those beside it.
        if (key === 'core.hookspath' && path) hooks.push(path, ...(basename(path) === '_' ? [dirname(path)] : []));
      }
    } catch {
      // Git stops at it too.
    }
  }
  return { configs: [...files].slice(configs.length), hooks, templates, trees };
}
