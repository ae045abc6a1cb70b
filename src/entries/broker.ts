// The broker's thread.
import { workerData } from 'node:worker_threads';
import { agentsPlugin } from '../agents/plugin.ts';
import { serve } from '../broker/serve.ts';
import { checkpointsPlugin } from '../checkpoints/plugin.ts';
import { irreversiblePlugin } from '../irreversible/plugin.ts';
import { mcpPlugin } from '../mcp/plugin.ts';
import { plansPlugin } from '../plans/plugin.ts';
import { remotePlugin } from '../remote/plugin.ts';
import { scratchPlugin } from '../scratch/plugin.ts';

// In the order that they are asked. Checkpoints come last, to save only what no one objects to.
serve(workerData, {
  mcp: mcpPlugin,
  agents: agentsPlugin,
  irreversible: irreversiblePlugin,
  remote: remotePlugin,
  scratch: scratchPlugin,
  plans: plansPlugin,
  checkpoints: checkpointsPlugin,
});
