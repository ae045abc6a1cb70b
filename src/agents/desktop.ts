// Pages that the run wants opened, as the broker sees them. The supervisor opens them: see browser.ts.
import type { PluginFactory, Veto } from '../broker/plugin.ts';
import { nameOf } from '../policy/paths.ts';
import type { NetworkRequest } from '../policy/types.ts';
import { isAmong } from '../trust/names.ts';
import { addressOf } from './ports.ts';

export interface DesktopConfig {
  /** The names of the real openers, and the path of the stand-in. */
  openers: string[];
  opener: string | undefined;
}

const refusal = (reason: string): Veto => ({ decision: 'deny', source: 'plugin', rule: 'desktop', reason });

/** Only web pages: any other address makes the desktop start the program that is registered for it. */
function pageOf(argv: string[]): URL | undefined {
  const [, address = ''] = argv;
  return argv.length === 2 && /^https?:\/\//i.test(address) && URL.canParse(address) ? new URL(address) : undefined;
}

export const desktopPlugin: PluginFactory<'desktop'> = (host, config) =>
  config && {
    beforeExec({ role }, { command: { path, argv } }) {
      const isStandIn = path === config.opener;
      if (!isStandIn && (role !== 'agent' || !isAmong(nameOf(path), config.openers))) return undefined;
      const page = pageOf(argv);
      if (!page) return { ...refusal('only web pages are opened outside the guard'), final: true };
      if (role !== 'agent' && role !== 'launcher') {
        // The browser would send the request for it, with the user's cookies.
        const about: NetworkRequest = { kind: 'network', role: 'command', target: addressOf(page) };
        const { decision, grant, ...verdict } = host.policy.judge(about);
        return decision === 'allow' ? undefined : { ...verdict, decision, about };
      }
      if (isStandIn) return undefined;
      // An exec can't be made to succeed without running, so the real opener is refused once the page is open.
      host.tell('agents.open', { page: page.href, isAgents: true });
      return { ...refusal('the page was opened outside the guard instead'), quiet: true };
    },
    afterExec({ role }, { command: { path, argv } }) {
      const page = path === config.opener && pageOf(argv);
      if (page) host.tell('agents.open', { page: page.href, isAgents: role === 'agent' || role === 'launcher' });
    },
  };
