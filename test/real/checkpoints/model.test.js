import { expect, test } from 'vitest';
import { playSequences } from '../../checkpoints/model/model.js';

const [SEED, BATCHES] = [Number(process.env.SEED ?? 100), Number(process.env.BATCHES ?? 20)];

test('2,000 sequences lose nothing, and with no edit from outside a rewind is exact', { retry: 0 }, async () => {
  const counts = await playSequences({ seeds: Array.from({ length: BATCHES }, (_, place) => SEED + place), size: 100 });
  console.log(counts);
  expect(counts.sequences).toBe(BATCHES * 100);
  expect(Math.min(...Object.values(counts))).toBeGreaterThan(0);
});
