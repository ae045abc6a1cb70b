// Git's settings, read from its files: running git here would run what they name.
import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { readWholeFile } from '../runtime/regular-file.ts';

const MAX_CONFIG_BYTES = 1 << 20;
const MAX_FILES = 64;
const TOKEN =
  /[ \t\r\n]+|[#;][^\n]*|\[([\w.-]+)(?:[ \t]+"((?:[^"\\\n]|\\.)*)")?\]|([a-z][a-z\d-]*)[ \t]*(?:=((?:[^\n"\\#;]|\\\r?\n|\\.|"(?:[^\n"\\]|\\\r?\n|\\.)*")*))?/giy;

export type Environment = Record<string, string | undefined>;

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

/** Empty if it can't be read. */
export function readGitFile(file: string): string {
  try {
    return readWholeFile(file, MAX_CONFIG_BYTES).toString();
  } catch {
    return '';
  }
}

function findGitFolder(cwd: string): string {
  const dotGit = join(cwd, '.git');
  if (!existsSync(dotGit)) return cwd === '/' ? dotGit : findGitFolder(dirname(cwd));
  const pointer = /^gitdir: (.+)/.exec(readGitFile(dotGit))?.[1];
  return pointer ? resolve(cwd, pointer) : dotGit;
}

/**
 * The repository of a folder, and each setting as `section.subsection.key=value`, the last word last.
 * With `includes`, also those of included files, whatever their conditions.
 */
export function readGitSettings(
  cwd: string,
  env: Environment,
  includes = false,
): { git: string; common: string; settings: string[] } {
  const git = env.GIT_DIR ? resolve(cwd, env.GIT_DIR) : findGitFolder(cwd);
  const common = resolve(git, readGitFile(join(git, 'commondir')).trim());
  const home = env.HOME ?? '/';
  const usersOwn = [join(env.XDG_CONFIG_HOME || join(home, '.config'), 'git/config'), join(home, '.gitconfig')];
  const files = ['/etc/gitconfig', ...(env.GIT_CONFIG_GLOBAL ? [env.GIT_CONFIG_GLOBAL] : usersOwn)];
  let left = MAX_FILES;
  const settingsIn = (file: string): string[] => {
    try {
      return parseGitConfig(Buffer.from(left-- > 0 ? readGitFile(file) : '')).flatMap(({ keys, value }) => {
        const isInclude = includes && /^include(if)?\.path$/.test(`${keys[0]}.${keys.at(-1)}`);
        const path = () =>
          resolve(
            dirname(file),
            value.replace(/^~(?=\/)/, () => home),
          );
        return isInclude ? settingsIn(path()) : `${keys.join('.')}=${value}`;
      });
    } catch {
      // Git stops at it too.
      return [];
    }
  };
  const settings = [...files, join(common, 'config'), join(git, 'config.worktree')].flatMap(settingsIn);
  return { git, common, settings };
}
