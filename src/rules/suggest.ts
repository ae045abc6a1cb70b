// From a run's refusals to the narrowest rules that would allow them.
import { type AuditRecord, isBlocked } from '../audit/record.ts';
import { allowanceFor, isPassing, modesFor } from '../policy/allowances.ts';
import { parseTarget } from '../policy/host-names.ts';
import { WITH_NETWORK } from '../policy/hosts.ts';
import type { PolicyInput } from '../policy/input.ts';
import { createPolicy } from '../policy/policy.ts';
import { openRulebook, rulesInForce } from '../policy/rulebook.ts';
import {
  type Allowance,
  type CommandRequest,
  type Policy,
  type Request,
  ROLES,
  type WriteOperation,
} from '../policy/types.ts';
import { subjectOf } from '../runtime/describe.ts';
import { statusOf } from '../runtime/real-place.ts';
import { changesFiles } from './check/foresight.ts';
import { draftOf, formatRule, type RuleDraft } from './format.ts';
import { intendedBy } from './intent.ts';
import { needsException } from './remember.ts';
import { sampleCommand, sampleWrite } from './sample.ts';

const MAX_REFUSALS = 500;
const DNS_PORT = 53;
/** The names of verdicts that no rule gave, and that none lifts. */
const GUARDS_OWN = ['guard', 'hard-link', 'read-only', 'protected', 'checkpoint', 'desktop', 'grant', 'mcp:server'];
const isGuards = (rule = ''): boolean => GUARDS_OWN.includes(rule) || rule.startsWith('gate:');
const MAKES_ENTRY = ['open', 'mkdir', 'mknod', 'symlink', 'link', 'rename-to'];

const WATCHED = 'it runs by itself later, so each change to it asks. Answer on a terminal, or change it yourself';
const CHANGES_FILES = 'it changes files, which the mode would still refuse. Change to a writing mode';
const NOT_OWN =
  'only a program that you installed can be given the network, and no interpreter. Change to a writing mode';
const PASSING = 'its name is another each time. Allow it for the run, or write a rule with a * in the name';

export interface Suggestions {
  rules: { draft: RuleDraft; refused: string[] }[];
  /** Refusals that no rule of the user's can lift, each with why. */
  left: string[];
}

export interface SuggestOptions {
  /** The workspace as the user knows it, which a proposal's copy is not. */
  workspace: string;
  /** Whether the refused commands also get the network. */
  network: boolean;
  /** The script that an interpreter's command line runs, if it does. */
  scriptOf(request: CommandRequest): CommandRequest | undefined;
  /** Whether a program, by its name or path, is the user's own and so can be given a grant. */
  isOwn(program: string): boolean;
  /** Whether a change to the file asks whatever the rules say, since it runs later. */
  isWatched(path: string): boolean;
}

function requestOf(
  { kind, path = '', argv, rule, operation = 'open', detail }: AuditRecord,
  cwd: string,
): Request | undefined {
  const role = ROLES.find((one) => one === detail?.role) ?? 'command';
  switch (kind) {
    case 'command':
      return argv && { ...sampleCommand(argv, cwd, role), ...(path && { path, realPath: path }) };
    case 'write': {
      const isFolder = operation === 'mkdir' || operation === 'rmdir';
      return {
        ...sampleWrite(path, role),
        operation: operation as WriteOperation,
        exists: !MAKES_ENTRY.includes(operation) || statusOf(path) !== undefined,
        isFolder,
      };
    }
    case 'network':
      // Only a process that has the network is refused a host.
      return { kind, role, target: parseTarget(path, 0), grant: rule === 'hosts' ? WITH_NETWORK : undefined };
    case 'read':
    case 'socket':
      return { kind, role, path };
    case 'mcp': {
      const [, server = '', tool = ''] = /^(.*)\/(.*)$/s.exec(path) ?? [];
      return { kind, server, tool, readOnlyHint: false };
    }
    default:
      return undefined;
  }
}

