// What the rules on lasting damage need to know beyond a call's own arguments.
import type { Change, PluginFactory } from '../broker/plugin.ts';
import { CacheWatch } from './caches.ts';

export const irreversiblePlugin: PluginFactory<'irreversible'> = (host, config) => {
  const caches = config && new CacheWatch(host, config.holding);
  return {
    beforeChange: (caller, changes) => caches?.beforeChange(caller, changes[0] as Change),
    policyChanged: () => caches?.policyChanged(),
    finish: () => caches?.finish(),
  };
};
