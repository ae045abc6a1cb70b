import { allowanceFor } from '../policy/allowances.ts';
import type { NetworkRequest } from '../policy/types.ts';
import type { Feature, Run } from '../runtime/run.ts';
import { plainLine } from '../text/plain.ts';
import { serveHosts } from './serve.ts';
import { findNamedHosts } from './settings.ts';
import type { Upstream } from './upstream.ts';

const MAX_SUMMED_UP = 10;

const trafficOf = new WeakMap<object, { refused: Map<string, NetworkRequest>; open: Set<Upstream> }>();

async function summary(run: Run, refused: NetworkRequest[]): Promise<string[]> {
  const hosts = refused
    .filter((request) => run.policy.judge(request).decision !== 'allow')
    .flatMap((request) => {
      const allowance = allowanceFor(request, run.policyInput);
      return allowance.kind === 'host' ? allowance.host : [];
    });
  if (hosts.length === 0) return [];
  const [{ formatRule }, { userRulesFile }] = await Promise.all([
    import('../rules/format.ts'),
    import('../rules/sources.ts'),
  ]);
  const rule = formatRule({ effect: 'allow', hosts: [...new Set(hosts)] });
  return [
    `to allow the hosts that were refused, add this to ${plainLine(userRulesFile)}:`,
    ...rule.trimEnd().replace(/^/gm, '  ').split('\n'),
  ];
}

export const hostsFeature: Feature = {
  prepare({ policyInput }) {
    policyInput.hosts = findNamedHosts(policyInput.places);
  },

  start(run) {
    const [refused, open] = [new Map<string, NetworkRequest>(), new Set<Upstream>()];
    trafficOf.set(run, { refused, open });
    serveHosts(run, open);
    run.events.on('refusal', ({ request, verdict, subject }) => {
      if (request?.kind !== 'network' || verdict.source === 'rule' || refused.size >= MAX_SUMMED_UP) return;
      // A local port that the agent itself needs gets a narrower rule, with its other needs.
      if (request.role === 'command' || !request.target?.local) refused.set(subject, request);
    });
  },

  async finish(run) {
    const { refused, open } = trafficOf.get(run) ?? {};
    const cut = open?.size ? await (await import('./linger.ts')).linger(open) : [];
    return [...cut, ...(await summary(run, [...(refused?.values() ?? [])]))];
  },
};
