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
}

interface ToolFiles extends Tool {
  paths: string[];
  /** The tool never reads back what it writes, which may be large. */
  discard?: boolean;
}

export interface Folders {
  scratch: string;
  rules: string;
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

/** The variables to change for a command. `env` is asked only when the command is one of the tools. */
export function variablesFor(
  argv: string[],
  env: () => string[],
  folders: Folders,
  isWritable: (path: string) => boolean,
): Map<string, string> {
  const names = namesOf(argv);
  const changes = new Map<string, string>();
  const current = (name: string) =>
    env()
      .find((entry) => entry.startsWith(`${name}=`))
      ?.slice(name.length + 1);
  for (const tool of environments) {
    if (!isRunning(tool, names, argv)) continue;
    for (const [name, folder] of Object.entries(tool.folders ?? {})) {
      const value = current(name);
      if (!value || !isWritable(value)) changes.set(name, `${folders.scratch}/${folder}`);
    }
    for (const [name, value = ''] of Object.entries(tool.set ?? {})) if (!current(name)) changes.set(name, value);
    for (const [name, template = ''] of Object.entries(tool.prepend ?? {})) {
      const options = template.replace(/\{(scratch|rules)\}/g, (_, key: keyof Folders) => folders[key]);
      if (!current(name)?.includes(options)) changes.set(name, `${options} ${current(name) ?? ''}`.trim());
    }
  }
  return changes;
}

/** The entry that makes this path one of the command's scratch files. */
export function scratchFile(argv: () => string[], path: string): ToolFiles | undefined {
  return files().find((entry) => entry.covers(path) && isRunning(entry, namesOf(argv()), argv()));
}
