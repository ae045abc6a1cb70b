// The vocabulary of a decision. All of it is plain data, so it can cross to the broker's thread.

import type { Rule } from './input.ts';

/** What a process is to the run, from most to least trusted. An exec can only move a process down this list. */
export const ROLES = [
  /** A shim or wrapper on the way to the agent. */
  'launcher',
  'agent',
  /** A shim on the way to an MCP server that the agent's config names. */
  'server-launcher',
  'server',
  /** Housekeeping that the agent starts itself and that its profile lists. */
  'helper',
  'command',
] as const;
export type Role = (typeof ROLES)[number];

export type Decision = 'allow' | 'prompt' | 'deny';

/** What a rule gives a command beyond the mode. It counts only once confirmed against what really started. */
export interface Grant {
  rule: string;
  network: boolean;
  /** Globs of Unix sockets; an abstract name starts with `@`. */
  sockets: string[];
  /** Globs of paths, such as a token cache. */
  writes: string[];
  /** Globs of hidden files: those that the mode hides, and those that one of the user's rules does. */
  reads?: string[];
  exceptedReads?: string[];
  /** Patterns of hosts that it may reach once it has the network. */
  hosts?: string[];
  /** The grammar in rules/grammars that must find the command to be a reading form. */
  grammar?: string;
  /** Names of programs that the granted one starts, and that share its grant. */
  helpers?: string[];
  /** Globs for the variables that the command may set. */
  variables?: string[];
}

export interface CommandRequest {
  kind: 'command';
  /** The role that the new program will have. */
  role: Role;
  argv: string[];
  /** The absolute path as invoked. With argv[0], which the caller chooses freely, it names the program. */
  path: string;
  /** The same file with every link resolved; empty for a file with no name. */
  realPath: string;
  cwd: string;
  /** The file lies in what the run itself made in a shared temp folder. */
  ownTemp?: boolean;
  /** Why its grammar did not take it. Rules that name a grammar then don't match. */
  grammarFault?: string;
  /** It is a `git push` that is known to leave the remote's default branch alone. */
  sparesDefaultBranch?: boolean;
}

export const OPERATIONS = [
  'open',
  'truncate',
  'mkdir',
  'mknod',
  'symlink',
  'link',
  'unlink',
  'rmdir',
  'rename-from',
  'rename-to',
  'chmod',
  'chown',
  'times',
  'xattr',
  /** No one call: the deletions that together leave next to nothing in a folder. */
  'empty',
] as const;
export type WriteOperation = (typeof OPERATIONS)[number];

export interface WriteRequest {
  kind: 'write';
  role: Role;
  /** Absolute, with every link resolved. A byte that is not UTF-8 stands as U+DC80 to U+DCFF. */
  path: string;
  operation: WriteOperation;
  exists: boolean;
  /** Whether the entry is a folder, or will be one after the operation. */
  isFolder: boolean;
  /** For a change of mode or ACL: the owner could no longer look inside. */
  locksOut?: boolean;
  /** For `open`: it would empty the file, so it is no mere probe. */
  truncates?: boolean;
  /** An open without `O_APPEND`. */
  overwrites?: boolean;
  /** The path is, or lies in, an entry that this run created in a shared temp folder. */
  ownTemp?: boolean;
  /** The path is a provisional file that this run created. */
  provisional?: boolean;
  grant?: Grant;
}

/** For a file that something may hide. No other read is judged. */
export interface ReadRequest {
  kind: 'read';
  role: Role;
  path: string;
  /** The credential store that it lies in, and those that the reader is confirmed to own. */
  store?: string;
  owns?: string[];
  /** Its path leads through a link that a run could have made, or through /proc. */
  isRoundabout?: boolean;
  /** What the reader runs, and the commands that started it. */
  commands?: CommandRequest[];
  /** A search walks past it, or a library looks whether it is there. */
  isIncidental?: boolean;
  grant?: Grant;
}

/** Where planguard keeps files of workspaces, as absolute globs. */
export interface Copies {
  hidden: string[];
  /** Hidden too, once a rule hides anything. */
  underRules: string[];
}

