import type { Caller, Change, Plugin, PluginFactory, Veto } from '../broker/plugin.ts';
import { lazy } from '../policy/lazy.ts';
import { pathMatcher } from '../policy/path-map.ts';
import { folderOf, isBelow, isWithin } from '../policy/paths.ts';
import { ignorePlansFolder, plansFolder } from './plan-file.ts';
import { createReadGate, type ReadGateConfig } from './read-gate.ts';

export interface PlansConfig {
  /** Where the agent keeps plans of its own, as absolute globs. */
  planFolders: string[];
  /** Set in a gated run. */
  gates?: ReadGateConfig;
}

const NO_PLAN: Veto = {
  decision: 'deny',
  source: 'plugin',
  rule: 'gate:plan-first',
  reason: 'a gated run changes nothing without an approved plan',
  final: true,
  next: 'Submit a plan, and wait for the user to approve it.',
};
const WRITES_CONTENT = new Set(['open', 'truncate', 'rename-to']);

export const plansPlugin: PluginFactory<'plans'> = (host, config): Plugin | undefined => {
  if (!config) return undefined;
  const { workspace } = host.policyInput.places;
  const folder = plansFolder(workspace);
  const isOwnFolder = lazy(() => pathMatcher(config.planFolders));
  const gate = config.gates && createReadGate(host, config.gates);

  function afterChange(caller: Caller, changes: Change[]): void {
    gate?.afterChange?.(caller, changes);
    for (const { path, operation } of changes) {
      if (!/\.md$/i.test(path) || !WRITES_CONTENT.has(operation)) continue;
      if (folderOf(path) === folder) ignorePlansFolder(workspace);
      else if (!isOwnFolder()(path) && !isOwnFolder()(folderOf(path))) continue;
      host.tell('plans.written', { path, pid: caller.pid });
    }
  }

  if (!gate) return { afterChange };
  const isProject = ({ path }: Change): boolean => isBelow(path, workspace) && !isWithin(path, folderOf(folder));
  return {
    ...gate,
    afterChange,
    // This holds against the user's own rules too, which may allow writes in plan mode.
    beforeChange: (caller, changes) =>
      !host.policyInput.scope.plan && changes.some(isProject) ? NO_PLAN : gate.beforeChange?.(caller, changes),
  };
};
