import { expect, test } from 'vitest';
import { playSequences } from '../../checkpoints/model/model.js';

/** Each seed is 100 sequences. `SEEDS=101,105` plays only those. */
const seeds = process.env.SEEDS?.split(',').map(Number) ?? Array.from({ length: 20 }, (_, place) => 100 + place);

test(`${seeds.length * 100} sequences lose nothing, and with no edit from outside a rewind is exact`, {
  retry: 0,
  timeout: 1_200_000,
}, async () => {
  const counts = await playSequences({ seeds, size: 100 });
  console.log(counts);
  expect(counts.sequences).toBe(seeds.length * 100);
  expect(Math.min(...Object.values(counts))).toBeGreaterThan(0);
});
