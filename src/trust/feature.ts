// The main thread's part: it reviews grants, and records where this run can write.
import { messageOf } from '../runtime/failure.ts';
import type { Feature, Run } from '../runtime/run.ts';
import { recordWritable } from './writable.ts';

function record(run: Run): void {
  const { policyInput, policy, workspace } = run;
  const onlyReads = policy.mode.base === 'ask' || policy.mode.base === 'plan';
  try {
    recordWritable(policyInput, onlyReads ? [] : [workspace, policyInput.places.workspace]);
  } catch (error) {
    run.ui.notify(`could not record where this run can write: ${messageOf(error)}`);
  }
}

export const trustFeature: Feature = {
  start(run) {
    run.onBroker('trust.review', async (question) =>
      (await import('./grants/review.ts')).reviewExec(run.policy, run.policyInput, question),
    );
    // While the launcher sets the guard up.
    setImmediate(record, run);
    run.events.on('policy', () => record(run));
  },
};
