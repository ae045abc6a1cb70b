// The user's own hooks: the lines that the agent's settings held at the start, when the agent itself starts one.
// A hook stays a command. It can't change the workspace, and gets a few things outside it that the mode alone refuses.
import { statSync } from 'node:fs';
import { fsPath } from '../linux/names.ts';
import { statOf } from '../linux/processes.ts';
import { escapeGlob } from '../policy/globs.ts';
import { isLogWriter, isNamedAsLog } from '../policy/logs.ts';
import { folderOf, isWithin, nameOf } from '../policy/paths.ts';
import { createPolicy } from '../policy/policy.ts';
import { rulesInForce } from '../policy/rulebook.ts';
import type { Grant, HookName, NetworkRequest, Policy, Request, Role, Verdict, WriteRequest } from '../policy/types.ts';
import { quieted } from '../policy/verdicts.ts';
import { loadsOwnCode } from './grants/environment.ts';
import type { Reviewed } from './grants/holders.ts';
import type { Caller, Exec, Host } from './host.ts';
import { settleLibraries } from './libraries.ts';
import { isSame } from './names.ts';
import type { OwnFiles } from './own-files.ts';
import type { Processes, ProcessRecord } from './processes.ts';
import { hasPlainOptions, realFile } from './program.ts';

export interface UserHook extends HookName {
  /** For one that the agent starts with no shell. The agent may add arguments. */
  argv?: string[];
  /** The files that its line names, and where each led at the start. */
  files: { path: string; real: string }[];
  /** The scripts of the user's that it names. */
  scripts: string[];
  /** What its text names: files that it writes, and hosts. */
  writes: string[];
  hosts: string[];
  /** It is the user's own, and reads no code but its scripts. */
  isPlain: boolean;
}

export interface HooksConfig {
  hooks: UserHook[];
  /** When the settings were read. */
  since: number;
  commandMarker: string | undefined;
}

/** What a process of a hook has run: a file that changed during the run, other code, or only the user's own. */
const [CHANGED, OTHER, OWN] = [0, 1, 2];

/** One start of a hook. Any of its processes can give another a child, so a fork has the lowest standing of all. */
interface Start {
  hook: UserHook;
  lowest: number;
  at: number;
}

export interface HookPart {
  start: Start;
  standing: number;
}

/** How long what a hook left in the background is still known by the hook's session. */
const BACKGROUND_MS = 2000;
const MAX_GENERATIONS = 8;
const MAX_DROPPED = 256;
const SHELL_OPTION = /^-[cl]+$|^--(login|noprofile|norc)$/;

const byHook = (reason: string): Verdict => ({ decision: 'allow', source: 'hook', rule: 'hook', reason });

/** Adding to a log, or making its folder. A folder such as `.bashrc.d` is read whole, whatever the names in it. */
function isLogging({ path, operation, exists, truncates, overwrites }: WriteRequest): boolean {
  if (operation === 'mkdir') return /^logs?$/.test(nameOf(path));
  const replaces = exists && (truncates || overwrites);
  return operation === 'open' && !replaces && isNamedAsLog(path) && !folderOf(path).endsWith('.d');
}

export class Hooks {
  /** The processes that may be part of a hook. While there are none, an exec needs no look at its ancestors. */
  private readonly pids = new Set<number>();
  private readonly sessions = new Map<number, Start>();
  private readonly policies = new WeakMap<Policy, Map<string, { policy: Policy; isOnline: boolean }>>();
  private readonly dropped = new Set<string>();

  constructor(
    private readonly host: Host,
    private readonly config: HooksConfig,
    private readonly processes: Processes,
    private readonly own: () => OwnFiles,
    private readonly environmentOf: (caller: Caller, exec: Exec) => string[],
  ) {}

  private partOf(caller: Caller): HookPart | undefined {
    for (const one of this.pids) if (!this.processes.get(one)?.hook) this.pids.delete(one);
    for (const [session, { at }] of this.sessions) if (Date.now() - at > BACKGROUND_MS) this.sessions.delete(session);
    if (this.pids.size + this.sessions.size === 0 || caller.role !== 'command') return undefined;
    const { pid } = caller;
    const found = this.processes.nearest(pid, () => true, MAX_GENERATIONS);
    if (found?.generation === 0) return found.record.hook;
    const start = found ? found.record.hook?.start : this.sessions.get(statOf(pid)?.session ?? 0);
    return start && { start, standing: found ? start.lowest : Math.min(start.lowest, OTHER) };
  }

