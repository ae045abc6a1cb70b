// The folders in which an interpreter looks for libraries by itself. An editable install or a link there can lead to
// code that a run wrote, and the interpreter would load it into a program that holds a grant or a credential.
import { userInfo } from 'node:os';
import { join, resolve } from 'node:path';
import { folderOf, isBelow, nameOf } from '../policy/paths.ts';
import { codeOf } from '../runtime/failure.ts';
import { statusOf } from '../runtime/real-place.ts';
import { readFileStart, readWholeFile } from '../runtime/regular-file.ts';
import { plainLine } from '../text/plain.ts';
import { splitVariable } from './host.ts';
import { foldersAbove, isOwnFolder, list, writableIn } from './links.ts';
import { isAmong } from './names.ts';
import type { OwnFiles } from './own-files.ts';
import { type Command, type Program, realFile } from './program.ts';
import { SEARCH_PATHS } from './runtimes.ts';

const MAX_FILE_BYTES = 8 << 20;
/** Stands for a file that is not read: as a line or as code, it names a place that is no one's own. */
const TOO_LARGE = '/proc/ "/proc/"';

function textOf(path: string): string {
  try {
    return new TextDecoder().decode(readWholeFile(path, MAX_FILE_BYTES));
  } catch (error) {
    // What we can't open, the interpreter can't either.
    return codeOf(error) === 'EFBIG' ? TOO_LARGE : '';
  }
}

/** The folders below these that a pattern with wildcards in its parts matches. */
function matching(tops: string[], pattern: string): string[] {
  const step = (folders: string[], part: string) => {
    const globs = [part];
    return folders.flatMap((folder) =>
      part.includes('*')
        ? list(folder).flatMap(({ name }) => (isAmong(name, globs) ? join(folder, name) : []))
        : [join(folder, part)].filter(statusOf),
    );
  };
  return pattern.split('/').reduce(step, tops);
}

/** Code names a file whole, or without its ending. A version is no ending: `python3` does not name `python3.12`. */
const namesOf = (file: string): string[] => [
  file,
  ...[...file.matchAll(/(?<!^)\.(?!\d)|$/g)].map(({ index }) => file.slice(0, index).replace(/^\./, '')),
];

function isCompiled(path: string): boolean {
  try {
    return readFileStart(path, 4).toString() === '\x7fELF' || path.endsWith('.exe');
  } catch {
    return false;
  }
}

const MANIFESTS = ['package.json', 'pyproject.toml', 'setup.py', 'Gemfile', 'composer.json'];

