import { expect, test } from 'vitest';
import { playSequences } from '../../checkpoints/model/model.js';

/** A fault names its seed: `SEEDS=113,119` plays only those. */
const seeds = process.env.SEEDS?.split(',').map(Number) ?? Array.from({ length: 20 }, (_, place) => 100 + place);

test('2,000 sequences lose nothing, and with no edit from outside a rewind is exact', {
  retry: 0,
  timeout: 1_200_000,
}, async () => {
  const counts = await playSequences({ seeds, size: 100 });
  console.log(counts);
  expect(counts.sequences).toBe(seeds.length * 100);
  expect(Math.min(...Object.values(counts))).toBeGreaterThan(0);
});
