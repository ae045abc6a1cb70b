import { Failure } from '../runtime/failure.ts';
import { plainLine } from '../text/plain.ts';

export const MEBIBYTE = 1 << 20;
export const LIMIT_VARIABLE = 'PLANGUARD_CHECKPOINT_MIB';

/** How many bytes are saved for one change without asking. */
export function saveLimit(): number {
  const given = process.env[LIMIT_VARIABLE]?.trim() || '1024';
  if (/^\d+$/.test(given) && Number(given) >= 4) return Number(given) * MEBIBYTE;
  throw new Failure(`${LIMIT_VARIABLE} is "${plainLine(given)}". Set it to a whole number of MiB, 4 or more.`);
}
