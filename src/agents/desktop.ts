// The clipboard, notifications and the browser, as the broker sees them.
import type { Caller, Exec, Plugin, PluginHost } from '../broker/plugin.ts';
import { nameOf } from '../policy/paths.ts';
import type { Verdict } from '../policy/types.ts';
import type { AgentsConfig } from './config.ts';
import { isAmong } from './programs.ts';

const RULE = 'desktop';
const MOST_GRANTED = 256;

/** Only web pages: any other address makes the desktop start the program that is registered for it. */
function pageOf(argv: string[]): string | undefined {
  const [, address = ''] = argv;
  return argv.length === 2 && /^https?:\/\//i.test(address) && URL.canParse(address)
    ? new URL(address).href
    : undefined;
}

export function desktopHooks(
  host: PluginHost,
  config: AgentsConfig,
): Required<Pick<Plugin, 'reviewExec' | 'execAllowed' | 'grantOf'>> {
  const { openers, programs } = config.common.desktop;
  let granted: number[] = [];

  function reviewOpening(caller: Caller, { request }: Exec, verdict: Verdict): Verdict | undefined {
    const isStandIn = request.path === config.opener;
    if (!isStandIn && (caller.role !== 'agent' || !isAmong(nameOf(request.path), openers))) return undefined;
    if (verdict.decision !== 'allow' && verdict.source !== 'mode') return undefined;
    const page = pageOf(request.argv);
    if (!page)
      return {
        decision: 'deny',
        source: 'plugin',
        rule: RULE,
        reason: 'only web pages are opened outside the guard',
        final: true,
      };
    // In the writing modes a command has the network anyway.
    if (host.policy.mode.restricted && caller.role !== 'agent' && caller.role !== 'launcher') {
      return {
        decision: 'deny',
        source: 'plugin',
        rule: RULE,
        reason: 'in this mode only the agent itself may open a page',
      };
    }
    if (isStandIn)
      return { decision: 'allow', source: 'plugin', rule: RULE, reason: 'the page opens outside the guard' };
    // An exec can't be made to succeed without running, so the real opener is refused once the page is open.
    host.tell('agents.open', { page });
    return {
      decision: 'deny',
      source: 'plugin',
      rule: RULE,
      reason: 'the page was opened outside the guard instead',
      quiet: true,
    };
  }

  return {
    reviewExec: reviewOpening,
    execAllowed(caller, { request, role }) {
      const page = request.path === config.opener && pageOf(request.argv);
      if (page) host.tell('agents.open', { page });
      if (role === 'helper' && isAmong(nameOf(request.path), programs))
        granted = [caller.pid, ...granted.slice(0, MOST_GRANTED)];
      return undefined;
    },
    // xclip and wl-copy fork, to go on serving the selection.
    grantOf: (caller) =>
      caller.role === 'helper' && (granted.includes(caller.pid) || granted.includes(caller.ppid))
        ? { rule: RULE, network: false, sockets: config.desktopSockets, writes: [] }
        : undefined,
  };
}
