import type { Grant, NetworkRequest, ReadRequest, SocketRequest, Verdict, WriteRequest } from '../policy/types.ts';
import type { Broker } from './broker.ts';
import { Thread } from './caller.ts';
import type { Caller } from './plugin.ts';

const SAVED_BY_OWNER: Verdict = {
  decision: 'allow',
  source: 'rule',
  rule: 'rules/secrets.json',
  reason: 'the program saves its login there',
};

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
  const isModesQuestion = request.kind === 'write' && verdict.decision === 'prompt' && verdict.source === 'mode';
  if (isModesQuestion && broker.trust.owners.saves(caller.tid, request.path)) return SAVED_BY_OWNER;
  const grant = grantOf(broker, caller);
  if (grant) return broker.policy.judge({ ...request, grant });
  const withheld = request.kind !== 'write' && broker.trust.processes.get(caller.pid)?.withheld;
  return withheld && verdict.source === 'mode' ? { ...verdict, next: withheld } : verdict;
}
