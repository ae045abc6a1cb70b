import type { Feature } from '../runtime/run.ts';

export const checkpointsFeature: Feature = {};
