// What reading tools need in a read-only mode, from rules/scratch/tools.json.
import tools from '../../rules/scratch/tools.json';
import { lazy } from '../policy/lazy.ts';
import { pathMatcher } from '../policy/path-map.ts';
import { nameOf } from '../policy/paths.ts';

interface Tool {
  programs: string[];
  /** One of these must be among the arguments, and none of `unless`. */
  when?: string[];
  unless?: string[];
}

type Variables = Record<string, string | undefined>;

interface ToolEnvironment extends Tool {
  /** Variables that name a cache, each with its name in the run's scratch folder. */
  folders?: Variables;
  /** Defaults. */
  set?: Variables;
  /** Options to put before the variable's own. */
  prepend?: Variables;
  /** It refreshes git's index, so it gets a copy. */
  gitIndex?: boolean;
}

interface ToolFiles extends Tool {
  paths: string[];
  /** The tool never reads back what it writes, which may be large. */
  discard?: boolean;
}

export interface Surroundings {
  /** What `{scratch}` and `{rules}` stand for. */
  scratch: string;
  rules: string;
  /** Asked only when the command is one of the tools. */
  env(): string[];
  isWritable(path: string): boolean;
  copyGitIndex(): string | undefined;
}

const environments: ToolEnvironment[] = tools.environments;
const files = lazy(() => tools.files.map((entry: ToolFiles) => ({ ...entry, covers: pathMatcher(entry.paths) })));

/** A tool may be the program, or the script or module that an interpreter runs. */
function namesOf([program = '', first = '', second = '']: string[]): string[] {
  const script = first === '-m' ? second : first.includes('/') ? nameOf(first) : '';
  return [nameOf(program), script];
}

function isRunning(tool: Tool, names: string[], argv: string[]): boolean {
  const isGiven = (word: string) => argv.includes(word, 1);
  return (
    names.some((name) => tool.programs.includes(name)) &&
    (tool.when?.some(isGiven) ?? true) &&
    !tool.unless?.some(isGiven)
  );
}

/** The variables to change for a command. */
export function variablesFor(argv: string[], around: Surroundings): Map<string, string> {
  const names = namesOf(argv);
  const changes = new Map<string, string>();
  const current = (name: string) =>
    around
      .env()
      .find((entry) => entry.startsWith(`${name}=`))
      ?.slice(name.length + 1);
  for (const tool of environments) {
    if (!isRunning(tool, names, argv)) continue;
    for (const [name, folder] of Object.entries(tool.folders ?? {})) {
      const value = current(name);
      if (!value || !around.isWritable(value)) changes.set(name, `${around.scratch}/${folder}`);
    }
    for (const [name, value = ''] of Object.entries(tool.set ?? {})) if (!current(name)) changes.set(name, value);
    for (const [name, template = ''] of Object.entries(tool.prepend ?? {})) {
      const options = template.replace(/\{(scratch|rules)\}/g, (_, key: 'scratch' | 'rules') => around[key]);
      if (!current(name)?.includes(options)) changes.set(name, `${options} ${current(name) ?? ''}`.trim());
    }
    const index = tool.gitIndex && !current('GIT_INDEX_FILE') ? around.copyGitIndex() : undefined;
    if (index) changes.set('GIT_INDEX_FILE', index);
  }
  return changes;
}

/** The entry that makes this path one of the command's scratch files. */
export function scratchFile(argv: () => string[], path: string): ToolFiles | undefined {
  return files().find((entry) => entry.covers(path) && isRunning(entry, namesOf(argv()), argv()));
}
