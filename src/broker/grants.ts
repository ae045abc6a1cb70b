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

/** Read anew: what is remembered of a thread id could be of an earlier thread. */
export function afresh(caller: Caller): Caller {
  return caller instanceof Thread ? new Thread(caller.tid, caller.markBase) : caller;
}

const WOULD_LOSE_LOGINS: Verdict = {
  decision: 'deny',
  source: 'rule',
  rule: 'rules/secrets.json',
  reason: 'the program could not read this file, so replacing it would lose the logins that it holds',
  final: true,
};

export function grantOf(broker: Broker, caller: Caller): Grant | undefined {
  return broker.trust.grantOf(afresh(caller));
}

/** The policy's verdict, with the caller's grant if it needs one and has one. */
export function judgeWithGrant(
  broker: Broker,
  caller: Caller,
  request: WriteRequest | ReadRequest | NetworkRequest | SocketRequest,
): Verdict {
  const verdict = broker.policy.judge(request);
  const mayWrite = request.kind === 'write' && verdict.decision !== 'deny';
  if (mayWrite && broker.trust.owners.couldNotRead(caller.pid, request.path)) return WOULD_LOSE_LOGINS;
  if (verdict.decision === 'allow' || verdict.final) return verdict;
  const isModesQuestion = request.kind === 'write' && verdict.decision === 'prompt' && verdict.source === 'mode';
  if (isModesQuestion && broker.trust.owners.saves(caller.tid, request.path)) return SAVED_BY_OWNER;
  const grant = grantOf(broker, caller);
  const granted = grant ? broker.policy.judge({ ...request, grant }) : verdict;
  const word = broker.trust.hooks?.judge(afresh(caller), request, granted) ?? granted;
  if (word !== verdict) return word;
  const withheld = request.kind !== 'write' && broker.trust.processes.get(caller.pid)?.withheld;
  return withheld && verdict.source === 'mode' ? { ...verdict, next: withheld } : verdict;
}
