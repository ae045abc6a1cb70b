// What the rules on lasting damage need to know beyond a call's own arguments.
import type { Change, PluginFactory } from '../broker/plugin.ts';
import { CacheWatch } from './caches.ts';
import { withPushTarget } from './push.ts';

export const irreversiblePlugin: PluginFactory<'irreversible'> = (host, config) => {
  const caches = config && new CacheWatch(host, config.holding);
  return {
    reviewExec(_caller, exec, verdict) {
      if (verdict.decision === 'allow' || verdict.source !== 'rule') return undefined;
      const request = withPushTarget({ ...exec.request, role: exec.role }, exec.env);
      return request.sparesDefaultBranch ? host.policy.judge(request) : undefined;
    },
    beforeChange: (caller, changes) => caches?.beforeChange(caller, changes[0] as Change),
    policyChanged: () => caches?.policyChanged(),
    finish: () => caches?.finish(),
  };
};
