// The run's refusals as the panel lists them: the latest first, and like ones as one.
import type { Refusal } from '../runtime/run.ts';

export interface ListedRefusal extends Refusal {
  count: number;
  /** How the user has allowed it since. */
  allowed?: 'for this run' | 'always';
}

/** The log has them all. */
const MAX_LISTED = 200;

export class RefusalList {
  total = 0;
  latest: string | undefined;
  private readonly listed = new Map<string, ListedRefusal>();

  add(refusal: Refusal): void {
    const count = refusal.entry.count ?? 1;
    const key = [refusal.entry.mode, refusal.verdict.rule, refusal.subject].join('\0');
    // The same object stays listed, since the panel may have it selected.
    const listed = this.listed.get(key) ?? { ...refusal, count: 0 };
    listed.count += count;
    listed.allowed = undefined;
    this.listed.delete(key);
    this.listed.set(key, listed);
    if (this.listed.size > MAX_LISTED) this.listed.delete(this.listed.keys().next().value as string);
    this.total += count;
    this.latest = refusal.subject;
  }

  list(): ListedRefusal[] {
    return [...this.listed.values()].reverse();
  }
}
