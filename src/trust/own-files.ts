// Whether a file is the user's own: no run could have written it, or a folder or link on the way to it, in any mode
// and at any time.
import type { Stats } from 'node:fs';
import { join } from 'node:path';
import type { PolicyInput } from '../policy/input.ts';
import { lazy } from '../policy/lazy.ts';
import { pathMatcher } from '../policy/path-map.ts';
import { folderOf, isBelow, isWithin, nameOf } from '../policy/paths.ts';
import type { Places } from '../policy/types.ts';
import { stateFolder } from '../runtime/folders.ts';
import { resolveExisting } from '../runtime/places.ts';
import { type Entry, statusOf, wayTo } from '../runtime/real-place.ts';
import { type Command, fromFolder, type Program, realFile } from './program.ts';
import { recordedWritable, shippedWritable, writableBy } from './writable.ts';

const MAX_ENTRIES = 256;
const MAX_PATH_LENGTH = 4096;

/** The real path, unless an entry on the way fails the test. */
export function realPathUnless(path: string, isUnsafe: (entry: Entry) => boolean): string | undefined {
  if (path === '/dev/null') return path;
  if (!path.startsWith('/') || path.length > MAX_PATH_LENGTH) return undefined;
  const { entries, real, isExact } = wayTo(path);
  if (!isExact || entries.length > MAX_ENTRIES) return undefined;
  return entries.some(isUnsafe) || isUnsafe({ path: real, status: statusOf(real) }) ? undefined : real;
}

/** Programs expand `~`, `$NAME` and `%d` in a path, and some drop `name/..` without looking at the name. */
export function isLiteral(path: string): boolean {
  return path.length <= MAX_PATH_LENGTH && !/^~|^-$|[$%]|[^./][^/]*\/\.\.(\/|$)/.test(path);
}

const isRootsAlone = (status: Stats | undefined): boolean =>
  status?.uid === 0 && (status.isSymbolicLink() || (status.mode & 0o002) === 0);

type Walked = Map<string, { stamp: string; until: number }>;
/** Lives as long as the policy's input that it was worked out from. */
const walkedUnder = new WeakMap<object, Walked>();

export class OwnFiles {
  private readonly places: Places;
  /** What these hold depends on the process that asks, or on what a run did. */
  private readonly shifting: string[];
  private readonly isOpenToRuns: () => (path: string) => boolean;
  private readonly wasOpenToRuns = lazy(() => pathMatcher(recordedWritable()));
  /** The folders of the PATH that the user started with. */
  readonly searchPath: string[];
  /** The trees in which no link was found to lead to a run's files. */
  readonly walked: Walked;

  /** With no policy's input, the record of earlier runs stands for the user's rules. */
  constructor(places: Places, input?: PolicyInput) {
    this.places = places;
    this.walked = walkedUnder.get(input ?? this) ?? new Map();
    walkedUnder.set(input ?? this, this.walked);
    this.shifting = ['/proc', '/dev', places.temp, resolveExisting(stateFolder)].filter(Boolean);
    this.isOpenToRuns = lazy(() => pathMatcher([...shippedWritable(places), ...(input ? writableBy(input) : [])]));
    this.searchPath = (places.variables.PATH ?? '').split(':').filter((folder) => folder.startsWith('/'));
  }

  /** Any run can make an entry of a shared temp folder, and nothing tells later who did. */
  private isInSharedTemp({ path, status }: Entry): boolean {
    const { sharedTemps, home } = this.places;
    if (!status) return sharedTemps.includes(folderOf(path));
    const [temp] = sharedTemps.filter((folder) => isBelow(path, folder)).sort((a, b) => b.length - a.length);
    if (temp === undefined || (isRootsAlone(status) && process.getuid?.() !== 0)) return false;
    // The user vouches for the entry that holds the home folder: the rules come from there.
    return !isWithin(home, join(temp, path.slice(temp.length + 1).split('/')[0] as string));
  }

  /** Whether it is scratch space, a cache or state: a place for runs, whatever their workspace. */
  isRunsPlace(entry: Entry): boolean {
    const { path } = entry;
    return (
      this.shifting.some((folder) => isWithin(path, folder)) || this.isInSharedTemp(entry) || this.isOpenToRuns()(path)
    );
  }

  readonly isWritable = (entry: Entry): boolean => {
    const { workspace, readOnlyTrees } = this.places;
    const isInProject = [workspace, ...readOnlyTrees].some((tree) => isBelow(entry.path, tree));
    return isInProject || this.isRunsPlace(entry) || this.wasOpenToRuns()(entry.path);
  };

  /** Its real path, if it is the user's own. */
  file(path: string): string | undefined {
    return realPathUnless(path, this.isWritable);
  }

  /** The same for a file or folder that a program is pointed at, with whatever may lie in it. */
  isPlace(path: string): boolean {
    const real = isLiteral(path) ? this.file(path) : undefined;
    if (real === undefined) return false;
    return !statusOf(real)?.isDirectory() || !this.isWritable({ path: join(real, 'any'), status: undefined });
  }

  /** The real path of the binary that will run, if the command's file and each interpreter is the user's own. */
  binaryOf(
    { path, realPath, cwd, argv: [name = ''] }: Command,
    { interpreters, runtime, shebang }: Program,
  ): string | undefined {
    if (!interpreters || this.file(path) !== realPath) return undefined;
    // A program may look for its libraries beside the file that argv[0] names.
    if (name !== path && name.includes('/') && this.file(fromFolder(cwd, name)) !== realPath) return undefined;
    const looksForItself = runtime?.loadsByPath && !shebang && !name.includes('/');
    if (looksForItself && (name !== nameOf(path) || !this.isPlace(folderOf(path)))) return undefined;
    const files = [realPath, ...interpreters.map((interpreter) => this.file(interpreter))];
    return files.includes(undefined) ? undefined : files.at(-1);
  }

  /** Whether a folder holds the user's settings or projects. */
  isGeneral(folder: string): boolean {
    return [this.places.home, this.places.workspace].some((place) => isWithin(place, folder));
  }

  /** Whether a folder holds all sorts of things, rather than one program. */
  isMixed(folder: string): boolean {
    return this.isGeneral(folder) || /^\/usr(\/local)?\/\w+$/.test(folder) || this.isOnSearchPath(`${folder}/any`);
  }

  isOnSearchPath(path: string): boolean {
    const folder = realFile(folderOf(path));
    return folder !== undefined && this.searchPath.some((one) => realFile(one) === folder);
  }

  /** Whether the user set it up as a program: it lies on the starting PATH, or in a folder of root's. */
  isInstalled(path: string): boolean {
    const real = this.file(path);
    return real !== undefined && (isRootsAlone(statusOf(folderOf(real))) || this.isOnSearchPath(path));
  }
}
