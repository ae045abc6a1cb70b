import type { AuditEntry } from '../runtime/records.ts';
import type { RunInfo } from '../runtime/runs.ts';
import { pinObjects } from './git/pinning.ts';
import { summarizeRewind } from './listing.ts';
import { exclusively } from './recover.ts';
import { planRewind, type RewindPlan, type RewindRequest } from './rewind-plan.ts';
import { auditEntryOf, transact } from './transaction.ts';

/** Plans afresh and rewinds, with nothing in between. The run's processes must be held, or gone. */
export function rewind(
  run: RunInfo,
  request: RewindRequest,
  log: (entry: AuditEntry) => void,
  onPlan: (plan: RewindPlan) => void = () => {},
): Promise<RewindPlan> {
  return exclusively(run.id, async () => {
    const plan = planRewind(run, request, true);
    onPlan(plan);
    if (plan.steps.length === 0) return plan;
    transact(run.id, 'rewind', plan.checkpoint.store, plan.steps, plan.checkpoint.number);
    log(auditEntryOf('rewind', summarizeRewind(plan), plan.steps));
    // To undo the rewind takes what was staged before it. That stays in the repository until a `git gc`.
    if (plan.gitLines.length > 0) await pinObjects(plan.checkpoint.store, Date.now() + 1).catch(() => {});
    return plan;
  });
}
