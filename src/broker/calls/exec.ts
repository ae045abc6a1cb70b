// execve and execveat. An exec can only be continued, so its verdict guides and grants nothing by itself: whatever
// starts has the role that was set here, and meets the same broker.
import { AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_NOFOLLOW, O, typeOf } from '../../linux/files.ts';
import { readStrings } from '../../linux/memory.ts';
import { setMark } from '../../linux/processes.ts';
import { ERRNO, must } from '../../linux/system.ts';
import type { CommandRequest, Role, Verdict } from '../../policy/types.ts';
import { entryOf } from '../../runtime/describe.ts';
import { markFor } from '../../runtime/marks.ts';
import type { Broker, CallHandler } from '../broker.ts';
import { ANSWERED, type Call, check, Stop } from '../call.ts';
import { isMoreTrusted } from '../caller.ts';
import { enforce, logCall } from '../decide.ts';
import type { Exec, Objection } from '../plugin.ts';
import {
  absolute,
  basePath,
  mustExist,
  resolveDescriptor,
  resolvePath,
  resolveProgram,
  type Target,
} from '../resolve.ts';

/** Some shells try the next folder on PATH after any error. That is one attempt, to be explained once. */
let lastRefused: { tid: number; request: CommandRequest } | undefined;

function isNextOnPath(tid: number, { path, argv }: CommandRequest): boolean {
  return (
    lastRefused?.tid === tid &&
    lastRefused.request.path !== path &&
    lastRefused.request.argv.join('\0') === argv.join('\0')
  );
}

function roleAfter({ caller }: Call, broker: Broker, exec: Exec): Role {
  if (caller.role === 'command') return 'command';
  for (const plugin of broker.plugins) {
    const role = plugin.roleAfterExec?.(caller, exec);
    if (role) return isMoreTrusted(role, caller.role) ? caller.role : role;
  }
  return 'command';
}

function exec(call: Call, broker: Broker, dirfd: number, at: number, flags: number): number {
  const { caller, args } = call;
  const text = call.text(at);
  const byDescriptor = text === '' && (flags & AT_EMPTY_PATH) !== 0;
  const find = (): Target => {
    if (byDescriptor) return resolveDescriptor(call, dirfd);
    return flags & AT_SYMLINK_NOFOLLOW
      ? resolvePath(call, dirfd, text, 'no-follow')
      : resolveProgram(call, dirfd, text);
  };
  // A miss on PATH is no attempt at anything.
  const { path: realPath, status } = mustExist(find());
  if (typeOf(status) === O.S_IFLNK) return -ERRNO.ELOOP;
  if (typeOf(status) !== O.S_IFREG || (status.mode & 0o111) === 0) return -ERRNO.EACCES;

  const argv = check<string[]>(readStrings(caller.tid, args.address(at + 1)));
  const cwd = basePath(call, AT_FDCWD);
  const path = byDescriptor ? realPath : absolute(dirfd === AT_FDCWD ? cwd : basePath(call, dirfd), text);
  let env: string[] | undefined;
  const attempt: Exec = {
    request: { kind: 'command', argv, path, realPath, cwd },
    role: 'command',
    get env() {
      env ??= check<string[]>(readStrings(caller.tid, args.address(at + 2)));
      return env;
    },
  };
  attempt.role = roleAfter(call, broker, attempt);
  const request: CommandRequest = { ...attempt.request, role: attempt.role };
  let word: Objection = broker.policy.judge(request);
  for (const plugin of broker.plugins) {
    if (!('wait' in word)) word = plugin.reviewExec?.(caller, attempt, word) ?? word;
  }
  if (!('wait' in word) && word.decision !== 'allow' && isNextOnPath(caller.tid, request)) return -ERRNO.EPERM;
  let verdict: Verdict;
  try {
    verdict = enforce(call, broker, request, word, ERRNO.EPERM);
  } catch (error) {
    if (error instanceof Stop) lastRefused = { tid: caller.tid, request };
    throw error;
  }

  call.confirm();
  if (request.role !== caller.role)
    must(setMark(caller.tid, markFor(request.role, broker.config.markBase)), 'lowering the role');
  const entry = entryOf(request, verdict);
  if (request.role === 'helper') entry.quiet = true;
  logCall(call, broker, entry, request.role);
  const afterwards = broker.plugins.map((plugin) => plugin.execAllowed?.(caller, attempt, verdict));
  call.letContinue();
  broker.threads.forgetAll();
  for (const step of afterwards) step?.();
  return ANSWERED;
}

export const execCalls = {
  execve: (call, broker) => exec(call, broker, AT_FDCWD, 0, 0),
  execveat: (call, broker) => exec(call, broker, call.args.int(0), 1, call.args.int(4)),
} satisfies Record<string, CallHandler>;
