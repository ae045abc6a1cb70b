// Where git takes code from, found by reading its files. Running git would run that code.
import { basename, dirname, resolve } from 'node:path';
import { readRegularFile } from '../agents/documents.ts';
import { resolveExisting } from '../runtime/places.ts';

const MAX_CONFIG_BYTES = 1 << 20;
const MAX_INCLUDES = 64;
const TOKEN =
  /[ \t\r\n]+|[#;][^\n]*|\[([\w.-]+)(?:[ \t]+"((?:[^"\\\n]|\\.)*)")?\]|([a-z][a-z\d-]*)[ \t]*(?:=((?:[^\n"\\#;]|\\\r?\n|\\.|"(?:[^\n"\\]|\\\r?\n|\\.)*")*))?/giy;
/** Git takes any folder with these for a repository's, whatever its name. */
export const GIT_MARKS: string[] = ['objects', 'refs'];

/** Throws at anything that it can't read as git does. */
export function parseGitConfig(content: Buffer): { keys: string[]; value: string; written: string }[] {
  const text = content.length > MAX_CONFIG_BYTES ? '\0' : new TextDecoder().decode(content);
  const found: ReturnType<typeof parseGitConfig> = [];
  let [section, length] = [[] as string[], 0];
  for (const [token, name, inner, key, raw = 'true'] of text.matchAll(TOKEN)) {
    length += token.length;
    if (name) section = [name.toLowerCase(), ...(inner === undefined ? [] : [inner])];
    if (!key) continue;
    const [keys, value] = [[...section, key.toLowerCase()], raw.trim().replace(/\\\r?\n|"|\\(["\\])/g, '$1')];
    found.push({ keys, value, written: `${keys.join('.')} = ${raw.trim()}` });
  }
  if (length < text.length || text.includes('\0')) throw new Error('not a config of git');
  return found;
}

/** Where a `.git` file leads. */
export function pointerTarget(file: string, content: Buffer): string {
  const target = /^gitdir: (.+)\r?\n?$/.exec(content.toString())?.[1];
  // After a link, `..` leads elsewhere than it seems to.
  if (!target || /\0|(^|\/)(?!\.\.\/)[^/]+\/+\.\.(\/|$)/.test(target)) throw new Error('not a pointer');
  return resolveExisting(resolve(dirname(file), target));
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

/** The files that these configs include, and the folders of hooks that they name for a work tree. */
export function namedBy(
  configs: string[],
  tree: string,
  home: string,
): Record<'configs' | 'hooks' | 'templates', string[]> {
  const [files, hooks, templates] = [new Set(configs), [] as string[], [] as string[]];
  for (const file of files) {
    try {
      for (const { keys, value } of parseGitConfig(readRegularFile(file) ?? Buffer.alloc(0))) {
        const [key, path] = [`${keys[0]}.${keys.at(-1)}`, value.replace(/^~(?=\/)/, () => home)];
        if (/^include(if)?\.path$/.test(key) && files.size < MAX_INCLUDES) files.add(resolve(dirname(file), path));
        if (key === 'init.templatedir') templates.push(resolve(tree, path, 'hooks'));
        // The hooks in husky's `_` run those beside it.
        if (key === 'core.hookspath' && path)
          hooks.push(resolve(tree, path), ...(basename(path) === '_' ? [resolve(tree, path, '..')] : []));
      }
    } catch {
      // Git stops at it too.
    }
  }
  return { configs: [...files].slice(configs.length), hooks, templates };
}
