// What tools need to run under the guard, from the lists in rules/scratch.
import daemons from '../../rules/scratch/daemons.json';
import tools from '../../rules/scratch/tools.json';
import type { AddedArguments } from '../linux/start-environment.ts';
import { lazy } from '../policy/lazy.ts';
import { pathMatcher } from '../policy/path-map.ts';
import { nameOf } from '../policy/paths.ts';

interface Tool {
  programs: string[];
  /** One of these must be among the arguments, and none of `unless`. */
  when?: string[];
  unless?: string[];
  /** Its first arguments are one of these, where a file or a message of that name must not count. */
  first?: string[];
  /** Not only in the read-only modes. */
  everyMode?: boolean;
}

type Variables = Record<string, string | undefined>;

/** A folder that holds a tool's settings as well as what it writes. */
interface ToolHome {
  variable: string;
  /** Where it is without the variable, from the user's home folder. */
  usual: string;
  /** The entries that its stand-in links to. */
  links: string[];
  /** Variables that tell the tool of an entry that it can read from, if there is one. */
  shares: Variables;
}

interface ToolStart extends Tool {
  /** Only at first use: none of these is in the user's home folder. */
  missing?: string[];
  /** Variables that name a cache, each with its name in the run's scratch folder. */
  folders?: Variables;
  home?: ToolHome;
  /** Paths in a project that a Node program gets in the scratch folder instead. */
  moves?: string[];
  /** Defaults, and values that replace the user's. */
  set?: Variables;
  force?: Variables;
  /** Options to put before the variable's own. */
  prepend?: Variables;
  /** To put before its own arguments, unless those have the same option. */
  arguments?: string[];
  /** It refreshes git's index, so it gets a copy. */
  gitIndex?: boolean;
  /** It adds git objects, so it gets a store of its own in front of the workspace's. */
  gitObjects?: boolean;
}

interface ToolFiles extends Tool {
  paths: string[];
  /** The tool never reads back what it writes, which may be large. */
  discard?: boolean;
  /** It removes one only to write it anew. */
  replaces?: boolean;
  /** Pretended also where the mode would ask. */
  unasked?: boolean;
}

export interface Surroundings {
  isReadOnly: boolean;
  /** What `{scratch}` and the like stand for. */
  names: Record<'scratch' | 'temp' | 'rules' | 'home' | 'cache' | 'cwd' | 'port', string>;
  variable(name: string): string | undefined;
  isWritable(path: string): boolean;
  isInHome(path: string): boolean;
  copyGitIndex(): string | undefined;
  /** The workspace's store of git objects, if the command is in that repository. */
  gitObjects(): string | undefined;
  /** Makes a folder in the scratch folder, with links to those of the entries that exist. Returns those. */
  linkInto(name: string, from: string, entries: string[]): string[];
}

const SHELL = /(^|\/)(ba|da)?sh$/;
const GIT_PLACES = ['GIT_DIR', 'GIT_OBJECT_DIRECTORY', 'GIT_ALTERNATE_OBJECT_DIRECTORIES'];

const starts = lazy(() => {
  const byName = new Map<string, ToolStart[]>();
  const all: ToolStart[] = [...tools.environments, ...daemons.environments];
  for (const tool of all) for (const name of tool.programs) byName.set(name, [...(byName.get(name) ?? []), tool]);
  return byName;
});
const files = lazy(() => tools.files.map((entry: ToolFiles) => ({ ...entry, covers: pathMatcher(entry.paths) })));

/**
 * By their place among the arguments: a tool may be the program, or the script or module that an interpreter runs.
 * A server's title may have its version after it.
 */
