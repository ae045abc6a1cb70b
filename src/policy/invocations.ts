// The programs that one exec can be said to run.
import { isOption, type OptionSpans } from './arguments.ts';
import type { Program } from './input.ts';
import { pathMatcher } from './path-map.ts';
import { nameOf } from './paths.ts';
import type { CommandRequest } from './types.ts';
import { WordMap } from './word-map.ts';

export interface Invocation {
  /** `python3.11`, `python3`, `python`. */
  names: string[];
  /** The file as invoked and as resolved, for rules that name a path. */
  paths: string[];
  args: string[];
  options: OptionSpans | undefined;
  /** Run through a loader or under another name: fit to be allowed, but not for a grant. */
  indirect: boolean;
  /** What the rules tell of it. */
  programs: Program[];
}

export interface Invocations {
  /** What the invoked file is, for allow rules. */
  invoked(request: CommandRequest): Invocation[];
  /** Every name that it goes by, for deny and prompt rules. */
  possible(request: CommandRequest): Invocation[];
}

const VERSION = /(?:(?:\.\d+)+t?|-\d+(?:\.\d+)*)$/;
const MAX_LOADERS = 8;
const MAX_NAMES = 1024;
const MAX_NAME_LENGTH = 255;

type Named = Pick<Invocation, 'names' | 'options' | 'programs'>;

/** The earliest source has the last word, so a user's file can't redefine a shipped option. */
function optionsOf(programs: Program[]): OptionSpans | undefined {
  const entries = programs
    .toReversed()
    .flatMap(({ flags = [], options = [] }) => [
      ...flags.map((flag) => [flag, 1] as const),
      ...options.map((option) => [option, 2] as const),
    ]);
  return entries.length > 0 ? new Map(entries) : undefined;
}

export function readInvocations(programs: Program[]): Invocations {
  const byName = new WordMap<Program[]>();
  for (const program of programs) {
    for (const name of [program.name, ...(program.aliases ?? [])]) byName.slot(name, () => []).push(program);
  }
  const isMulticall = pathMatcher(programs.flatMap((program) => program.multicall ?? []));
  const known = new Map<string, Named>();

  function lookUp(name: string): Named {
    const plain = name.length > MAX_NAME_LENGTH ? name : name.replace(VERSION, '');
    const described = [...new Set([name, plain].flatMap((one) => byName.find(one).flat()))];
    const names = [...new Set([name, plain, ...described.map((program) => program.name)])];
    const named = { names, options: optionsOf(described), programs: described };
    if (known.size >= MAX_NAMES) known.clear();
    if (name.length <= MAX_NAME_LENGTH) known.set(name, named);
    return named;
  }

  function* readings(name: string, paths: string[], args: string[], depth = 0): Iterable<Invocation> {
    const { names, options, programs: described } = known.get(name) ?? lookUp(name);
    yield { names, paths, args, options, indirect: depth > 0, programs: described };
    if (depth >= MAX_LOADERS) return;

    const stem = name.slice(0, Math.max(name.indexOf('-'), 0));
    if (byName.literals.get(stem)?.some((program) => program.dashed)) {
      yield* readings(stem, [], [name.slice(stem.length + 1), ...args], depth + 1);
    }
    if (described.some((program) => program.loads)) {
      let at = 0;
      while (isOption(args[at] ?? '')) at += options?.get(args[at] as string) ?? 1;
      const loaded = args[at];
      if (loaded) yield* readings(nameOf(loaded), [loaded], args.slice(at + 1), depth + 1);
    }
  }

  // A login shell's argv[0] starts with a dash.
  const calledName = (request: CommandRequest): string => nameOf(request.argv[0] ?? '').replace(/^-/, '');

  return {
    invoked(request) {
      const { path, realPath, argv } = request;
      const file = /^\/(proc\/[^/]+\/(exe|fd\/)|dev\/fd\/)/.test(path) ? realPath : path;
      const name = isMulticall(realPath) ? calledName(request) : nameOf(file);
      const found = [...readings(name, [path, realPath], argv.slice(1))];
      return name === nameOf(file) ? found : found.map((invocation) => ({ ...invocation, indirect: true }));
    },
    possible(request) {
      const { path, realPath, argv } = request;
      const names = new Set([nameOf(path), nameOf(realPath), calledName(request)]);
      return [...names].flatMap((name) => [...readings(name, [path, realPath], argv.slice(1))]);
    },
  };
}
