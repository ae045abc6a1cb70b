// The names that programs go by.
import { wordMatcher } from '../policy/globs.ts';
import { nameOf } from '../policy/paths.ts';

/** File names that say nothing about the program. */
const PLAIN_NAMES = ['index', 'cli', 'main', '__main__', 'bin', 'run'];

const matchers = new WeakMap<string[], ((name: string) => boolean)[]>();

export function isAmong(name: string, globs: string[] | undefined): boolean {
  if (!globs) return false;
  if (globs.includes(name)) return true;
  const compiled = matchers.get(globs) ?? globs.filter((glob) => /[*?[]/.test(glob)).map(wordMatcher);
  matchers.set(globs, compiled);
  return compiled.some((matches) => matches(name));
}

export function isSame(a: string[], b: string[]): boolean {
  return a.length === b.length && a.every((word, index) => word === b[index]);
}

/** `claude` for `/opt/bin/claude.exe`, `aider` for `aider==0.80`. */
export function programName(word: string): string {
  return nameOf(word)
    .replace(/(?<=.)(@|==).*/s, '')
    .replace(/\.([cm]?[jt]s|py|rb|sh|exe|jar)$/, '');
}

/** The npm package that a file lies in. */
export function packageOf(path: string): { folder: string; name: string } | undefined {
  const found = /^.*\/node_modules\/((?:@[^/]+\/)?[^/.][^/]*)(?=\/)/s.exec(path);
  return found ? { folder: found[0], name: found[1] as string } : undefined;
}

/** The names that a file or a package goes by, the most telling first. */
export function namesOf(word: string): string[] {
  const name = programName(word);
  const inPackage = /^@[^/]+\/[^/@]+/.exec(word)?.[0] ?? packageOf(word)?.name;
  if (!inPackage) return [name];
  return [PLAIN_NAMES.includes(name) ? nameOf(inPackage) : name, inPackage];
}
