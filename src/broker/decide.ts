// From a verdict to its consequence: going on, asking the user, or a logged and explained refusal.
import { ERRNO } from '../linux/system.ts';
import { targetOfTemp } from '../policy/temp-names.ts';
import type { Request, Role, Verdict } from '../policy/types.ts';
import { entryOf, refusalLine, subjectOf } from '../runtime/describe.ts';
import type { AuditEntry } from '../runtime/records.ts';
import type { Broker } from './broker.ts';
import { type Call, Park, Stop } from './call.ts';
import { explain } from './explain.ts';
import type { Wait } from './plugin.ts';

const MAX_SUBSHELLS = 8;

export function logCall(call: Call, broker: Broker, entry: AuditEntry, role?: Role): void {
  broker.main.log(withCaller(call, broker, entry, role), broker.policy.mode.name);
}

function withCaller({ caller }: Call, broker: Broker, entry: AuditEntry, role: Role = caller.role): AuditEntry {
  entry.pid = caller.pid;
  entry.ppid = caller.ppid;
  entry.argv ??= caller.argv;
  const isInTree = entry.kind === 'command' || (entry.decision === 'deny' && !entry.quiet);
  if (isInTree && !broker.trust.processes.hasHad(caller.ppid)) {
    // A subshell has no record of its own, so this links to the nearest process that has one.
    const ancestor = broker.trust.processes.nearest(caller.ppid, () => true, MAX_SUBSHELLS)?.record.pid;
    if (ancestor && ancestor !== caller.ppid) entry.detail = { ...entry.detail, ancestor };
  }
  if (role !== 'command' && !entry.quiet && (entry.decision === 'deny' || entry.kind === 'command'))
    entry.detail = { ...entry.detail, role };
  // The arguments of an MCP server come from the user's config, where any of them can be a secret.
  if (role === 'server' || role === 'server-launcher') entry.argv = entry.argv.slice(0, 1);
  return entry;
}

function announce(
  call: Call,
  broker: Broker,
  entry: AuditEntry,
  subject: string,
  verdict: Verdict,
  request?: Request,
): void {
  const mode = broker.policy.mode.name;
  broker.main.log(
    withCaller(call, broker, entry),
    mode,
    verdict.quiet ? undefined : { entry, request, verdict, subject },
  );
  if (!verdict.quiet) explain(call, broker, refusalLine(subject, verdict, mode));
}

/** A refused temp file is told and logged as the file that it was to replace. */
function asMeant(broker: Broker, request: Request): Request {
  const isNewFile = request.kind === 'write' && request.operation === 'open' && !request.exists;
  const path = isNewFile ? targetOfTemp(request.path, broker.input.rules) : undefined;
  return isNewFile && path ? { ...request, path } : request;
}

export function refuse(call: Call, broker: Broker, attempt: Request, verdict: Verdict, errno: number): never {
  const request = asMeant(broker, attempt);
  if (verdict.quiet) broker.quietRefusals.note(call.caller, request, verdict);
  announce(
    call,
    broker,
    entryOf(request, verdict),
    subjectOf(request, broker.input.places.workspace, broker.input.places.home),
    verdict,
    request,
  );
  throw new Stop(errno);
}

/** A process is about to end with a status that tells of a failure. */
export function announceCause(call: Call, broker: Broker, status: number): void {
  const cause = broker.quietRefusals.takeCause(call.caller, status);
  if (!cause) return;
  const { workspace, home } = broker.input.places;
  const next =
    'The command failed just after that. If that is the cause, do not retry or work around it: ask the user to allow it or to change the mode.';
  const verdict: Verdict = { ...cause.verdict, quiet: undefined, next };
  const subject = subjectOf(cause.request, workspace, home);
  announce(call, broker, entryOf(cause.request, verdict), subject, verdict, cause.request);
}

/** For what no mode and no rule allows. */
export function refuseAlways(
  call: Call,
  broker: Broker,
  {
    name,
    subject,
    reason,
    quiet,
    next,
  }: { name: string; subject: string } & Pick<Verdict, 'reason' | 'quiet' | 'next'>,
  errno: number = ERRNO.EPERM,
): never {
  const verdict: Verdict = { decision: 'deny', source: 'guard', rule: 'guard', reason, quiet, next, final: true };
  announce(
    call,
    broker,
    { kind: 'syscall', decision: 'deny', operation: name, rule: 'guard', reason, quiet },
    subject,
    verdict,
  );
  throw new Stop(errno);
}

/** Returns only if the request may go ahead, with the verdict that allows it. */
export function enforce(call: Call, broker: Broker, request: Request, word: Verdict | Wait, errno: number): Verdict {
  if ('wait' in word) throw new Park(word.wait);
  if (word.decision === 'allow') return word;
  if (word.decision === 'deny') refuse(call, broker, request, word, errno);
  const fromPolicy = broker.policy.judge(request).decision !== 'allow';
  const answer = broker.prompts.answerFor(call.caller, request, word, () => broker.input, fromPolicy);
  if (answer.allow)
    return { decision: 'allow', source: 'answer', rule: 'prompt', reason: 'the user allowed it', grant: word.grant };
  const reason = `${word.reason.replace(/\.$/, '')}, and ${answer.reason ?? 'the user said no'}`;
  return refuse(call, broker, request, { ...word, decision: 'deny', reason }, errno);
}
