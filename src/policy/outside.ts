// Requests that reach past the run: the network, other programs' sockets and processes, and MCP tools.
import { ANSWER } from './allowance-rules.ts';
import { isAmongHosts, judgeHost, namingPermission, RESOLVER_SOCKETS } from './hosts.ts';
import type { Rule } from './input.ts';
import { lineageOf } from './modes.ts';
import { pathMatcher } from './path-map.ts';
import { isAgentSide } from './roles.ts';
import type { Grant, McpRequest, NetworkRequest, SignalRequest, SocketRequest, Verdict } from './types.ts';
import { modeVerdict, type PolicyContext, permissionOf, quieted, quietedBy, restrictionOf } from './verdicts.ts';

export function granted(grant: Grant): Verdict {
  return { decision: 'allow', source: 'rule', rule: grant.rule, reason: 'a rule grants it to this command' };
}

export function byProfile(reason: string): Verdict {
  return { decision: 'allow', source: 'profile', rule: 'profile', reason };
}

export function asSandboxDid(clause: string): Verdict {
  return {
    decision: 'prompt',
    source: 'sandbox',
    rule: 'agent-sandbox',
    reason: `the agent's own sandbox, which planguard replaces, ${clause}`,
  };
}

function networkByMode({ role, target, grant }: NetworkRequest, { mode, input }: PolicyContext): Verdict {
  if (grant?.network) return granted(grant);
  if (!mode.restricted) {
    const wasOffline = input.agent.replacedSandbox?.network && role === 'command' && target;
    return wasOffline ? asSandboxDid('kept commands off the network') : modeVerdict(mode, 'allow', 'has the network');
  }
  if (role === 'server') return modeVerdict(mode, 'allow', 'leaves MCP servers the network');
  if (role === 'command' || role === 'helper') {
    return modeVerdict(mode, 'deny', 'gives a command the network only where a rule grants it');
  }
  return modeVerdict(mode, 'allow', 'leaves the agent the network');
}

/** First whether the process has the network, then whether it may go there. An `address` rule answers both. */
function judgeNetwork(request: NetworkRequest, matching: Rule[], context: PolicyContext): Verdict {
  const { mode, input, rulebook } = context;
  const { target, role } = request;
  const given = networkByMode(request, context);
  const byAddress = matching.filter(({ addresses }) => addresses);
  const permission = permissionOf(byAddress);
  const isOffline = given.decision === 'deny' && !permission;
  // A yes to a question about a host must not give the network.
  const restriction = restrictionOf(isOffline ? byAddress : matching, request, rulebook);
  if (restriction) return restriction;
  if (target && role === 'command' && isAmongHosts(target, input.agent.replacedSandbox?.deniedHosts))
    return { ...asSandboxDid('refused this host'), decision: 'deny', final: true };
  if (permission) return permission;
  if (!target || isOffline) return quietedBy(matching, given);
  const isKeptOut =
    mode.restricted &&
    target.local &&
    given.source === 'mode' &&
    role !== 'server' &&
    !input.agent.localPorts.includes(target.port) &&
    !isAmongHosts(target, input.hosts?.proxies);
  const verdict =
    isKeptOut && !namingPermission(matching, target)
      ? modeVerdict(mode, 'deny', 'keeps the agent from other programs on this machine, which could write for it')
      : judgeHost(request, target, given, matching, context);
  return quietedBy(matching, verdict);
}

function socketByMode({ role, path, grant }: SocketRequest, { mode, input }: PolicyContext): Verdict {
  if (grant && pathMatcher(grant.sockets)(path)) return granted(grant);
  if (isAgentSide(role) && pathMatcher(input.agent.sockets)(path)) return byProfile("the agent's profile names it");
  const verdict = mode.restricted
    ? modeVerdict(mode, 'deny', 'reaches no program outside the run, which could write for it')
    : modeVerdict(
        mode,
        'prompt',
        'asks first: programs outside the run, such as Docker and tmux, reach past the guard',
      );
  return isAgentSide(role) && pathMatcher(input.agent.quiet)(path) ? quieted(verdict) : verdict;
}

function toolByMode({ readOnlyHint }: McpRequest, { mode }: PolicyContext): Verdict {
  if (!mode.restricted) return modeVerdict(mode, 'allow', 'calls any tool');
  if (readOnlyHint === undefined)
    return modeVerdict(mode, 'prompt', 'asks about a tool that does not say whether it writes');
  return modeVerdict(mode, readOnlyHint ? 'allow' : 'deny', 'calls only tools that are marked read-only');
}

export function judgeSignal({ pid }: SignalRequest, { mode, input }: PolicyContext): Verdict {
  const lineage = lineageOf(input.rules, mode.name);
  const isAllowed = input.allowances.some(
    (one) => one.kind === 'signal' && one.pid === pid && (one.modes?.some((name) => lineage.includes(name)) ?? true),
  );
  if (isAllowed) return { decision: 'allow', source: 'rule', rule: ANSWER, reason: 'the user allowed it' };
  return mode.restricted
    ? modeVerdict(mode, 'deny', 'leaves processes outside the run alone')
    : modeVerdict(mode, 'prompt', 'asks before it touches a process outside the run');
}

export function judgeOutside(request: NetworkRequest | SocketRequest | McpRequest, context: PolicyContext): Verdict {
  const matching = context.rulebook.matching(request);
  if (request.kind === 'network') return judgeNetwork(request, matching, context);
  if (request.kind === 'socket' && RESOLVER_SOCKETS.includes(request.path.replace(/^\/var/, '')))
    return {
      decision: 'deny',
      source: 'guard',
      rule: 'guard',
      reason: 'names are looked up by DNS',
      quiet: true,
      final: true,
    };
  const ruled = restrictionOf(matching, request, context.rulebook) ?? permissionOf(matching);
  if (ruled) return ruled;
  if (request.kind === 'mcp') return toolByMode(request, context);
  return quietedBy(matching, socketByMode(request, context));
}
