import type { Feature } from '../runtime/run.ts';

export const remoteFeature: Feature = {};
