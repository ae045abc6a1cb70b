import type { AgentAccess, Allowance, Decision, NamedHosts, Places, Role, Scope, WriteOperation } from './types.ts';

/** Where a rule comes from: the package, /etc, the user's folder, the workspace, `--rules`, or an answer in this run. */
export type Origin = 'shipped' | 'machine' | 'user' | 'workspace' | 'option' | 'answer';

/** An `exception` is a recorded yes. A `quiet` rule only keeps a refusal from being announced. */
export type Effect = Decision | 'exception' | 'quiet';

/** With `commands`, the paths, sockets and network are a grant to those commands. Without, they are the subject. */
export interface Rule {
  /** `FILE:LINE` */
  id: string;
  origin: Origin;
  effect: Effect;
  /** Each is a program and its leading words. Here and in the globs below, braces are already expanded. */
  commands?: string[][];
  except?: string[][];
  /** One of these words must be among the arguments. */
  with?: string[];
  onlyDefaultBranch?: boolean;
  maxOperands?: number;
  /** No argument may follow. */
  exact?: boolean;
  /** Globs, relative to the workspace or starting with `/`, `~` or a variable. */
  writes?: string[];
  operations?: WriteOperation[];
  /** With `commands`, a deny or prompt rule hides these from those commands and all that they start. */
  reads?: string[];
  /** Absolute globs of paths that its `writes` and `reads` leave out. */
  exceptPaths?: string[];
  sockets?: string[];
  /** `address:port` */
  addresses?: string[];
  /** `name`, `*.domain`, an address or `*`, each with or without `:port`, as `hostPattern` spells them. */
  hosts?: string[];
  /** `server/tool` */
  tools?: string[];
  network?: boolean;
  /** The line of the one hook that the rule is for. */
  hook?: string;
  grammar?: string;
  helpers?: string[];
  variables?: string[];
  modes?: string[];
  roles?: Role[];
  /** The one workspace in which the rule counts. */
  workspace?: string;
  reason?: string;
  final?: boolean;
  /** A prompt that never stands in for a refusal. */
  onlyTightens?: boolean;
}

/** How to read a program's command line. */
export interface Program {
  name: string;
  origin: Origin;
  /** Global options that take no value, and those that take the next word. */
  flags?: string[];
  options?: string[];
  aliases?: string[];
  /** The names of one option, after the subcommand to which that is limited, if any. */
  synonyms?: string[][];
  /** `NAME-word` is `NAME word`. */
  dashed?: boolean;
  /** Globs of the real paths of a binary that acts as whatever argv[0] names. */
  multicall?: string[];
  /** Its first operand names the program that it becomes, with no exec of its own. */
  loads?: boolean;
}

export interface Settings {
  keys: { flip?: string; panel?: string };
  log: { keep_days: number; otel: boolean };
  plan: { tools: boolean };
  btw: { model?: string };
  secrets: { hide: boolean };
}

/** The rules of every source, checked and merged. Plain data. */
export interface RuleSet {
  /** The name of every mode, built in or custom. */
  modes: string[];
  /** What each custom mode extends. */
  parents: [mode: string, parent: string][];
  rules: Rule[];
  programs: Program[];
  /** Names of temp files, where NAME is the file to be replaced. `sure` ones are never a name that a person chose. */
  tempNames: { sure: string[]; likely: string[] };
  lockfiles: [manifest: string, lockfiles: string[]][];
  settings: Settings;
}

/** All that a verdict depends on, besides the request. */
export interface PolicyInput {
  mode: string;
  rules: RuleSet;
  places: Places;
  agent: AgentAccess;
  hosts?: NamedHosts;
  scope: Scope;
  allowances: Allowance[];
  /** Logs that the user lets a process go on writing, if it has them open. No one may open them anew. */
  openLogs?: string[];
  /** To judge for this hook, with the rules and answers that name it. */
  hook?: string;
}

export const BASE_MODES = ['ask', 'plan', 'edit', 'build', 'agent'] as const;

export function emptyRules(): RuleSet {
  return {
    modes: [...BASE_MODES],
    parents: [],
    rules: [],
    programs: [],
    tempNames: { sure: [], likely: [] },
    lockfiles: [],
    settings: {
      keys: {},
      log: { keep_days: 30, otel: false },
      plan: { tools: true },
      btw: {},
      secrets: { hide: true },
    },
  };
}
