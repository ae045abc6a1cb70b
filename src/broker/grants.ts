import type { NetworkRequest, SocketRequest, Verdict, WriteRequest } from '../policy/types.ts';
import type { Broker } from './broker.ts';
import type { Caller } from './plugin.ts';

/** The policy's verdict, with the caller's grant if it needs one and has one. */
export function judgeWithGrant(
  broker: Broker,
  caller: Caller,
  request: WriteRequest | NetworkRequest | SocketRequest,
): Verdict {
  const verdict = broker.policy.judge(request);
  if (verdict.decision === 'allow' || verdict.final) return verdict;
  for (const plugin of broker.plugins) {
    const grant = plugin.grantOf?.(caller);
    if (grant) return broker.policy.judge({ ...request, grant });
  }
  return verdict;
}
