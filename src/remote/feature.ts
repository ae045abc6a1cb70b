import type { Feature } from '../runtime/run.ts';
import { type Question, REVIEW } from '../trust/grants/permit.ts';

export const remoteFeature: Feature = {
  start(run) {
    run.onBroker(REVIEW, async ({ request, env, starter }: Question) => {
      const { reviewExec } = await import('../trust/grants/review.ts');
      return reviewExec(run.policy, run.policyInput, request, env, starter);
    });
  },
};