/** Files that hold credentials, as absolute globs. */
export interface Store {
  name: string;
  hidden: string[];
  /** What is harmless among them. */
  shown: string[];
  /** Libraries try it on their own, and do without. */
  isProbed?: boolean;
}

export interface Target {
  /** The name that it is reached by, folded. */
  host?: string;
  /** Empty while the name has not been looked up. */
  address: string;
  /** 0 for the look-up of a name. */
  port: number;
  /** The address is this machine's. */
  local: boolean;
}

export type AimedRequest = NetworkRequest & { target: Target };

/** What the user's own settings named at the start, as the patterns of `host` rules. */
export interface NamedHosts {
  named: string[];
  proxies: string[];
}

export interface NetworkRequest {
  kind: 'network';
  role: Role;
  /** Absent when the caller only asks to look up names, or to accept connections from other machines. */
  target?: Target;
  grant?: Grant;
}

/** A Unix socket outside the run: a resolved path, or `@name`. */
export interface SocketRequest {
  kind: 'socket';
  role: Role;
  path: string;
  grant?: Grant;
}

/** A signal or another change aimed at a process outside the run. */
export interface SignalRequest {
  kind: 'signal';
  role: Role;
  pid: number;
}

export interface McpRequest {
  kind: 'mcp';
  server: string;
  tool: string;
  readOnlyHint: boolean | undefined;
}

export type Request =
  CommandRequest | WriteRequest | ReadRequest | NetworkRequest | SocketRequest | SignalRequest | McpRequest;

/** The kind of thing that gave a verdict. */
export type Source =
  /** The mode's default, since no rule matched. */
  | 'mode'
  /** A rule, a grant that it gives, or an earlier answer that stands as one. */
  | 'rule'
  /** The user's yes to this very request. */
  | 'answer'
  /** The agent's profile. */
  | 'profile'
  /** A guess at the state of an agent with no profile. */
  | 'guess'
  /** What the agent's own sandbox kept, before planguard replaced it. */
  | 'sandbox'
  /** It changes nothing of the user's: scratch space, a device, or a step towards an allowed write. */
  | 'harmless'
  /** The review of a command that a rule would give a grant. */
  | 'grant'
  /** What a hook of the user's has, or asks for, beyond the mode. */
  | 'hook'
  /** The guard's own protection, the same in every mode. */
  | 'guard'
  /** A plugin of the broker. */
  | 'plugin';

/** A hook in the agent's settings. One that is the user's own does not come with the workspace, nor name a file in it. */
export interface HookName {
  event: string;
  line: string;
  isOwn: boolean;
}

export interface Verdict {
  decision: Decision;
  source: Source;
  /** For people and the log, never to steer by: `FILE:LINE` for a rule, `mode:NAME` when no rule matched, or a name such as `protected`. */
  rule: string;
  /** A short clause for people, with no final stop: "plan mode does not change files". */
  reason: string;
  /** What the model should do, where that is not to ask the user. A whole sentence. */
  next?: string;
  /** A refusal of a routine probe: logged, but not announced. */
  quiet?: boolean;
  /** Allowed only as the temp file of a write-then-rename. */
  provisional?: boolean;
  /** Nothing that the user answers or writes in a rule lifts this refusal. */
  final?: boolean;
  grant?: Grant;
  /** For a question: the hook that alone gets the answer. */
  hook?: HookName;
}

/** The folders that a decision depends on. All are absolute, with links resolved. */
export interface Places {
  workspace: string;
  home: string;
  /** The run's own TMPDIR. */
  temp: string;
  sharedTemps: string[];
  /** The workspace's git folders: one, or two for a linked worktree. */
  gitFolders: string[];
  /** planguard's rules, state and program files, each with all below it. Never writable. */
  protectedPaths: string[];
  /** Trees that no mode may write in this run, such as the real workspace during a proposal. */
  readOnlyTrees: string[];
  /** The user's own tree, when the workspace is a proposal's copy or a worktree. */
  original?: string;
  /** In a run that hides files: the credential stores, and planguard's own copies of workspaces. */
  stores?: Store[];
  copies?: Copies;
  /** The environment, for the variables in rule paths. */
  variables: Record<string, string | undefined>;
}

