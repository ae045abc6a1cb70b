import type { NetworkRequest, ReadRequest, SocketRequest, Verdict, WriteRequest } from '../policy/types.ts';
import type { Broker } from './broker.ts';
import { Thread } from './caller.ts';
import type { Caller } from './plugin.ts';

/** The policy's verdict, with the caller's grant if it needs one and has one. */
export function judgeWithGrant(
  broker: Broker,
  caller: Caller,
  request: WriteRequest | ReadRequest | NetworkRequest | SocketRequest,
): Verdict {
  const verdict = broker.policy.judge(request);
  if (verdict.decision === 'allow' || verdict.final) return verdict;
  // Read anew: what is remembered of a thread id could be of an earlier thread.
  const current = caller instanceof Thread ? new Thread(caller.tid, caller.markBase) : caller;
  const grant = broker.trust.grantOf(current);
  return grant ? broker.policy.judge({ ...request, grant }) : verdict;
}
