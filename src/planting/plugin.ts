import type { TrustedPluginFactory } from '../broker/plugin.ts';
import { Guard } from './guard.ts';
import { exists } from './map.ts';

export const plantingPlugin: TrustedPluginFactory<'planting'> = (host, config) => {
  if (!config) return undefined;
  const guard = new Guard(host, config);
  const { held } = guard;
  return {
    beforeExec(_caller, _exec, role) {
      held.settle();
      // The next command may be the one that runs the hook.
      return role === 'command' ? [...held.questions][0] : undefined;
    },
    beforeChange(caller, changes) {
      held.settle();
      return guard.review(caller, changes);
    },
    takeOver: () => guard.standIn?.(),
    warmUp: () => void guard.load(),
    policyChanged: () => guard.remap(),
    finish() {
      held.settle(true);
      guard.takeBackPointers();
      if (guard.named.size > 0) host.tell('planting.named', { paths: [...guard.named].filter(exists) });
    },
    services: {
      'planting.settle'() {
        held.settle();
        return held.isBusy;
      },
    },
  };
};
