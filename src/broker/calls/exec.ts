// execve and execveat, top to bottom: identify, role, judge, review, admit.
// An exec can only be continued, and its arguments can change meanwhile. So a verdict here only guides, the role can
// only fall, and anything more is confirmed against what really started.
import { AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_NOFOLLOW, type FileStatus, O, typeOf } from '../../linux/files.ts';
import { readStrings } from '../../linux/memory.ts';
import { setMark } from '../../linux/processes.ts';
import { atFirstInstruction } from '../../linux/ptrace.ts';
import type { AddedArguments } from '../../linux/start-environment.ts';
import { ERRNO, must } from '../../linux/system.ts';
import { asLibraryListing } from '../../policy/library-listing.ts';
import type { CommandRequest, Role, Verdict } from '../../policy/types.ts';
import { entryOf } from '../../runtime/describe.ts';
import { markFor } from '../../runtime/marks.ts';
import { plainLine } from '../../text/plain.ts';
import { confirmStart } from '../../trust/confirm.ts';
import { asGitAlias } from '../../trust/git-alias.ts';
import type { Reviewed } from '../../trust/grants/holders.ts';
import type { HookPart } from '../../trust/hooks.ts';
import type { Exec, Wait } from '../../trust/host.ts';
import { isSame } from '../../trust/names.ts';
import { type Command, type Program, programOf } from '../../trust/program.ts';
import { withPushTarget } from '../../trust/push-target.ts';
import type { Assignment } from '../../trust/roles.ts';
import { shellLineOf } from '../../trust/runtimes.ts';
import type { Broker, CallHandler } from '../broker.ts';
import { ANSWERED, type Call, check, Park, Stop } from '../call.ts';
import { isMoreTrusted } from '../caller.ts';
import { enforce, logCall, refuseAlways } from '../decide.ts';
import { afresh } from '../grants.ts';
import { absolute, basePath, mustExist, resolveDescriptor, resolvePath, resolveProgram } from '../resolve.ts';

/** Parks the call while the main thread has yet to answer. It then starts again from the top. */
function answered<Answer extends object>(answer: Answer | Wait): Answer {
  if ('wait' in answer) throw new Park(answer.wait);
  return answer;
}

/** Most execs are decided without a look at their variables, or into their file. */
class Attempt implements Exec {
  private knownEnv: string[] | undefined;
  private knownProgram: Program | undefined;

  constructor(
    readonly command: Command,
    readonly status: FileStatus,
    readonly birth: number | undefined,
    private readonly readEnv: () => string[],
  ) {}

  get env(): string[] {
    this.knownEnv ??= this.readEnv();
    return this.knownEnv;
  }

  get program(): Program {
    this.knownProgram ??= programOf(this.command);
    return this.knownProgram;
  }
}

/** The file, and our own copy of the arguments. A miss on PATH ends here: it is no attempt at anything. */
function identify(call: Call, dirfd: number, at: number, flags: number): Attempt {
  const { caller, args } = call;
  const text = call.text(at);
  const byDescriptor = text === '' && (flags & AT_EMPTY_PATH) !== 0;
  const { path: realPath, status } = mustExist(
    byDescriptor
      ? resolveDescriptor(call, dirfd)
      : flags & AT_SYMLINK_NOFOLLOW
        ? resolvePath(call, dirfd, text, 'no-follow')
        : resolveProgram(call, dirfd, text),
  );
  if (typeOf(status) === O.S_IFLNK) throw new Stop(ERRNO.ELOOP);
  if (typeOf(status) !== O.S_IFREG || (status.mode & 0o111) === 0) throw new Stop(ERRNO.EACCES);

  const strings = (argument: number) => check<string[]>(readStrings(caller.tid, args.address(argument)));
  const [argv, cwd] = [strings(at + 1), basePath(call, AT_FDCWD)];
  const path = byDescriptor ? realPath : absolute(dirfd === AT_FDCWD ? cwd : basePath(call, dirfd), text);
  return new Attempt({ kind: 'command', argv, path, realPath, cwd }, status, caller.readBirth(), () => strings(at + 2));
}

/** The kernel reads a program itself, so the broker can't open one for it that the floor refuses. */
function mustBeOnFloor(call: Call, broker: Broker, { command: { realPath } }: Exec): void {
  if (!realPath || !broker.floor || broker.floor.covers(realPath, call.since)) return;
  const reason =
    'it is hidden, or came to lie beside hidden files after the run started. The next run can start a new one';
  refuseAlways(call, broker, { name: 'execve', subject: `run ${plainLine(realPath)}`, reason }, ERRNO.EACCES);
}

function assignRole({ caller }: Call, { trust }: Broker, exec: Exec): Assignment {
  const assigned = trust.roles && caller.role !== 'command' ? answered(trust.roles.assign(caller, exec)) : undefined;
  return assigned && !isMoreTrusted(assigned.role, caller.role) ? assigned : { role: 'command' };
}

function requestOf({ command: { argv, path, realPath, cwd } }: Exec, role: Role): CommandRequest {
  return { kind: 'command', role, argv, path, realPath, cwd };
}

