import type { Feature } from '../runtime/run.ts';
import { type Question, REVIEW, type Review } from '../trust/grants/permit.ts';

declare module '../runtime/protocol.ts' {
  interface BrokerAsks {
    [REVIEW](question: Question): Review;
  }
}

export const remoteFeature: Feature = {
  start(run) {
    run.onBroker(REVIEW, async ({ request, env, starter }) => {
      const { reviewExec } = await import('../trust/grants/review.ts');
      return reviewExec(run.policy, run.policyInput, request, env, starter);
    });
  },
};
