// From a run's refusals to the narrowest rules that would allow them.
import { type AuditRecord, isBlocked } from '../audit/record.ts';
import { allowanceFor } from '../policy/allowances.ts';
import { parseTarget } from '../policy/host-names.ts';
import { WITH_NETWORK } from '../policy/hosts.ts';
import type { PolicyInput } from '../policy/input.ts';
import { createPolicy } from '../policy/policy.ts';
import { openRulebook } from '../policy/rulebook.ts';
import type { CommandRequest, Policy, Request, WriteOperation } from '../policy/types.ts';
import { subjectOf } from '../runtime/describe.ts';
import { statusOf } from '../runtime/real-place.ts';
import { draftOf, formatRule, type RuleDraft } from './format.ts';
import { needsException } from './remember.ts';
import { sampleCommand, sampleWrite } from './sample.ts';

const MAX_REFUSALS = 500;
const GUARDS_OWN = ['guard', 'hard-link', 'read-only', 'protected'];
const MAKES_ENTRY = ['open', 'mkdir', 'mknod', 'symlink', 'link', 'rename-to'];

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
}

function requestOf({ kind, path = '', argv, rule, operation = 'open' }: AuditRecord, cwd: string): Request | undefined {
  const role = 'command';
  switch (kind) {
    case 'command':
      return argv && { ...sampleCommand(argv, cwd), ...(path && { path, realPath: path }) };
    case 'write': {
      const isFolder = operation === 'mkdir' || operation === 'rmdir';
      return {
        ...sampleWrite(path),
        operation: operation as WriteOperation,
        exists: !MAKES_ENTRY.includes(operation),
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

function draftFor(request: Request, input: PolicyInput, { workspace }: SuggestOptions): RuleDraft {
  const allowance = allowanceFor(request, input, [input.mode]);
  const draft = draftOf(allowance, input.places) as RuleDraft;
  return {
    ...draft,
    effect: needsException(allowance, input) ? 'exception' : 'allow',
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
  const rules = command ? openRulebook(input).matching(command) : [];
  // A program with a grammar runs no code of the caller's, and a socket such as Docker's must not be opened to all.
  return rules.some((rule) => rule.origin === 'shipped' && !(rule.grammar && kind === 'socket')) ? undefined : command;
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
        modes: union(earlier?.draft.modes, draft.modes),
        writes: union(earlier?.draft.writes, draft.writes),
      },
      refused: union(earlier?.refused, [subject]) ?? [],
    });
  }

  function draftOfRefusal(
    record: AuditRecord,
    asked: Request,
    input: PolicyInput,
    policy: Policy,
  ): RuleDraft | undefined {
    const grant = record.argv && policy.judge(sampleCommand(record.argv, input.places.workspace)).grant;
    const request = asked.kind === 'network' && grant?.network ? { ...asked, grant } : asked;
    const verdict = policy.judge(request);
    if (verdict.decision === 'allow' && !verdict.grant?.grammar) return undefined;
    const draft = draftFor(request, input, options);
    if (draft.effect !== 'allow' || draft.hosts) return draft;
    if (draft.commands) return { ...draft, network: options.network || undefined };
    const grantee =
      (request.kind === 'network' || request.kind === 'socket' || request.kind === 'read') &&
      granteeOf(record, input, options);
    if (!grantee) return draft;
    if (policy.judge({ ...request, grant: policy.judge(grantee).grant }).decision === 'allow') return undefined;
    const given = request.kind === 'network' ? { network: true } : { sockets: draft.sockets, reads: draft.reads };
    return { ...draftFor(grantee, input, options), effect: 'allow', ...given };
  }

  for (const record of records) {
    const key = JSON.stringify([record.mode, record.kind, record.path, record.kind === 'write' || record.argv]);
    if (!isBlocked(record) || seen.has(key)) continue;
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
    if (!request || GUARDS_OWN.includes(record.rule ?? '') || policy.judge(request).final) {
      left.add(`${subject}: ${record.reason}`);
      continue;
    }
    const draft = draftOfRefusal(record, request, input, policy);
    if (draft) add(draft, subject);
  }
  return { rules: [...rules.values()], left: [...left] };
}