function judge({ caller }: Call, { policy, trust }: Broker, exec: Exec, request: CommandRequest): Verdict {
  const env = () => exec.env;
  const first = asLibraryListing(policy, request, env, asGitAlias(policy, request, env, policy.judge(request)));
  const isRuledOut = first.decision !== 'allow' && first.source === 'rule';
  // Where a push goes takes files to tell, so it is looked up only when it can matter.
  const verdict = isRuledOut ? policy.judge(withPushTarget(request, exec.env)) : first;
  return trust.roles ? answered(trust.roles.excuse(caller, exec, request.role, verdict)) : verdict;
}

/** Returns only if no plugin objects and the verdict allows it, or the user does. */
function consent(call: Call, broker: Broker, exec: Exec, request: CommandRequest, verdict: Verdict): Verdict {
  const { tid } = call.caller;
  const last = broker.lastRefusedExec;
  // Some shells try the next folder on PATH after any error. That is one attempt, to be explained once.
  const isRetry = last?.tid === tid && last.request.path !== request.path && isSame(last.request.argv, request.argv);
  const ask: typeof enforce = (...given) => {
    if (isRetry && !('wait' in given[3]) && given[3].decision !== 'allow') throw new Stop(ERRNO.EPERM);
    return enforce(...given);
  };
  try {
    for (const plugin of verdict.decision === 'deny' && verdict.source !== 'mode' ? [] : broker.plugins) {
      const veto = plugin.beforeExec?.(call.caller, exec, request.role);
      if (veto) ask(call, broker, ('about' in veto && veto.about) || request, veto, ERRNO.EPERM);
    }
    return ask(call, broker, request, verdict, ERRNO.EPERM);
  } catch (error) {
    if (error instanceof Stop) {
      broker.lastRefusedExec = { tid, request };
      broker.trust.holders.forget(tid);
    }
    throw error;
  }
}

function admit(
  call: Call,
  broker: Broker,
  exec: Attempt,
  { role, link, server }: Assignment,
  review: Reviewed & { hook?: HookPart },
): number {
  const [{ caller }, { trust }, { argv }] = [call, broker, exec.command];
  const { pid, tid } = caller;
  const isAgent = role === 'agent' || role === 'launcher';
  const variables = isAgent || server ? {} : trust.takenBack(caller, exec, role);
  let added: AddedArguments | undefined;
  for (const plugin of broker.trustedPlugins) {
    const start = plugin.startFor?.(exec, role);
    Object.assign(variables, start?.variables);
    added ??= start?.added;
  }
  trust.roles?.admitted(caller, exec, role);
  call.confirm();
  if (role !== caller.role) must(setMark(tid, markFor(role, broker.config.markBase)), 'lowering the role');

  const entry = entryOf(requestOf(exec, role), review.verdict);
  if (role === 'helper') entry.quiet = true;
  logCall(call, broker, entry, role);
  const record = trust.processes.begin(pid, exec.birth);
  record.link = link;
  if (review.hook) trust.hooks?.admitted(caller, record, review.hook);
  // The wrapped shell and the agent's launch chain hold the whole run, not one command.
  if (role === 'command' && caller.ppid !== process.pid && shellLineOf(argv) !== undefined)
    record.commandLine ??= Symbol();
  trust.holders.forget(tid);
  const granted = trust.holders.claim(record, argv, review);
  const serves = server && trust.servers?.claim(caller, exec, server);
  const owns = trust.owners.claim(
    caller,
    exec,
    () => trust.environmentOf(caller, exec, role),
    record,
    review.permit?.vouched,
  );
  const claims = [owns, granted, serves].filter((claim) => claim !== undefined);
  for (const plugin of broker.plugins) plugin.afterExec?.(caller, exec);

  broker.threads.forgetAll();
  if (claims.length === 0 && !added && Object.keys(variables).length === 0) return call.letContinue();
  atFirstInstruction(pid, tid, {
    letContinue: () => call.letContinue(),
    work: (isStopped) => confirmStart(pid, exec, isStopped, claims, variables, added),
  });
  return ANSWERED;
}

function exec(call: Call, broker: Broker, dirfd: number, at: number, flags: number): number {
  const { caller } = call;
  const { trust } = broker;
  const attempt = identify(call, dirfd, at, flags);
  mustBeOnFloor(call, broker, attempt);
  const assignment = assignRole(call, broker, attempt);
  const request = requestOf(attempt, assignment.role);
  if (broker.ledger.isOwnTemp(request.realPath, attempt.status)) request.ownTemp = true;
  const judged = assignment.refusal ?? judge(call, broker, attempt, request);
  const review = answered(
    trust.holders.review(caller, request, () => trust.environmentOf(caller, attempt, request.role), judged),
  );
  const hook = trust.hooks?.after(afresh(caller), attempt, request.role);
  const verdict = consent(call, broker, attempt, request, trust.hooks?.excuse(hook, review) ?? review.verdict);
  return admit(
    call,
    broker,
    attempt,
    assignment,
    verdict === review.verdict && !hook ? review : { ...review, verdict, hook },
  );
}

export const execCalls = {
  execve: (call, broker) => exec(call, broker, AT_FDCWD, 0, 0),
  execveat: (call, broker) => exec(call, broker, call.args.int(0), 1, call.args.int(4)),
} satisfies Record<string, CallHandler>;
