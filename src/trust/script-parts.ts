// The files that a script loads as parts of itself, as far as its package and its text tell.
import type { Dirent } from 'node:fs';
import { resolve } from 'node:path';
import { folderOf, nameOf } from '../policy/paths.ts';
import { codeOf } from '../runtime/failure.ts';
import { statusOf } from '../runtime/real-place.ts';
import { readFileStart, readWholeFile } from '../runtime/regular-file.ts';
import { plainLine } from '../text/plain.ts';
import { foldersAbove, list, writableIn } from './links.ts';
import { isAmong } from './names.ts';
import type { OwnFiles } from './own-files.ts';
import { followSources } from './sourced.ts';

const MAX_FILE_BYTES = 8 << 20;
/** Stands for a file that is not read: as a line or as code, it names a place that is no one's own. */
const TOO_LARGE = '/proc/ "/proc/"';
const MANIFESTS = ['package.json', 'pyproject.toml', 'setup.py', 'Gemfile', 'composer.json'];
const COMMENT_LINES = /^#!.*|^[ \t]*#[ \t#].*/gm;
const WORDS = [/\w+/g, /[\w-]+/g, /[\w.-]+/g, /[^\s/'"`;()]+/g];

export function textOf(path: string): string {
  try {
    return new TextDecoder().decode(readWholeFile(path, MAX_FILE_BYTES));
  } catch (error) {
    // What we can't open, the interpreter can't either.
    return codeOf(error) === 'EFBIG' ? TOO_LARGE : '';
  }
}

function startOf(path: string): string {
  try {
    return readFileStart(path, 4).toString();
  } catch {
    return '';
  }
}

/** Code names a file whole, or without its ending. A version is no ending: `python3` does not name `python3.12`. */
const spellingsOf = (file: string): string[] => [
  file,
  ...[...file.matchAll(/(?<!^)\.(?!\d)|$/g)].map(({ index }) => file.slice(0, index).replace(/^\./, '')),
];

/** The real paths of what a shell script sources, or why one of those is not the user's own. */
export function sourcedParts(own: OwnFiles, self: string, variables: Record<string, string>): string[] | string {
  const parts: string[] = [];
  let fault: string | undefined;
  const onSource = (path: string, by: string) => {
    const real = own.file(path);
    if (real !== undefined) parts.push(real);
    else fault ??= plainLine(`${by} could load code that a run can write, as it sources ${path}`);
    return real;
  };
  followSources(textOf(self), { self, variables, onSource, textOf });
  return fault ? `${fault}. Keep that file in a folder of your own, and source it by its full path` : parts;
}

/** A word that names another program starts it, which is judged by itself, unless the text shows that it is loaded. */
function isLoaded(name: string, real: string, text: string): boolean {
  const start = startOf(real);
  if (start === '\x7fELF' || name.endsWith('.exe')) return false;
  return !start.startsWith('#!') || name.includes('.') || text.includes(`/${name}`);
}

/** The first of the script's parts that a run could write. */
function writablePart(
  own: OwnFiles,
  script: string,
  sourced: string[],
  modules: string[] | undefined,
): string | undefined {
  const listings = new Map<string, { entry: Dirent; names: string[] }[]>();
  const listing = (folder: string) => {
    const entries = listings.get(folder) ?? list(folder).map((entry) => ({ entry, names: spellingsOf(entry.name) }));
    listings.set(folder, entries);
    return entries;
  };
  const files = new Set([script, ...sourced]);
  for (const file of files) {
    const text = textOf(file).replace(COMMENT_LINES, '');
    const words = new Set(WORDS.flatMap((word) => text.match(word) ?? []));
    const upwards = text.match(/(\.\.\/)+\w[\w./-]*/g) ?? [];
    // A start-up file in the home folder names projects, and loads none of them.
    for (const folder of new Set([script, own.isGeneral(folderOf(file)) ? script : file].map(folderOf))) {
      const outside = upwards.map((path) => resolve(folder, path)).find((path) => statusOf(path) && !own.file(path));
      if (outside) return outside;
      for (const { entry, names } of listing(folder)) {
        const isNamed = text === TOO_LARGE || names.some((name) => words.has(name));
        const path = `${folder}/${entry.name}`;
        const isSought = () =>
          isAmong(entry.name, modules) || (/^\w+$/.test(entry.name) && statusOf(`${path}/__init__.py`));
        if (!isNamed && !(modules && entry.isSymbolicLink() && isSought())) continue;
        // A dotted folder there holds settings and caches, which a script has reason to name.
        if (entry.isDirectory() && entry.name.startsWith('.') && own.isGeneral(folder)) continue;
        const real = own.file(path);
        if (real === undefined && (entry.isSymbolicLink() || entry.isDirectory())) return path;
        if (real === undefined || real === folder) continue;
        const inside = statusOf(real)?.isDirectory() ? writableIn(own, real) : undefined;
        if (inside) return inside;
        if (isNamed && !files.has(real) && isLoaded(entry.name, real, text)) files.add(real);
      }
    }
  }
  return undefined;
}

/** The script's own package or folder. In a folder of many programs, only what it names or its interpreter looks for. */
export function writableBeside(
  own: OwnFiles,
  script: string,
  sourced: string[],
  modules: string[] | undefined,
): string | undefined {
  const above = foldersAbove(script);
  const end = above.findIndex((one, at) => at > 0 && (own.isMixed(one) || nameOf(one) === 'node_modules'));
  const isPackage = (folder: string) => MANIFESTS.some((name) => statusOf(`${folder}/${name}`));
  const top = above.slice(0, end).find(isPackage) ?? folderOf(script);
  return (own.isMixed(top) ? undefined : writableIn(own, top)) ?? writablePart(own, script, sourced, modules);
}
