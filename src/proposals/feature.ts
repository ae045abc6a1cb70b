import type { Feature } from '../runtime/run.ts';

export const proposalsFeature: Feature = {};