/** The script's own package or folder. In a folder of many programs, only what it names or its interpreter looks for. */
function writableBeside(own: OwnFiles, script: string, modules: string[] | undefined): string | undefined {
  const [folder, above] = [folderOf(script), foldersAbove(script)];
  const end = above.findIndex((one, at) => at > 0 && (own.isMixed(one) || nameOf(one) === 'node_modules'));
  const top = above.slice(0, end).find((one) => MANIFESTS.some((name) => statusOf(`${one}/${name}`))) ?? folder;
  const found = own.isMixed(top) ? undefined : writableIn(own, top);
  if (found) return found;
  const entries = list(folder).map((entry) => ({ entry, names: namesOf(entry.name) }));
  const files = new Set([script]);
  for (const file of files) {
    const text = textOf(file).replace(/^#!.*/, '');
    const words = new Set([/\w+/g, /[\w-]+/g, /[\w.-]+/g, /[^\s/'"`;()]+/g].flatMap((word) => text.match(word) ?? []));
    const upwards = (text.match(/(\.\.\/)+\w[\w./-]*/g) ?? []).map((path) => resolve(folder, path));
    const outside = upwards.find((path) => statusOf(path) && own.file(path) === undefined);
    if (outside) return outside;
    for (const { entry, names } of entries) {
      const isNamed = text === TOO_LARGE || names.some((name) => words.has(name));
      const path = `${folder}/${entry.name}`;
      const isSought = () =>
        isAmong(entry.name, modules) || (/^\w+$/.test(entry.name) && statusOf(`${path}/__init__.py`));
      if (!isNamed && !(modules && entry.isSymbolicLink() && isSought())) continue;
      const real = own.file(path);
      // A dotted folder there holds settings and caches, which a script has reason to name.
      if (entry.isDirectory() && entry.name.startsWith('.')) continue;
      if (real === undefined && (entry.isSymbolicLink() || entry.isDirectory())) return path;
      if (real === undefined || real === folder) continue;
      const inside = statusOf(real)?.isDirectory() ? writableIn(own, real) : undefined;
      if (inside) return inside;
      if (isNamed && !files.has(real) && !isCompiled(real)) files.add(real);
    }
  }
  return undefined;
}

/** A file of this kind in a site folder of Python's that names a place which a run could write. */
function editableIn(own: OwnFiles, site: string, ending: string): string | undefined {
  const leadsOut = (line: string): boolean => {
    if (!/^import[ \t]/.test(line)) return /^[^#]/.test(line) && writableIn(own, resolve(site, line)) !== undefined;
    // Such a line runs at each start. An editable install's finder is a module beside it that holds the project's path.
    const finders = (line.match(/\w+/g) ?? [])
      .flatMap((word) => [`${word}.py`, `${word}/__init__.py`])
      .map((name) => textOf(join(site, name)));
    const paths = [line, ...finders].flatMap((code) => [...code.matchAll(/(['"])(\/.+?)\1/g)]);
    return paths.some(([, , path = '']) => !isOwnFolder(own, path));
  };
  return list(site)
    .flatMap(({ name }) => (name.endsWith(ending) ? join(site, name) : []))
    .find((file) =>
      textOf(file)
        .split(/\s*[\r\n]|\s+$/)
        .some(leadsOut),
    );
}

/** Where Python takes itself to be, and so looks for its installation: that goes by argv[0]. */
function selfOf({ argv: [name = ''], cwd, path }: Command, searchPath: string[]): string {
  const candidates = name.includes('/') ? [resolve(cwd, name)] : searchPath.map((folder) => join(folder, name));
  return candidates.find(realFile) ?? path;
}

const refusal = (found: string): string =>
  `its interpreter could load code that a run can write, by way of ${plainLine(found)}. ` +
  'Keep editable installs and linked packages in an environment of their own, or give this program one, as pipx does';

/**
 * Returns the variables that keep the program from code that a run could write, or says why none
 * would. `env` is what it starts with otherwise. Through `env`, the interpreter's own exec is the one that is checked.
 */
export function settleLibraries(
  own: OwnFiles,
  command: Command,
  { runtime, shebang, interpreters, options, script = '', names }: Program,
  env: string[],
): Record<string, string> | string {
  if (shebang?.throughEnv) return {};
  const beside = script.startsWith('/') && writableBeside(own, script, runtime?.modules);
  if (beside) return refusal(beside);
  if (!runtime) return {};
  const { libraries = [], userLibraries = [], standalone } = runtime;
  const variables = Object.fromEntries(env.map(splitVariable));
  const listed = (name: string) => variables[name]?.split(':').filter(Boolean) ?? [];
  const started = interpreters?.at(-1) ?? command.path;
  const binary = runtime.loadsByPath && !shebang ? selfOf(command, listed('PATH')) : started;
  const real = realFile(binary) ?? binary;
  const tops: Record<string, string[]> = {
    $PREFIX: [...new Set([binary, real].map((file) => folderOf(folderOf(file))))],
    $ABOVE: script.startsWith('/') ? foldersAbove(script) : [],
  };
  const version = /\d+\.\d+/.exec(nameOf(realFile(started) ?? ''))?.[0] ?? '';
  const expand = (patterns: string[]) =>
    patterns.flatMap((pattern) => {
      const [top = '', ...rest] = pattern.replace('$VERSION', version).split('/');
      return matching(tops[top] ?? (top ? listed(top.slice(1)) : ['/']), rest.join('/'));
    });
  const isStandalone = names.some((name) => isAmong(name, standalone));
  const searched = SEARCH_PATHS.filter((name) => isAmong(name, runtime.environment.own)).flatMap(listed);
  // What brings all of its libraries looks at no package beside itself.
  const isLookedAt = (folder: string) => !isStandalone || !isBelow(script, folder) || !isOwnFolder(own, folder);
  const isPython = runtime.name === 'python';
  const folders = [...searched, ...(isPython ? [] : expand(libraries).filter(isLookedAt))];
  const linked = folders.map((folder) => writableIn(own, folder)).find(Boolean);
  if (linked || !isPython) return linked ? refusal(linked) : {};

  const switches = options.every((option) => /^-[bBEIOPsSum]+$/.test(option)) ? options.join('') : '';
  if (switches.includes('S')) return {};
  const venv = [folderOf(binary), folderOf(folderOf(binary))].map((top) => textOf(`${top}/pyvenv.cfg`)).find(Boolean);
  const isApart = /^include-system-site-packages\s*=\s*false\s*$/im.test(venv ?? '');
  const base = /^home\s*=\s*(\/.*)/m.exec(venv ?? '')?.[1];
  const others = isApart ? [] : [real, ...(base ? [`${base}/python`] : [])];
  tops.$PREFIX = [...[binary, ...others].map((file) => folderOf(folderOf(file))), ...listed('PYTHONHOME')];
  const linkedIn = (site: string) => writableIn(own, site) ?? editableIn(own, site, '.egg-link');
  const faultIn = (site: string) => linkedIn(site) ?? editableIn(own, site, '.pth');
  const shared = [...new Set(expand(libraries))].map(faultIn).find(Boolean);
  if (shared) return refusal(shared);

  const readsVariables = !options.some((option) => /^-\w*E/.test(option));
  // Of two entries with one name, Python takes the first.
  const isOff = env.find((entry) => entry.startsWith('PYTHONNOUSERSITE=')) === 'PYTHONNOUSERSITE=1';
  if (isApart || /[sI]/.test(switches) || (readsVariables && isOff)) return {};
  tops.$USERBASE = [variables.PYTHONUSERBASE || `${variables.HOME ?? userInfo().homedir}/.local`];
  const sites = expand(userLibraries);
  const found = sites.map(faultIn).find(Boolean);
  if (!found) return {};
  // On PYTHONPATH, the user's site still gives its packages, and Python reads none of its .pth files.
  const kept = sites.length === 1 ? sites.filter((site) => !linkedIn(site)) : [];
  const needsSite = kept.length === 0 && isBelow(script, tops.$USERBASE[0] as string);
  if (!isStandalone || !readsVariables || needsSite) return refusal(found);
  return { PYTHONNOUSERSITE: '1', PYTHONPATH: [...searched, ...kept].join(':') };
}
