import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

/** An emulated machine needs longer. */
const patience = Number(process.env.PLANGUARD_TEST_PATIENCE ?? 1);

/** Long counts, and long lists of cases. They need no more than the quick tests do, and run with the real ones. */
const LONG = [
  'test/guard/{barrier,cases,editors,faithful,faults,interruptions,races}.test.js',
  'test/checkpoints/{git-staying,kept,model,transaction}.test.js',
  'test/agents/{launch,roles}.test.js',
  'test/audit/{otel,retention}.test.js',
  'test/mcp/{proxy,servers}.test.js',
  'test/plans/{gates,panel,review,scope}.test.js',
  'test/planting/{git,machine,state}.test.js',
  'test/policy/{allowances,nesting}.test.js',
  'test/proposals/{history,kept}.test.js',
  'test/rules/{agreement,workspace-file}.test.js',
  'test/trust/{commands,libraries}.test.js',
  'test/{btw/btw,changes/one-terminal,remote/tmux,scratch/sqlite,supervisor/prompts}.test.js',
];

const project = (name, options) => ({
  test: {
    name,
    globalSetup: ['test/support/setup.js'],
    // No other test is retried: what gets past the guard once is a fault.
    tags: [{ name: 'terminal-timing', description: 'Depends on when a terminal draws or reads.', retry: 2 }],
    hookTimeout: 300_000,
    testTimeout: 120_000 * patience,
    ...options,
  },
});

export default defineConfig({
  test: {
    // Tests mostly wait for processes, so even two cores have room for two.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    projects: [
      project('quick', { include: ['test/**/*.test.js'], exclude: ['test/real/**', ...LONG] }),
      project('long', { include: LONG }),
      project('real', { include: ['test/real/**/*.test.js'], testTimeout: 600_000 }),
      project('bench', { include: ['bench/*.timing.js'], testTimeout: 900_000 }),
    ],
  },
});
