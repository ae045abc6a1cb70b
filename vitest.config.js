import { defineConfig } from 'vitest/config';

/** An emulated machine needs longer. */
const patience = Number(process.env.PLANGUARD_TEST_PATIENCE ?? 1);
const shared = { globalSetup: ['test/support/setup.js'], hookTimeout: 300_000 };

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          ...shared,
          name: 'quick',
          include: ['test/**/*.test.js'],
          exclude: ['test/real/**'],
          testTimeout: 120_000 * patience,
        },
      },
      { test: { ...shared, name: 'real', include: ['test/real/**/*.test.js'], testTimeout: 600_000 } },
      { test: { ...shared, name: 'bench', include: ['bench/*.timing.js'], testTimeout: 900_000 } },
    ],
  },
});