function namesOf([program = '', first = '', second = '']: string[]): string[] {
  return [
    nameOf(program).replace(/ \(v.*/, ''),
    first.includes('/') ? nameOf(first) : '',
    first === '-m' ? second : '',
  ];
}

function fits({ when, unless, first }: Tool, argv: string[]): boolean {
  const isGiven = (word: string) => argv.includes(word, 1);
  const isFirst = (words: string) => words.split(' ').every((word, at) => argv[at + 1] === word);
  return (first?.some(isFirst) ?? true) && (when?.some(isGiven) ?? true) && !unless?.some(isGiven);
}

function isRunning(tool: Tool, argv: string[]): boolean {
  return namesOf(argv).some((name) => tool.programs.includes(name)) && fits(tool, argv);
}

function filledIn(template: string, { names }: Surroundings): string {
  return template.replace(/\{(\w+)\}/g, (_, key: keyof Surroundings['names']) => names[key]);
}

function changeVariables(tool: ToolStart, around: Surroundings, changes: Record<string, string>): void {
  const { scratch, home, rules } = around.names;
  const current = (name: string) => changes[name] ?? around.variable(name);
  const isWritable = (name: string) => around.isWritable(current(name) ?? '');
  const each = (variables: Variables = {}) =>
    Object.entries(variables).map(([name, value = '']) => [name, filledIn(value, around)] as const);
  const prepend = (name: string, options: string) => {
    if (!current(name)?.includes(options)) changes[name] = `${options} ${current(name) ?? ''}`.trim();
  };

  for (const [name, folder] of each(tool.folders)) if (!isWritable(name)) changes[name] = `${scratch}/${folder}`;
  for (const [name, value] of each(tool.set)) if (!current(name)) changes[name] = value;
  for (const [name, value] of each(tool.force)) if (current(name) !== value) changes[name] = value;
  for (const [name, options] of each(tool.prepend)) prepend(name, options);
  if (tool.home && !isWritable(tool.home.variable)) {
    const { variable, usual, links, shares } = tool.home;
    const real = current(variable) || `${home}/${usual}`;
    const found = around.linkInto(usual, real, [...links, ...each(shares).map(([, entry]) => `${entry}/`)]);
    changes[variable] = `${scratch}/${usual}`;
    for (const [name, entry] of each(shares))
      if (found.includes(`${entry}/`) && !current(name)) changes[name] = `${real}/${entry}`;
  }
  if (tool.moves) {
    prepend('NODE_OPTIONS', `--require "${rules}/scratch/moves.cjs"`);
    prepend('PLANGUARD_MOVES', tool.moves.join(' '));
    changes.PLANGUARD_MOVES_TO = `${scratch}/moved`;
  }
  const index = tool.gitIndex && !current('GIT_INDEX_FILE') ? around.copyGitIndex() : undefined;
  if (index) changes.GIT_INDEX_FILE = index;
  const objects = tool.gitObjects && !GIT_PLACES.some(current) ? around.gitObjects() : undefined;
  if (objects) {
    around.linkInto('git-objects', objects, []);
    changes.GIT_OBJECT_DIRECTORY = `${scratch}/git-objects`;
    // Quoted, since a colon would split it.
    changes.GIT_ALTERNATE_OBJECT_DIRECTORIES = JSON.stringify(objects);
  }
}

/** What to change in a command as it starts. `surroundings` is asked only when it is one of the tools. */
export function startOf(
  argv: string[],
  surroundings: () => Surroundings,
): { variables: Record<string, string>; added?: AddedArguments } | undefined {
  const found = namesOf(argv).flatMap((name, at) =>
    (starts().get(name) ?? []).filter((tool) => fits(tool, argv)).map((tool) => ({ tool, at })),
  );
  if (found.length === 0) return undefined;
  const [around, variables] = [surroundings(), {}];
  let added: AddedArguments | undefined;
  for (const { tool, at } of found) {
    if (!(tool.everyMode || around.isReadOnly) || tool.missing?.some(around.isInHome)) continue;
    changeVariables(tool, around, variables);
    const optionOf = (word: string) => word.split('=', 1)[0];
    const args = (tool.arguments ?? []).filter((word) => !argv.some((given) => optionOf(given) === optionOf(word)));
    // `cat ./gradlew` names a tool too, and must keep its arguments.
    if (args.length === 0 || (at > 0 && !SHELL.test(argv[0] ?? ''))) continue;
    added = {
      args: [...(added?.args ?? []), ...args.map((word) => filledIn(word, around))],
      followedBy: argv.length - 1 - at,
    };
  }
  return { variables, added };
}

/** The entry that makes this path one of the command's scratch files. */
export function scratchFile(argv: () => string[], path: string): ToolFiles | undefined {
  return files().find((entry) => entry.covers(path) && isRunning(entry, argv()));
}

/** Whether it is a build tool's daemon, which the next build starts again. */
export function isDaemon(argv: string[]): boolean {
  return daemons.servers.some((server: Tool) => isRunning(server, argv));
}
