// Where a process that has the network may go.
import shipped from '../../rules/hosts.json';
import { isLinkLocal, isPublic, keysOf } from './host-names.ts';
import type { Rule } from './input.ts';
import { lazy } from './lazy.ts';
import type { Grant, NetworkRequest, Target, Verdict } from './types.ts';
import { modeVerdict, type PolicyContext, permissionOf, quieted } from './verdicts.ts';

const known = lazy(() => new Set(Object.values(shipped.known).flat()));
const regional = lazy(() => new RegExp(`^(${shipped.regional.join('|')})$`));

/** Daemons that would look a name up before anyone has judged it. Refused these, libc asks by DNS. */
export const RESOLVER_SOCKETS: string[] = shipped.resolverSockets;

/** To ask about a host alone, whoever wants it. */
export const WITH_NETWORK: Grant = { rule: '', network: true, sockets: [], writes: [] };

const byHosts = (decision: Verdict['decision'], reason: string): Verdict => ({
  decision,
  source: 'mode',
  rule: 'hosts',
  reason,
});

export function isAmongHosts(target: Target, patterns: string[] | undefined): boolean {
  return patterns !== undefined && keysOf(target).some((key) => patterns.includes(key));
}

/** The permission of a rule that names the target by more than `*`. */
export function namingPermission(matching: Rule[], target: Target): Verdict | undefined {
  const keys = keysOf(target).filter((key) => !/^\*(:|$)/.test(key));
  return permissionOf(matching.filter(({ hosts }) => hosts?.some((host) => keys.includes(host))));
}

function isMetadata({ host = '', address }: Target): boolean {
  return isLinkLocal(address) || shipped.metadata.includes(address) || shipped.metadata.includes(host);
}

function judgeMetadata(target: Target, matching: Rule[]): Verdict {
  // No other name stands for such an address: its owner decides where it leads.
  const host = shipped.metadata.includes(target.host ?? '') ? target.host : undefined;
  return (
    namingPermission(matching, { ...target, host }) ??
    byHosts('deny', 'a link-local or metadata address hands out credentials, so it needs a rule that names it')
  );
}

/** `given` is the verdict that gave the process the network. */
export function judgeHost(
  { grant }: NetworkRequest,
  target: Target,
  given: Verdict,
  matching: Rule[],
  { mode, input }: PolicyContext,
): Verdict {
  if (isMetadata(target)) return judgeMetadata(target, matching);
  const { host = '', address, local } = target;
  const ruled = permissionOf(matching);
  if (ruled) return ruled;
  if (isAmongHosts(target, input.agent.replacedSandbox?.allowedHosts))
    return { decision: 'allow', source: 'sandbox', rule: 'agent-sandbox', reason: "the agent's own settings allow it" };
  // What goes through a proxy is judged by the host that it asks for.
  if (given.decision !== 'allow' || isAmongHosts(target, input.hosts?.proxies)) return given;
  if (local) {
    const sendsFreeText = shipped.grammarsThatAskForLocalPorts.includes(grant?.grammar ?? '');
    if (mode.restricted && sendsFreeText && given.source === 'rule')
      return modeVerdict(
        mode,
        'prompt',
        'asks before a request to a program on this machine, which could write for it',
      );
    return given;
  }
  if (isAmongHosts(target, grant?.hosts)) return byHosts('allow', "the user's hook names it");
  if (isAmongHosts(target, input.hosts?.named)) return byHosts('allow', "the user's settings name it");
  if (known().has(host) || regional().test(host)) {
    return address === '' || isPublic(address)
      ? byHosts('allow', 'it is on the list of known hosts')
      : byHosts('prompt', `the name leads to the private address ${address}`);
  }
  const unknown = byHosts('prompt', 'no list, setting or rule names this host');
  return isAmongHosts(target, shipped.telemetry) ? quieted(unknown) : unknown;
}
