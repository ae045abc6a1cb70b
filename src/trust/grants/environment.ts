// The variables of a granted program. Those that load code or settings are as the user had them at the start.
import { NotReading, quoted } from '../../policy/grammars/fault.ts';
import type { VariableRules } from '../../policy/grammars/schema.ts';
import { folderOf } from '../../policy/paths.ts';
import { splitVariable } from '../host.ts';
import { isAmong } from '../names.ts';
import type { Command } from '../program.ts';
import { RUNTIMES, type Runtime, SEARCH_PATHS, VARIABLES_OF_ALL } from '../runtimes.ts';
import type { Reach } from './reach.ts';

/** With no value, a variable is removed. */
export type VariableChanges = Record<string, string | undefined>;

export interface Environment {
  rules: VariableRules[];
  /** Whether PATH may decide what the program loads. */
  loadsByPath: boolean | undefined;
  /** What a rule of the user's lets the command set. It opens none that a list holds fixed. */
  free?: string[];
  command: Command;
  entries: string[];
  /** Entries that planguard, or the user's own wrapper of the program, has set. */
  vouched: string[];
  /** Whether a variable that no list names stays as the command gave it. Otherwise it goes back to the user's value. */
  keepsUnlisted: boolean;
}

type Files = Pick<Reach, 'variables' | 'isOwnPlace' | 'requireSettled'>;
type IsOwnPlace = (path: string) => boolean;

/** The loader splits at each of these. */
const partsOf = (value: string): string[] => value.split(/[:; ]/);
const isPartOf = (list: string, whole = ''): boolean => partsOf(list).every((part) => partsOf(whole).includes(part));

/** A name with a blank counts whole and in parts. A part that is no full path is looked for in the current folder. */
const isOwnList = (value: string, isOwnPlace: IsOwnPlace): boolean =>
  [...value.split(':'), ...value.split(/[:;]| (?=\/)/)].every(isOwnPlace);

function ownFoldersOf(list: string, isOwnPlace: IsOwnPlace): string | undefined {
  const own = list.split(':').filter((folder) => isOwnList(folder, isOwnPlace));
  return own.join(':') || undefined;
}

const ownSearchPath = (list: string, isOwnPlace: IsOwnPlace): string =>
  ownFoldersOf(list, isOwnPlace) ?? '/usr/bin:/bin';

/** What is left of a value of the user's without the code that a run could write. */
function withoutWritable(name: string, value: string, rules: VariableRules[], isOwn: IsOwnPlace): string | undefined {
  const is = (list: keyof VariableRules) => rules.some((one) => isAmong(name, one[list]));
  const isSwitch = (word: string) => RUNTIMES.some(({ switches }) => isAmong(word, switches));
  if (is('switches')) return value.split(/\s+/).filter(Boolean).every(isSwitch) ? value : undefined;
  if (!is('own')) return value;
  if (SEARCH_PATHS.includes(name)) return ownFoldersOf(value, isOwn);
  return isOwnList(value, isOwn) ? value : undefined;
}

/** Whether none of the variables leads a program to code that a run could write. */
export function loadsOwnCode(entries: string[], runtime: Runtime | undefined, isOwnPlace: IsOwnPlace): boolean {
  const rules = [VARIABLES_OF_ALL, ...(runtime ? [runtime.environment] : [])];
  return entries
    .map(splitVariable)
    .every(([name, value]) => !value || withoutWritable(name, value, rules, isOwnPlace) === value);
}

/** The user's environment, for a program that may be of any kind and runs unguarded. */
export function ownEnvironment(variables: NodeJS.ProcessEnv, isOwnPlace: IsOwnPlace): NodeJS.ProcessEnv {
  const rules = [VARIABLES_OF_ALL, ...RUNTIMES.map(({ environment }) => environment)];
  const kept = Object.entries(variables).map(([name, value]) => [
    name,
    value && withoutWritable(name, value, rules, isOwnPlace),
  ]);
  return {
    ...Object.fromEntries(kept),
    PATH: ownSearchPath(variables.PATH ?? '', isOwnPlace),
    // An opener finds the browser's command in these, and less runs LESSOPEN.
    XDG_DATA_DIRS: ownFoldersOf(variables.XDG_DATA_DIRS ?? '', isOwnPlace),
    XDG_CONFIG_DIRS: ownFoldersOf(variables.XDG_CONFIG_DIRS ?? '', isOwnPlace),
    LESSOPEN: undefined,
  };
}

/** The variables by which a script finds its files, and Python its installation. */
function placesOf({ path, cwd }: Command, entries: string[], { variables, isOwnPlace }: Files): VariableChanges {
  const given = entries.findLast((entry) => entry.startsWith('PATH='))?.slice('PATH='.length) ?? variables.PATH ?? '';
  // One that does not find itself on PATH looks in the current folder.
  const folders = new Set([...ownSearchPath(given, isOwnPlace).split(':'), ...[folderOf(path)].filter(isOwnPlace)]);
  return { PATH: [...folders].join(':'), PWD: cwd, CDPATH: undefined };
}

/** Returns the changes that the program must start with. Throws `NotReading` where no change would do. */
export function settleVariables(
  { rules, loadsByPath, free, command, entries, vouched, keepsUnlisted }: Environment,
  reach: Files,
): VariableChanges {
  const { variables: start } = reach;
  const changes: VariableChanges = Object.create(null);
  // With no home folder, programs look for their settings in the current one.
  if (start.HOME !== undefined && !entries.some((entry) => entry.startsWith('HOME='))) changes.HOME = start.HOME;
  if (loadsByPath) Object.assign(changes, placesOf(command, entries, reach));

  // Every entry counts, since programs differ on which of two with one name they take.
  for (const entry of entries) {
    const [name, given] = splitVariable(entry);
    const is = (list: keyof VariableRules) => rules.some((one) => isAmong(name, one[list]));
    const fault = (why: string) => new NotReading(`the variable ${quoted(name)} ${why} (\`env -u\` unsets it)`);
    if (is('refused')) throw fault('changes how the command is read');
    if (is('free') || (loadsByPath && name === 'CDPATH')) continue;

    const users = Object.hasOwn(start, name) ? start[name] : undefined;
    if (given !== users && !vouched.includes(entry)) {
      const isListed = is('fixed') || is('own') || is('settled') || is('switches') || is('reset');
      // An agent's shell reads the user's start-up files again, which repeats what they add to a list.
      const isAsGood = given === '' || (is('own') && isPartOf(given, users));
      const isUndone = !keepsUnlisted && (isListed ? is('reset') : !isAmong(name, free));
      if ((isListed && isAsGood) || isUndone) changes[name] = users;
      else if (isListed) throw fault('is not as it was when the run started');
    }

    const value = name in changes ? changes[name] : given;
    if (!value) continue;
    if (is('settled')) for (const path of value.split(':').filter(Boolean)) reach.requireSettled(path);
    const left = withoutWritable(name, value, rules, reach.isOwnPlace);
    if (left === value) continue;
    // Without its settings, a program would do something else than the user expects.
    if (is('own') && !SEARCH_PATHS.includes(name)) throw fault('names a place that a run could write');
    changes[name] = left;
  }
  return changes;
}

export function withChanges(entries: string[], changes: VariableChanges): string[] {
  const added = Object.entries(changes).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  return [...entries.filter((entry) => !Object.hasOwn(changes, splitVariable(entry)[0])), ...added];
}
