import type { Grant, NetworkRequest, ReadRequest, SocketRequest, Verdict, WriteRequest } from '../policy/types.ts';
import type { Broker } from './broker.ts';
import { Thread } from './caller.ts';
import type { Caller } from './plugin.ts';

export function grantOf(broker: Broker, caller: Caller): Grant | undefined {
  // Read anew: what is remembered of a thread id could be of an earlier thread.
  return broker.trust.grantOf(caller instanceof Thread ? new Thread(caller.tid, caller.markBase) : caller);
}

/** The policy's verdict, with the caller's grant if it needs one and has one. */
export function judgeWithGrant(
  broker: Broker,
  caller: Caller,
  request: WriteRequest | ReadRequest | NetworkRequest | SocketRequest,
): Verdict {
  const verdict = broker.policy.judge(request);
  if (verdict.decision === 'allow' || verdict.final) return verdict;
  const grant = grantOf(broker, caller);
  return grant ? broker.policy.judge({ ...request, grant }) : verdict;
}
