import { agentsFeature } from '../agents/feature.ts';
import { worktreeOptionFeature } from '../agents/folders.ts';
import { auditFeature } from '../audit/feature.ts';
import { btwFeature } from '../btw/feature.ts';
import { changesFeature } from '../changes/feature.ts';
import { checkpointsFeature } from '../checkpoints/feature.ts';
import { hostsFeature } from '../hosts/feature.ts';
import { irreversibleFeature } from '../irreversible/feature.ts';
import { mcpFeature } from '../mcp/feature.ts';
import { plansFeature } from '../plans/feature.ts';
import { plantingFeature } from '../planting/feature.ts';
import { proposalsFeature } from '../proposals/feature.ts';
import { rulesFeature } from '../rules/feature.ts';
import type { Feature } from '../runtime/run.ts';
import { scratchFeature } from '../scratch/feature.ts';
import { secretsFeature } from '../secrets/feature.ts';
import { trustFeature } from '../trust/feature.ts';

/** Each is prepared after those that it builds on. */
export const FEATURES: Feature[] = [
  auditFeature,
  rulesFeature,
  hostsFeature,
  worktreeOptionFeature,
  proposalsFeature,
  agentsFeature,
  plantingFeature,
  checkpointsFeature,
  irreversibleFeature,
  trustFeature,
  secretsFeature,
  scratchFeature,
  plansFeature,
  changesFeature,
  mcpFeature,
  btwFeature,
];
