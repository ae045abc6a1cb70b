// The one way in which a file changes: judged, shown to the plugins, performed by the broker, and recorded.
import { posix } from 'node:path';
import { isFolder, O } from '../linux/files.ts';
import { ERRNO } from '../linux/system.ts';
import { pathMatcher } from '../policy/path-map.ts';
import { isWithin } from '../policy/paths.ts';
import type { WriteOperation } from '../policy/types.ts';
import { entryOf } from '../runtime/describe.ts';
import { type Broker, type CallHandler, HOLD_TICKET } from './broker.ts';
import { type Call, Park, Stop } from './call.ts';
import { enforce, logCall } from './decide.ts';
import { DEVICE_ALLOWED } from './devices.ts';
import type { Change, Substitute, TrustedPlugin } from './plugin.ts';
import { basePath } from './resolve.ts';
import { type Judged, judgeChange } from './write-verdict.ts';

function answerWith(call: Call, substitute: Substitute, { flags = 0 }: { flags?: number }): number {
  if ('fd' in substitute) return call.handOver(call.keep(substitute.fd), (flags & O.O_CLOEXEC) !== 0);
  return 'errno' in substitute ? -substitute.errno : substitute.value;
}

function firstAnswer(broker: Broker, ask: (plugin: TrustedPlugin) => Substitute | undefined): Substitute | undefined {
  for (const plugin of broker.trustedPlugins) {
    const answer = ask(plugin);
    if (answer) return answer;
  }
  return undefined;
}

/** For each regular file that the broker opens for a change. A new one has no status. */
export function announceOpen({ plugins }: Broker, fd: number, status: Change['status'], flags: number): void {
  const access = flags & O.O_ACCMODE;
  for (const plugin of plugins) plugin.onOpen?.(fd, status, access === O.O_WRONLY || access === O.O_RDWR);
}

/** Lets plugins stand in when the handler finds no such path. */
export function orSubstitute(operation: WriteOperation, handler: CallHandler): CallHandler {
  return (call, broker) => {
    try {
      return handler(call, broker);
    } catch (error) {
      if (!(error instanceof Stop)) throw error;
      if (error.errno !== ERRNO.ENOENT || !call.named) return -error.errno;
      const path = posix.resolve(basePath(call, call.named.dirfd), call.named.text);
      const substitute = firstAnswer(broker, (plugin) => plugin.substituteMissing?.(call.caller, operation, path));
      return substitute ? answerWith(call, substitute, { flags: O.O_CLOEXEC }) : -error.errno;
    }
  };
}

/** Scratch files and the agent's own state are no news to the user. */
function isRoutine(broker: Broker, { request: { path, ownTemp }, verdict }: Judged): boolean {
  const { places, agent } = broker.input;
  if (isWithin(path, places.workspace) && places.workspace !== places.home) return false;
  broker.isAgentsOwn ??= pathMatcher([...agent.state, ...agent.scratch]);
  return ownTemp || verdict.provisional || isWithin(path, places.temp) || broker.isAgentsOwn(path);
}

function log(call: Call, broker: Broker, change: Change, { request, verdict }: Judged): void {
  const [{ tid }, { path, operation }, mode] = [call.caller, change, broker.policy.mode.name];
  // Setting the mode, owner and times of a file just written is part of writing it.
  const isFollowUp = operation === 'chmod' || operation === 'chown' || operation === 'times' || operation === 'open';
  const last = broker.lastLoggedChange;
  if (isFollowUp && last?.path === path && last.tid === tid && last.mode === mode) return;
  broker.lastLoggedChange = operation === 'unlink' || operation === 'rmdir' ? undefined : { tid, path, mode };
  const entry = entryOf(request, verdict);
  if (operation === 'rename-to') entry.detail = { from: change.other };
  if (verdict.source !== 'answer' && isRoutine(broker, { request, verdict })) entry.quiet = true;
  logCall(call, broker, entry);
}

/**
 * `changes` is one path, or a rename's source and target. `alsoCheck` can still stop a change that they allow.
 * `perform` returns the call's outcome.
 */
export function makeChange(
  call: Call,
  broker: Broker,
  changes: Change[],
  perform: () => number,
  alsoCheck?: () => void,
): number {
  const { caller } = call;
  const first = changes[0] as Change;
  // A file with no name belongs to whoever holds it.
  if (first.path === '') {
    call.confirm();
    return call.asCaller(perform);
  }
  const judged = changes.map((change) =>
    judgeChange(broker, caller, change, change.operation === 'rename-to' ? isFolder(first.status) : undefined),
  );
  for (const [index, one] of judged.entries()) {
    if (one.verdict.decision === 'allow') continue;
    const change = changes[index] as Change;
    const isRefused = one.verdict.decision === 'deny';
    const substitute = firstAnswer(broker, (plugin) => plugin.substitute?.(caller, change, isRefused));
    if (substitute && 'errno' in substitute) broker.quietRefusals.note(caller, one.request, one.verdict);
    if (substitute) return answerWith(call, substitute, change);
    one.verdict = enforce(call, broker, one.request, one.verdict, ERRNO.EROFS);
  }
  const last = judged.at(-1) as Judged;
  if (last.verdict === DEVICE_ALLOWED && changes.length === 1) {
    call.confirm();
    return call.asCaller(perform);
  }
  alsoCheck?.();
  if (broker.holds > 0) throw new Park(HOLD_TICKET);
  for (const plugin of broker.plugins) {
    const objection = plugin.beforeChange?.(caller, changes);
    if (objection) enforce(call, broker, last.request, objection, ERRNO.EROFS);
  }
  call.confirm();

  caller.identify();
  const substitute = firstAnswer(broker, (plugin) => plugin.takeOver?.(caller, changes));
  const result = substitute ? answerWith(call, substitute, first) : call.asCaller(perform);
  if (result < 0) return result;
  // The target first, as the source's record may move to it.
  for (let index = changes.length - 1; index >= 0; index--) {
    const { request, verdict } = judged[index] as Judged;
    broker.ledger.record(changes[index] as Change, verdict, request.role, request.ownTemp === true);
  }
  for (const change of changes) broker.floor?.changed(change);
  log(call, broker, changes.at(-1) as Change, last);
  for (const plugin of broker.plugins) plugin.afterChange?.(caller, changes, substitute !== undefined);
  return result;
}