/** Files or trees that run by themselves later. A change to one asks, in every mode, unless it is listed as harmless. */
export interface Watch {
  /** As in rules. */
  paths: string[];
  /** Paths below those, relative to them, that are not watched. */
  except?: string[];
  /** Only in a folder that git takes for a repository's. */
  in_git_folder?: boolean;
  /** What needs no question: anything, all but links, or making what does not exist yet. `nothing` refuses quietly. */
  allow?: 'all' | 'files' | 'new' | 'nothing';
  /** Roles that need no question. */
  writers?: Role[];
  /** A rule or an answer of the user's that allows the write is enough. */
  yields?: boolean;
  /** The content is compared, entry by entry. A `pointer` is a `.git` file, and a `text` is one entry. */
  format?: 'settings' | 'git' | 'pointer' | 'lines' | 'text';
  /** Entries that may change, as `key.key` or `key.key=value` with globs. A later `!key` takes one back. */
  harmless?: string[];
  /** Entries that may be added. */
  additions?: string[];
  /** Entries that the agent may add in a run with a terminal, as it asks the user about them itself. */
  dialogs?: string[];
  /** Entries that name programs. With no `harmless`, all others are harmless. */
  code?: string[];
  /** What a new file holds while its content is being checked. */
  starts?: string;
}

/** What the agent's profile adds. Paths are absolute globs. */
export interface AgentAccess {
  /** Writable by the agent and its helpers. */
  state: string[];
  /** Folders guessed from the name of an agent with no profile: the agent's write there prompts. */
  likelyState: string[];
  /** Writable by every role, for the agent's shells. */
  scratch: string[];
  /** Refusals here are quiet. */
  quiet: string[];
  /** Unix sockets outside the run that the agent and its helpers may reach. */
  sockets: string[];
  /** Ports on this machine that the agent may reach in a read-only mode: its model, proxy and resolver. */
  localPorts: number[];
  /** For a loopback port, the supervisor's filter that the agent reaches in its place. */
  standInPorts?: Record<number, number>;
  watches?: Watch[];
  /** What its own sandbox, where planguard replaces it, kept from its commands: paths, and variables. */
  rules?: Rule[];
  withheld?: string[];
  /** The credential stores that it needs to reach its model. */
  stores?: string[];
  /** What the agent's own sandbox, which the profile switched off, kept its commands from. */
  replacedSandbox?: { network: boolean; writes: boolean; allowedHosts?: string[]; deniedHosts?: string[] };
}

/** What `edit` and `build` may write. Paths are absolute globs. */
export interface Scope {
  /** From `--only`. */
  only: string[];
  /** From the approved plan; absent until one is approved. */
  plan?: {
    files: string[];
    /** What the plan rules out. */
    except?: string[];
    /** What git ignored at approval. The last glob that matches a path decides. */
    output: { glob: string; ignored: boolean }[];
  };
}

/** The user's yes. It lifts a prompt or a refusal for matching requests, unless that verdict is final. */
export type Allowance = { modes?: string[]; hook?: string } & (
  | { kind: 'command'; words: string[] }
  | { kind: 'write'; glob: string }
  | { kind: 'read'; glob: string }
  | { kind: 'network'; address: string; port: number }
  | { kind: 'host'; host: string }
  /** The network, for a hook. */
  | { kind: 'online' }
  | { kind: 'socket'; path: string }
  | { kind: 'signal'; pid: number }
  | { kind: 'mcp'; server: string; tool: string }
);

export type BaseMode = 'ask' | 'plan' | 'edit' | 'build' | 'agent';

export interface Mode {
  name: string;
  base: BaseMode;
  /** True for `ask`, `plan` and `edit`: only listed commands run, and they have no network. */
  restricted: boolean;
}

/** What a policy hides from anyone at all. */
export interface Hiding {
  storeOf(path: string): Store | undefined;
  mayHide(path: string): boolean;
  mayHideBelow(folder: string): boolean;
}

export interface Policy {
  mode: Mode;
  judge(request: Request): Verdict;
  hiding(): Hiding;
  /**
   * True only when every path below the folder, present or not, may be written in every way, so that a rename of
   * the folder needs no walk. False is always safe.
   */
  allowsAllBelow(request: WriteRequest): boolean;
}
