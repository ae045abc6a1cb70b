import { expect, test } from 'vitest';
import { playSequences } from '../../checkpoints/model/model.js';

/** Each seed is 100 sequences, and these have found faults. `SEEDS=$(seq -s, 100 119)` plays 2,000. */
const seeds = (process.env.SEEDS ?? '101,105,107,108,110,111').split(',').map(Number);

test(`${seeds.length * 100} sequences lose nothing, and with no edit from outside a rewind is exact`, {
  retry: 0,
  timeout: 1_200_000,
}, async () => {
  const counts = await playSequences({ seeds, size: 100 });
  console.log(counts);
  expect(counts.sequences).toBe(seeds.length * 100);
  expect(Math.min(...Object.values(counts))).toBeGreaterThan(0);
});
