// The broker's thread.
import { workerData } from 'node:worker_threads';
import { desktopPlugin } from '../agents/desktop.ts';
import { relayPlugin } from '../agents/relay-plugin.ts';
import { serve } from '../broker/serve.ts';
import { checkpointsPlugin } from '../checkpoints/plugin.ts';
import { irreversiblePlugin } from '../irreversible/plugin.ts';
import { mcpPlugin } from '../mcp/plugin.ts';
import { plansPlugin } from '../plans/plugin.ts';
import { plantingPlugin } from '../planting/plugin.ts';
import { scratchPlugin } from '../scratch/plugin.ts';

// Any veto stops a call, so no verdict depends on the order. Checkpoints come last, to save only what goes ahead.
serve(workerData, {
  observers: { mcp: mcpPlugin, desktop: desktopPlugin, plans: plansPlugin },
  trusted: { relay: relayPlugin, scratch: scratchPlugin, planting: plantingPlugin },
  lastObservers: { irreversible: irreversiblePlugin, checkpoints: checkpointsPlugin },
});