  private startedBy(caller: Caller, exec: Exec): UserHook | undefined {
    const { hooks, commandMarker } = this.config;
    if (caller.role !== 'agent' || (commandMarker !== undefined && caller.argv[1] === commandMarker)) return undefined;
    const { command, program } = exec;
    const isLine = program.options.every((word) => SHELL_OPTION.test(word));
    const hook = hooks.find(({ line, argv }) =>
      argv ? isSame(command.argv.slice(0, argv.length), argv) : isLine && program.line === line,
    );
    return hook && this.isUsualFolder(command.cwd) ? hook : undefined;
  }

  /** The model can have the agent start a hook's very line, in a folder that it has filled with code of its own. */
  private isUsualFolder(cwd: string): boolean {
    const { workspace, temp } = this.host.policyInput.places;
    if (!isWithin(cwd, workspace)) return this.own().isPlace(cwd);
    return !isWithin(cwd, temp) || isWithin(workspace, temp);
  }

  private hasChanged(file: string): boolean {
    return (statSync(fsPath(file), { throwIfNoEntry: false })?.ctimeMs ?? Number.POSITIVE_INFINITY) > this.config.since;
  }

  private standingAtStart({ files, isPlain }: UserHook): number {
    if (files.some(({ path, real }) => realFile(path) !== real || (!isPlain && this.hasChanged(real)))) return CHANGED;
    return isPlain ? OWN : OTHER;
  }

  /** Whether its variables and its interpreter's libraries lead to no code that a run could write. */
  private loadsOnlyOwn(caller: Caller, exec: Exec): boolean {
    const [own, env, { command, program }] = [this.own(), this.environmentOf(caller, exec), exec];
    if (!loadsOwnCode(env, program.runtime, (path) => own.isPlace(path))) return false;
    if (program.kind !== 'interpreter') return true;
    // What lies beside a script in the agent's state is watched.
    const script = program.script && own.file(program.script);
    const needed = settleLibraries(own, command, { ...program, script }, env);
    return typeof needed !== 'string' && Object.keys(needed).length === 0;
  }

  private standingOf({ command: { path, realPath }, program }: Exec, hook: UserHook, isFirst: boolean): number {
    const { script, interpreters = [], kind, line, options } = program;
    const files = [realPath, ...interpreters, ...(script?.startsWith('/') ? [script] : [])];
    if (files.some((file) => this.hasChanged(file))) return CHANGED;
    const isOwn = (file: string) => hook.scripts.includes(file) || this.own().file(file) !== undefined;
    // Code in an option or a module finds its libraries in the current folder, and a further line may be a Makefile's.
    const isPlainScript = script?.startsWith('/') && !options.includes('-m') && hasPlainOptions(program);
    const runsOnlyFiles = kind === 'binary' ? isLogWriter(nameOf(path)) : line !== undefined ? isFirst : isPlainScript;
    return runsOnlyFiles && files.every(isOwn) && (isOwn(path) || hook.scripts.includes(realPath)) ? OWN : OTHER;
  }

  /** What the process will be after this exec, if it starts a hook or is part of one. */
  after(caller: Caller, exec: Exec, role: Role): HookPart | undefined {
    if (role !== 'command') return undefined;
    const hook = this.startedBy(caller, exec);
    const lowest = hook ? this.standingAtStart(hook) : OTHER;
    const before = hook ? { start: { hook, lowest, at: Date.now() }, standing: lowest } : this.partOf(caller);
    if (!before) return undefined;
    const standing = Math.min(before.standing, this.standingOf(exec, before.start.hook, hook !== undefined));
    return { start: before.start, standing: standing === OWN && !this.loadsOnlyOwn(caller, exec) ? OTHER : standing };
  }

  /** The read-only list is about the model's commands. What a hook's programs do is judged all the same. */
  excuse(part: HookPart | undefined, { verdict, starter }: Reviewed): Verdict {
    const isUnlisted =
      verdict.decision === 'deny' && (verdict.source === 'mode' || (verdict.source === 'grant' && !starter));
    return part && part.standing > CHANGED && isUnlisted ? byHook('a hook of the user’s runs it') : verdict;
  }

