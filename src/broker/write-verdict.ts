// The verdict on one changed path: the policy's, and what the policy can't know from a name.
import { identityOf, isFolder, O } from '../linux/files.ts';
import type { Verdict, WriteOperation, WriteRequest } from '../policy/types.ts';
import { quieted } from '../policy/verdicts.ts';
import type { Broker } from './broker.ts';
import { judgeWithGrant } from './grants.ts';
import type { Caller, Change } from './plugin.ts';

/** These reach the file under all of its names. */
const CHANGES_THE_FILE = new Set<WriteOperation>(['open', 'truncate', 'chmod', 'chown', 'times', 'xattr']);

const SHARED_FILE: Verdict = {
  decision: 'deny',
  source: 'guard',
  rule: 'hard-link',
  reason: 'the file has a second name, which this mode may not be allowed to change',
};

export interface Judged {
  request: WriteRequest;
  verdict: Verdict;
}

export function writeRequest(broker: Broker, caller: Caller, change: Change, folder?: boolean): WriteRequest {
  const { operation, path, status } = change;
  return {
    kind: 'write',
    role: caller.role,
    path,
    operation,
    exists: status !== undefined,
    isFolder: folder ?? (operation === 'mkdir' || isFolder(status)),
    truncates: operation === 'open' && ((change.flags ?? 0) & O.O_TRUNC) !== 0,
    overwrites: operation === 'open' && ((change.flags ?? O.O_APPEND) & O.O_APPEND) === 0,
    locksOut: change.locksOut,
    ownTemp: broker.ledger.isOwnTemp(path, status),
    provisional: broker.ledger.isProvisional(path, status),
  };
}

function mayReachOtherNames(broker: Broker, request: WriteRequest, { status }: Change): boolean {
  if (!status || status.links < 2 || request.isFolder || !broker.policy.mode.restricted) return false;
  return CHANGES_THE_FILE.has(request.operation) && !broker.ledger.safelyLinked.has(identityOf(status));
}

export function judgeChange(broker: Broker, caller: Caller, change: Change, folder?: boolean): Judged {
  const { status, operation } = change;
  const isLinked = status && status.links > 1 && CHANGES_THE_FILE.has(operation) && broker.ledger.borrowed.size > 0;
  const firstName = isLinked ? broker.ledger.borrowed.get(identityOf(status)) : undefined;
  const request = writeRequest(broker, caller, firstName ? { ...change, path: firstName } : change, folder);
  const special = broker.devices.judge(caller, change);
  // A program that only probes the kernel's files carries on without them.
  if (special)
    return {
      request,
      verdict: special.decision === 'deny' && broker.policy.judge(request).quiet ? quieted(special) : special,
    };
  const verdict = judgeWithGrant(broker, caller, request);
  const isShared = verdict.decision !== 'deny' && mayReachOtherNames(broker, request, change);
  return { request, verdict: isShared ? SHARED_FILE : verdict };
}