const lastingYes = (request: Request, input: PolicyInput): Allowance =>
  allowanceFor(request, input, modesFor(request, input));

function draftFor(allowance: Allowance, input: PolicyInput, { workspace }: SuggestOptions): RuleDraft {
  const draft = draftOf(allowance, input.places, input.agent.likelyState) as RuleDraft;
  return {
    ...draft,
    effect: !allowance.hook && needsException(allowance, input) ? 'exception' : 'allow',
    // The log masks secrets, and a secret has no place in a rule.
    commands: draft.commands?.map((words) => words.map((word) => word.replaceAll('\\*\\*\\*', '*'))),
    workspace: (draft.writes ?? draft.reads)?.some((glob) => !/^[/~]/.test(glob)) ? workspace : undefined,
  };
}

/** The command to grant a connection to. A grant to `python3` or `bash` would be one to any code at all. */
function granteeOf(
  { argv, kind }: AuditRecord,
  input: PolicyInput,
  options: SuggestOptions,
): CommandRequest | undefined {
  const caller = argv && sampleCommand(argv, input.places.workspace);
  const script = caller && options.scriptOf(caller);
  const command = script && statusOf(script.path) ? script : caller;
  if (command && !options.isOwn(command === caller ? (argv?.[0] ?? '') : command.path)) return undefined;
  const rules = command ? openRulebook(input).matching(command) : [];
  // A program with a grammar runs no code of the caller's, and a socket such as Docker's must not be opened to all.
  return rules.some((rule) => rule.origin === 'shipped' && !(rule.grammar && kind === 'socket')) ? undefined : command;
}

function draftForHook(
  request: Request,
  hook: string,
  input: PolicyInput,
  options: SuggestOptions,
): RuleDraft | string | undefined {
  const hooks = { ...input, hook };
  const isOnline = request.kind === 'network' && rulesInForce(hooks).some((rule) => rule.hook && rule.network);
  if (isOnline || createPolicy(hooks).judge(request).decision === 'allow') return undefined;
  if (hook.includes('***')) return 'the log masks a secret in the line of this hook. Answer its question on a terminal';
  const wanted: Allowance = request.kind === 'network' ? { kind: 'online' } : allowanceFor(request, input);
  if (isPassing(wanted, input)) return PASSING;
  // Another project's hook may have the same line.
  return { ...draftFor({ ...wanted, hook }, input, options), workspace: options.workspace };
}

/** Whether it is a client whose reading forms are given the network, so that its other forms need it too. */
function isRemote([program]: string[], { rules }: PolicyInput): boolean {
  const named = rules.rules.filter(
    ({ origin, effect, commands }) =>
      origin === 'shipped' && effect === 'allow' && commands?.some(([name]) => name === program),
  );
  return named.some(({ network, commands }) => network && commands?.some(([name, word]) => name === program && !word));
}

