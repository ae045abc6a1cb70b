import type { TrustedPluginFactory } from '../broker/plugin.ts';
import { CodeGuard } from './code-guard.ts';

export const agentsPlugin: TrustedPluginFactory<'agents'> = (host, config) => {
  if (!config) return undefined;
  const guard = new CodeGuard(host, config);
  return {
    beforeExec: () => void guard.held.settle(),
    beforeChange: (caller, changes) => guard.beforeChange(caller, changes),
    takeOver: (caller, changes) => guard.takeOver(caller, changes),
    finish: () => guard.held.finish(),
    services: {
      'agents.code': (code) => {
        config.code = code;
        guard.remap();
      },
      'agents.scripts': () => [...guard.code.scripts],
      'agents.settle': () => guard.held.settle(),
      'agents.decide': ({ id, isAllowed }) => guard.held.decide(id, isAllowed),
    },
  };
};
