import { join } from 'node:path';
import { findNamedHosts } from '../hosts/settings.ts';
import type { PolicyInput } from '../policy/input.ts';
import { loadRules } from '../rules/load.ts';
import { checkMode } from '../rules/modes.ts';
import { pendingNotice, protecting } from '../rules/run-rules.ts';
import { bareInput } from '../rules/sample.ts';
import { sharedTempFolders } from '../runtime/folders.ts';
import { findPlaces } from '../runtime/places.ts';
import { findWorkspace } from '../runtime/workspace.ts';
import { withStores } from '../secrets/stores.ts';

export interface SourceOptions {
  mode?: string;
  rules?: string[];
  workspace?: string;
}

/** What a run with these options would start with. */
export async function policyInputFor({
  mode = 'plan',
  rules: files = [],
  ...options
}: SourceOptions): Promise<PolicyInput> {
  const workspace = findWorkspace(options.workspace);
  const loaded = await loadRules({ workspace, files });
  checkMode(loaded.rules, mode);
  const notice = pendingNotice(loaded.pending);
  if (notice) console.error(`planguard: ${notice}`);
  const places = findPlaces(workspace, join(sharedTempFolders()[0] ?? '/tmp', 'planguard-run/tmp'), files);
  return {
    ...bareInput(mode, loaded.rules, places),
    hosts: findNamedHosts(places),
    places: withStores(protecting(places, loaded.files)),
  };
}
