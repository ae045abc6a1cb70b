// The folders in which an interpreter looks for libraries by itself. An editable install or a link there can lead to
// code that a run wrote, and the interpreter would load it into a program that holds a grant or a credential.
import { userInfo } from 'node:os';
import { join, resolve } from 'node:path';
import { folderOf, isBelow, nameOf } from '../policy/paths.ts';
import { plainLine } from '../text/plain.ts';
import { splitVariable } from './host.ts';
import { foldersAbove, isOwnFolder, list, matching, writableIn } from './links.ts';
import { isAmong } from './names.ts';
import type { OwnFiles } from './own-files.ts';
import { type Command, fromFolder, type Program, realFile } from './program.ts';
import { SEARCH_PATHS } from './runtimes.ts';
import { sourcedParts, textOf, writableBeside } from './script-parts.ts';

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
  { runtime, shebang, interpreters, options, script = '', names, argv }: Program,
  env: string[],
): Record<string, string> | string {
  if (shebang?.throughEnv) return {};
  const variables = Object.fromEntries(env.map(splitVariable));
  if (script.startsWith('/')) {
    const named = shebang ? command.path : fromFolder(command.cwd, argv[0] ?? '');
    const self = realFile(named) === script ? named : script;
    const parts = runtime?.name === 'shell' ? sourcedParts(own, self, variables) : [];
    if (typeof parts === 'string') return parts;
    const beside = writableBeside(own, script, parts, runtime?.modules);
    if (beside) return refusal(beside);
  }
  if (!runtime) return {};
  const { libraries = [], userLibraries = [], standalone } = runtime;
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
