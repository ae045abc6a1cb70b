import { join } from 'node:path';
import type { Feature } from '../runtime/run.ts';
import { runFolder } from '../runtime/runs.ts';

declare module '../runtime/protocol.ts' {
  interface PluginConfigs {
    /** Where files that were deleted from a cache are held. */
    irreversible: { holding: string };
  }
}

export const irreversibleFeature: Feature = {
  prepare({ id, pluginConfig }) {
    pluginConfig.irreversible = { holding: join(runFolder(id), 'evicted') };
  },
};