export function suggestRules(records: Iterable<AuditRecord>, base: PolicyInput, options: SuggestOptions): Suggestions {
  const seen = new Set<string>();
  const policies = new Map<string, Policy>();
  const rules = new Map<string, Suggestions['rules'][number]>();
  const left = new Set<string>();

  function add(draft: RuleDraft, subject: string): void {
    // Rules that differ only in their modes, or in their paths, become one.
    const key = formatRule({ ...draft, modes: draft.writes ? draft.modes : undefined, writes: undefined });
    const earlier = rules.get(key);
    const union = (a?: string[], b?: string[]) => b && [...new Set([...(a ?? []), ...b])];
    rules.set(key, {
      draft: {
        ...draft,
        modes: earlier && !earlier.draft.modes ? undefined : union(earlier?.draft.modes, draft.modes),
        writes: union(earlier?.draft.writes, draft.writes),
      },
      refused: union(earlier?.refused, [subject]) ?? [],
    });
  }

  /** The rule, or why none would work. Undefined if none is needed any more. */
  function draftOfRefusal(
    record: AuditRecord,
    asked: Request,
    input: PolicyInput,
    policy: Policy,
  ): RuleDraft | string | undefined {
    const grant = record.argv && policy.judge(sampleCommand(record.argv, input.places.workspace)).grant;
    const hasNetwork = asked.kind === 'network' && grant?.network && options.isOwn(record.argv?.[0] ?? '');
    const request = hasNetwork ? { ...asked, grant } : asked;
    if (
      request.kind === 'write' &&
      (options.isWatched(request.path) || (record.rule === 'agent-code' && policy.judge(request).source === 'rule'))
    )
      return WATCHED;
    const verdict = policy.judge(request);
    if (verdict.decision === 'allow' && !verdict.grant?.grammar) return undefined;
    const { hook } = record.detail ?? {};
    if (typeof hook === 'string') return draftForHook(request, hook, input, options);

    const allowance = lastingYes(request, input);
    const draft = draftFor(allowance, input, options);
    if (request.kind === 'command' && allowance.kind === 'command') {
      if (policy.mode.restricted && changesFiles(allowance.words, request.argv)) return CHANGES_FILES;
      const wantsNetwork = policy.mode.restricted && (options.network || isRemote(allowance.words, input));
      if (wantsNetwork && !options.isOwn(request.path)) return NOT_OWN;
      return draft.effect === 'allow' ? { ...draft, network: wantsNetwork || undefined } : draft;
    }
    const isGrantable = request.kind === 'network' || request.kind === 'socket' || request.kind === 'read';
    const grantee =
      isGrantable &&
      request.role === 'command' &&
      draft.effect === 'allow' &&
      !draft.hosts &&
      granteeOf(record, input, options);
    if (!grantee) {
      if (allowance.kind === 'network' && (allowance.port === DNS_PORT || !allowance.address)) return NOT_OWN;
      if (isPassing(allowance, input)) return PASSING;
      // What the agent itself needs is not for its commands.
      return isGrantable && request.role !== 'command' ? { ...draft, roles: [request.role] } : draft;
    }
    if (policy.judge({ ...request, grant: policy.judge(grantee).grant }).decision === 'allow') return undefined;
    if (request.kind === 'socket' && isPassing(allowance, input)) return PASSING;
    const given = request.kind === 'network' ? { network: true } : { sockets: draft.sockets, reads: draft.reads };
    return { ...draftFor(allowanceFor(grantee, input, allowance.modes), input, options), effect: 'allow', ...given };
  }

  function* refusals(): Iterable<AuditRecord> {
    for (const record of records) if (isBlocked(record)) yield* intendedBy(record, base.rules);
  }

  for (const record of refusals()) {
    const key = JSON.stringify([
      record.mode,
      record.kind,
      record.path,
      record.detail?.hook,
      record.kind === 'write' || record.argv,
    ]);
    if (seen.has(key)) continue;
    if (seen.add(key).size > MAX_REFUSALS) {
      left.add(`every refusal after the first ${MAX_REFUSALS}: a writing mode may suit that work better`);
      break;
    }
    const input = { ...base, mode: record.mode };
    const policy = policies.get(record.mode) ?? createPolicy(input);
    policies.set(record.mode, policy);
    const request = base.rules.modes.includes(record.mode) ? requestOf(record, base.places.workspace) : undefined;
    const subject = request
      ? subjectOf(request, base.places.workspace)
      : `${record.kind} ${record.path ?? record.operation ?? ''}`;
    if (!request || isGuards(record.rule) || policy.judge(request).final) {
      left.add(`${subject}: ${record.reason}`);
      continue;
    }
    const draft = draftOfRefusal(record, request, input, policy);
    if (typeof draft === 'string') left.add(`${subject}: ${draft}`);
    else if (draft) add(draft, subject);
  }
  return { rules: [...rules.values()], left: [...left] };
}
