import { defineConfig } from 'vitest/config';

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
          testTimeout: 120_000,
        },
      },
      { test: { ...shared, name: 'real', include: ['test/real/**/*.test.js'], testTimeout: 600_000 } },
    ],
  },
});
