import type { Feature } from '../runtime/run.ts';

export const mcpFeature: Feature = {};
