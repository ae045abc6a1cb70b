import type { Feature } from '../runtime/run.ts';

export const rulesFeature: Feature = {};