  /** The exec goes ahead. */
  admitted(caller: Caller, record: ProcessRecord, part: HookPart): void {
    record.hook = part;
    part.start.lowest = Math.min(part.start.lowest, part.standing);
    this.pids.add(record.pid);
    // No other process can join a session.
    const leads = caller.role === 'agent' && statOf(record.pid)?.session === record.pid;
    if (leads) this.sessions.set(record.pid, part.start);
  }

  /** The policy with the rules and answers that name the hook. */
  private accessOf({ start: { hook }, standing }: HookPart): { policy: Policy; isOnline: boolean } {
    const known = this.policies.get(this.host.policy) ?? new Map();
    this.policies.set(this.host.policy, known);
    const key = `${standing} ${hook.line}`;
    if (!known.has(key)) {
      const named = standing === OWN ? hook.writes : [];
      const allowances = named.map((path) => ({ kind: 'write' as const, glob: escapeGlob(path) }));
      const { policyInput } = this.host;
      const input = { ...policyInput, hook: hook.line, allowances: [...policyInput.allowances, ...allowances] };
      const isOnline = rulesInForce(input).some((rule) => rule.hook !== undefined && rule.network);
      known.set(key, { policy: createPolicy(input), isOnline });
    }
    return known.get(key);
  }

  /** Adds the network and the hosts that the hook names to a command's own grant. */
  withGrant(caller: Caller, grant: Grant | undefined): Grant | undefined {
    const part = this.partOf(caller);
    if (!part || part.standing === CHANGED) return grant;
    const { isOnline } = this.accessOf(part);
    if (!isOnline && !part.start.hook.isOwn) return grant;
    const given = grant ?? { rule: 'hook', network: false, sockets: [], writes: [] };
    return { ...given, network: given.network || isOnline, hosts: part.start.hook.hosts };
  }

  /** What the mode alone refuses a hook outside the workspace is allowed, or else asked about. No rule is lifted. */
  judge(caller: Caller, request: Exclude<Request, { kind: 'mcp' }>, verdict: Verdict): Verdict {
    const isModes = verdict.source === 'mode' || (verdict.source === 'sandbox' && verdict.decision === 'prompt');
    if (verdict.decision === 'allow' || verdict.final || !isModes || request.kind === 'read') return verdict;
    const part = this.partOf(caller);
    if (!part || part.standing === CHANGED) return verdict;
    const { hook } = part.start;
    const { policy, isOnline } = this.accessOf(part);
    const wasDropped = request.kind === 'write' && this.dropped.has(`${hook.line}\0${request.path}`);
    if (request.kind === 'write' && isWithin(request.path, this.host.policyInput.places.workspace))
      return wasDropped ? quieted(verdict) : verdict;
    if (request.kind === 'network') {
      if (isOnline || !this.isOffline(request, verdict)) return verdict;
    } else {
      const own = policy.judge(request);
      if (own.decision === 'allow') return own.source === 'harmless' ? own : byHook('the user’s hook may do it');
      if (request.kind === 'write' && part.standing === OWN && isLogging(request))
        return byHook('it is the log of a hook of the user’s');
    }
    if (verdict.quiet) return verdict;
    const { event, line, isOwn } = hook;
    const reason = 'a hook asks once before it reaches outside the workspace';
    const question: Verdict = {
      decision: 'prompt',
      source: 'hook',
      rule: 'hook',
      reason,
      hook: { event, line, isOwn },
    };
    return wasDropped ? quieted(question) : question;
  }

  /** Whether it lacks the network, and not the way to one host. */
  private isOffline({ role }: NetworkRequest, { source }: Verdict): boolean {
    return source === 'sandbox' || this.host.policy.judge({ kind: 'network', role }).decision !== 'allow';
  }

  /**
   * For output that was refused. A shell exits with 2 when it can't open a file, which tells an agent to go on or to
   * stop its tool. So a hook's output is dropped instead, and announced once.
   */
  dropsOutput(caller: Caller, path: string): boolean {
    const part = this.partOf(caller);
    if (part && this.dropped.size < MAX_DROPPED) this.dropped.add(`${part.start.hook.line}\0${path}`);
    return part !== undefined;
  }
}
