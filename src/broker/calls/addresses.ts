// The address in a socket call, and the request that it makes.
import { networkInterfaces } from 'node:os';
import { MAX_ADDRESS, parseInternetAddress } from '../../linux/sockets.ts';
import { Block, ERRNO } from '../../linux/system.ts';
import { isOwnAddress } from '../../policy/host-names.ts';
import type { AimedRequest } from '../../policy/types.ts';
import { quieted } from '../../policy/verdicts.ts';
import type { Broker } from '../broker.ts';
import { type Call, Stop } from '../call.ts';
import { enforce } from '../decide.ts';
import { isLookupInPassing } from '../failures.ts';
import { judgeWithGrant } from '../grants.ts';

export const DNS_PORT = 53;
export const LOOPBACK_INTERFACE = 1;

/** The broker's copy of the address in a call. */
export const address: Block = new Block(MAX_ADDRESS + 8);

/** Returns its length. */
export function copyAddress(call: Call, at: number, length: number): number {
  if (length < 0 || length > MAX_ADDRESS) throw new Stop(ERRNO.EINVAL);
  address.bytes.fill(0);
  if (length > 0) call.copy(at, address, length);
  return length;
}

function isLocal(host: string): boolean {
  return (
    isOwnAddress(host) || Object.values(networkInterfaces()).some((list) => list?.some((own) => own.address === host))
  );
}

/** The request to reach the copied address. */
export function requestTo(call: Call, length: number): AimedRequest {
  const target = parseInternetAddress(address.bytes, length);
  if (!target) throw new Stop(length < 16 ? ERRNO.EINVAL : ERRNO.EAFNOSUPPORT);
  return { kind: 'network', role: call.caller.role, target: { ...target, local: isLocal(target.address) } };
}

export function hasNetwork(call: Call, broker: Broker): boolean {
  return judgeWithGrant(broker, call.caller, { kind: 'network', role: call.caller.role }).decision === 'allow';
}

/** Whatever resolver it asks, the supervisor answers a process that has the network, or a rule for that resolver. */
export function requireLookups(call: Call, broker: Broker, request: AimedRequest, name = () => ''): void {
  if (hasNetwork(call, broker)) return;
  const verdict = judgeWithGrant(broker, call.caller, request);
  if (verdict.decision !== 'deny' && !verdict.hook) return;
  enforce(call, broker, request, isLookupInPassing(call.caller, name()) ? quieted(verdict) : verdict, ERRNO.EPERM);
}
