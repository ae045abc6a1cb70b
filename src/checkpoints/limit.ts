import { mebibytesIn } from '../audit/retention.ts';

export const LIMIT_VARIABLE = 'PLANGUARD_CHECKPOINT_MIB';

/** How many bytes are saved for one change without asking. */
export function saveLimit(): number {
  return mebibytesIn(LIMIT_VARIABLE, 1024);
}
