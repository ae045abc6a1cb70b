import { defineConfig } from 'vitest/config';

/** An emulated machine needs longer. */
const patience = Number(process.env.PLANGUARD_TEST_PATIENCE ?? 1);

const project = (name, options) => ({
  test: {
    name,
    globalSetup: ['test/support/setup.js'],
    hookTimeout: 300_000,
    testTimeout: 120_000 * patience,
    ...options,
  },
});

export default defineConfig({
  test: {
    projects: [
      // Never retried: a write that gets through once is a fault.
      project('guard', { include: ['test/guard/*.test.js'] }),
      // These drive terminals and other people's programs, whose timing varies.
      project('quick', { include: ['test/**/*.test.js'], exclude: ['test/{guard,real}/**'], retry: 1 }),
      project('real', { include: ['test/real/**/*.test.js'], testTimeout: 600_000, retry: 2 }),
      project('bench', { include: ['bench/*.timing.js'], testTimeout: 900_000 }),
    ],
  },
});
