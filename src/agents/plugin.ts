import type { PluginFactory } from '../broker/plugin.ts';
import { CodeGuard } from './code-guard.ts';
import type { Identity } from './config.ts';
import { desktopHooks } from './desktop.ts';
import { relayHooks } from './relay-plugin.ts';
import { createRoles } from './roles.ts';

/** A wrapped shell has no config: it has no agent, and all of it is commands. */
export const agentsPlugin: PluginFactory<'agents'> = (host, config) => {
  if (!config) return undefined;
  const roles = createRoles(host, config);
  const guard = new CodeGuard(host, config);
  const desktop = desktopHooks(host, config);
  const relay = relayHooks(host, config);
  const adopt = (identity: Identity | undefined, names: string[]) => {
    config.identity = identity ?? { ...config.identity, names: [...config.identity.names, ...names] };
    guard.remap();
  };

  /** While the agent loads it makes no call, so work done then holds up none. */
  function warmUp(): void {
    try {
      roles.warmUp();
      void guard.code;
    } catch {
      // The first call that needs it fails in the same way.
    }
  }

  return {
    ...desktop,
    roleAfterExec: roles.after,
    reviewExec(caller, exec, verdict) {
      guard.held.settle();
      const names = roles.takeNewNames();
      if (names) return host.ask('agents.identified', { names }, (identity) => adopt(identity, names));
      const isOffList = verdict.decision === 'deny' && verdict.source === 'mode';
      if (isOffList && guard.code.scripts.has(exec.request.realPath)) {
        return { decision: 'allow', source: 'profile', rule: 'profile', reason: 'the agent’s settings name it' };
      }
      return relay.reviewExec(caller, exec, verdict) ?? desktop.reviewExec(caller, exec, verdict);
    },
    substitute: relay.substitute,
    beforeChange: (caller, changes) => guard.beforeChange(caller, changes),
    takeOver: (caller, changes) => guard.takeOver(caller, changes),
    finish: () => guard.held.finish(),
    services: {
      ...relay.services,
      'agents.warmUp': warmUp,
      'agents.settle': () => guard.held.settle(),
      'agents.decide': ({ id, isAllowed }) => guard.held.decide(id, isAllowed),
    },
  };
};
